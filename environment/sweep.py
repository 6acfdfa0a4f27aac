import time
from datetime import UTC, datetime

from environment.models import PracticeEpisode, PracticeUsage, RateWindow

IDLE_SECONDS = 24 * 3600
# A day of training leaves millions of rows, and one long delete would hold up every other write.
_ROWS_A_PASS = 20_000


def expiry_of(episode_id: str) -> datetime:
    """Return when a practice episode is deleted if it takes no further step."""
    touched = PracticeEpisode.objects.filter(pk=episode_id).values_list("touched", flat=True).first()
    return datetime.fromtimestamp(time.time() if touched is None else touched + IDLE_SECONDS, UTC)


def sweep() -> None:
    """Delete idle episodes, their callers' totals, and expired rate-limit windows."""
    now = time.time()
    idle = PracticeEpisode.objects.filter(touched__lt=int(now) - IDLE_SECONDS)
    idle_callers = PracticeUsage.objects.filter(touched__lt=int(now) - 2 * IDLE_SECONDS)
    for stale in (idle, idle_callers, RateWindow.objects.filter(ends__lt=now)):
        # Looking first spares SQLite a write lock on every pass.
        if stale.exists():
            stale.filter(pk__in=stale.values("pk")[:_ROWS_A_PASS]).delete()

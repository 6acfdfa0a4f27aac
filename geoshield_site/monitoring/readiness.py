"""Whether submissions are being evaluated, which takes a worker, the sweeper and, for some, the relay."""

from datetime import timedelta

from django.conf import settings
from django.db import Error
from django.http import HttpRequest
from django.utils import timezone
from django.utils.functional import SimpleLazyObject

from submissions.links.socket.bus import relay_problem
from submissions.models import SweepPass
from submissions.runs import health

# The job that takes back lapsed leases and releases finals. A failing mail job does not stop evaluation.
ESSENTIAL_SWEEP = "submissions.runs.sweep.sweep"


def problems() -> list[str]:
    """Return why the site is not ready; empty if it is."""
    relay = relay_problem()
    return [*_stoppages(), *([f"connected agents cannot play: {relay}"] if relay else [])]


def _stoppages() -> list[str]:
    """Return why nothing at all is being evaluated."""
    last_pass = timezone.now() - health.SILENCE - timedelta(seconds=2 * settings.GEOSHIELD_SWEEP_SECONDS)
    try:
        alive = {
            "no worker is alive": health.has_live_worker(),
            "no sweeper is alive": SweepPass.objects.filter(
                name=ESSENTIAL_SWEEP, finished_at__gt=last_pass
            ).exists(),
        }
    except Error:
        return ["the database cannot be reached"]
    return [problem for problem, is_alive in alive.items() if not is_alive]


def context(request: HttpRequest) -> dict[str, object]:
    """A template context processor for the organizers' banner. It queries only if a page reads it."""
    return {"evaluation_problems": SimpleLazyObject(_stoppages), "relay_problem": relay_problem}

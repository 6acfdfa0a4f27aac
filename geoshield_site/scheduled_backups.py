"""Backups that the sweeper makes by itself, into GEOSHIELD_BACKUP_DIR, and prunes.

The database records each, with its file's digest. So every host knows the age of the last, and pruning can
tell the schedule's own files from anything else in the folder.
"""

import fcntl
import hashlib
import shutil
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.functional import SimpleLazyObject

from geoshield import GeoShieldError
from geoshield_site.backup import write_backup
from geoshield_site.models import ScheduledBackup

_RETRY_AFTER = timedelta(minutes=15)
# monitoring/alerts.yml allows as much.
_LATE_AFTER = timedelta(hours=1)
_LOCK, _DRAFTS = ".geoshield-schedule.lock", ".geoshield-schedule-drafts"


def interval() -> timedelta:
    return timedelta(hours=settings.GEOSHIELD_BACKUP_HOURS)


def last_good() -> ScheduledBackup | None:
    return ScheduledBackup.objects.filter(error="").order_by("started_at").last()


def last_failure() -> ScheduledBackup | None:
    """Return the last attempt, if it failed."""
    return ScheduledBackup.objects.exclude(error="").first()


def sweep() -> None:
    """Make a backup if one is due. A failure is recorded for the organizers, and raised for the log."""
    if not settings.GEOSHIELD_BACKUP_DIR or not _is_due():
        return
    folder = Path(settings.GEOSHIELD_BACKUP_DIR)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / _LOCK).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Another sweeper may have made it meanwhile.
            if _is_due():
                _back_up(folder)
                _prune(folder)
    except Exception as error:
        ScheduledBackup.objects.exclude(error="").delete()
        known = isinstance(error, OSError | GeoShieldError)
        ScheduledBackup.objects.create(error=str(error) if known else "the sweeper's log has the cause")
        raise


def _is_due() -> bool:
    now, good, failure = timezone.now(), last_good(), last_failure()
    if failure and now < failure.started_at + _RETRY_AFTER:
        return False
    return good is None or now >= good.started_at + interval()


def _back_up(folder: Path) -> None:
    started_at, drafts = timezone.now(), folder / _DRAFTS
    name = f"geoshield-{started_at:%Y%m%d-%H%M%S}.backup"
    # What is here was left by a sweeper that was stopped in the middle.
    shutil.rmtree(drafts, ignore_errors=True)
    drafts.mkdir(mode=0o700)
    try:
        write_backup(drafts / name)
        digest, size = _digest(drafts / name), (drafts / name).stat().st_size
        (folder / name).touch(exist_ok=False)
        (drafts / name).replace(folder / name)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
    ScheduledBackup.objects.create(started_at=started_at, name=name, size=size, sha256=digest)
    ScheduledBackup.objects.exclude(error="").delete()


def _prune(folder: Path) -> None:
    """Delete the oldest of the schedule's files. One that has changed is neither counted nor deleted."""
    present = {path.name for path in folder.iterdir() if path.is_file()}
    intact = [
        backup
        for backup in ScheduledBackup.objects.filter(error="").order_by("-started_at")
        if backup.name in present and _digest(folder / backup.name) == backup.sha256
    ]
    for backup in intact[settings.GEOSHIELD_BACKUP_KEEP :]:
        (folder / backup.name).unlink()
        backup.delete()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def context(request: HttpRequest) -> dict[str, object]:
    """A template context processor for the organizers' line. It queries only if a page reads it."""
    return {"backups": SimpleLazyObject(_status)}


def _status() -> dict[str, object]:
    if not settings.GEOSHIELD_BACKUP_DIR:
        return {"scheduled": False}
    good = last_good()
    is_late = good is not None and timezone.now() > good.started_at + interval() + _LATE_AFTER
    return {"scheduled": True, "last": good, "is_late": is_late, "failure": last_failure()}

"""Runs every app's sweep function, once or in a loop."""

import logging
import threading
import time

from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections
from django.utils import timezone
from django.utils.module_loading import import_string
from kombu.exceptions import OperationalError as BrokerError

from submissions.models import SweepPass
from submissions.runs.health import SILENCE

logger = logging.getLogger(__name__)


class Sweep:
    """Runs one sweep function. A failure that repeats is logged once."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._function = import_string(path)
        self._failure: type[Exception] | None = None
        self._report_due = 0.0

    def once(self) -> bool:
        """Run one pass, and return whether it succeeded."""
        try:
            self._function()
            self._report()
        except Exception as error:
            if type(error) is not self._failure:
                outage = isinstance(error, OperationalError | InterfaceError | BrokerError)
                logger.error("%s failed: %s", self.path, error, exc_info=not outage)
            self._failure = type(error)
            return False
        if self._failure:
            logger.info("%s works again", self.path)
        self._failure = None
        return True

    def _report(self) -> None:
        """Record the pass for /ready and /metrics, though not each one: that would be a write a second."""
        if time.monotonic() >= self._report_due:
            SweepPass.objects.update_or_create(name=self.path, defaults={"finished_at": timezone.now()})
            self._report_due = time.monotonic() + SILENCE.total_seconds() / 4

    def until(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self.once()
            close_old_connections()
            stop.wait(settings.GEOSHIELD_SWEEP_SECONDS)


def sweep_once() -> list[str]:
    """Run each sweep once, and return the paths of those that failed."""
    return [path for path in settings.GEOSHIELD_SWEEPS if not Sweep(path).once()]


def sweep_until(stop: threading.Event) -> None:
    """Run each sweep in its own thread until `stop`, so that a slow one never delays the others."""
    sweeps = [Sweep(path) for path in settings.GEOSHIELD_SWEEPS]
    threads = [threading.Thread(target=sweep.until, args=[stop], daemon=True) for sweep in sweeps]
    for thread in threads:
        thread.start()
    stop.wait()
    for thread in threads:
        # A pass that is cut short loses nothing: its transaction is rolled back.
        thread.join(1)

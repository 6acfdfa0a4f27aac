"""Makes a worker poll the queue itself, so that runs go on while the sweeper or the broker hangs."""

import logging
import threading

from django.conf import settings
from django.db import Error

from submissions import database
from submissions.links.sandbox import capacity
from submissions.runs import leases, queue
from submissions.runs.worker import evaluation

_LOOK_SECONDS = 5

logger = logging.getLogger(__name__)


class Standby:
    """Its runs share the worker's slots with those that the broker starts."""

    def __init__(self) -> None:
        self._slots = threading.Semaphore(settings.CELERY_WORKER_CONCURRENCY)
        self._threads: list[threading.Thread] = []

    def work(self, worker: str) -> None:
        """Evaluate in a free slot. Without one there is no need: a busy slot looks for more when it ends."""
        if self._slots.acquire(blocking=False):
            try:
                evaluation.work(worker)
            finally:
                self._slots.release()

    def start(self, worker: str, slots: int) -> None:
        self._slots = threading.Semaphore(slots)
        threading.Thread(target=self._keep_looking, args=[worker, slots], name="standby", daemon=True).start()

    def join(self) -> None:
        """Wait for its runs, which hand their submissions back once the worker is stopping."""
        for thread in self._threads:
            thread.join()

    def _keep_looking(self, worker: str, slots: int) -> None:
        while not evaluation.stopping.wait(_LOOK_SECONDS):
            try:
                teams = database.start(_recover_and_count_teams).result()
            except Error as error:
                logger.warning("worker %s cannot look at the queue: %s", worker, error)
                continue
            started = [threading.Thread(target=self.work, args=[worker]) for _ in range(min(teams, slots))]
            for thread in started:
                thread.start()
            self._threads = [thread for thread in (*self._threads, *started) if thread.is_alive()]


def _recover_and_count_teams() -> int:
    leases.recover_lapsed()
    return queue.slots_to_wake(len(capacity.cores()) if settings.GEOSHIELD_SANDBOX else 0)


STANDBY = Standby()

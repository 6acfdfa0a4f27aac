"""The Celery side of a worker."""

import gc
import sys
from typing import Any

from celery import shared_task, signals

from geoshield.errors import GeoShieldError
from submissions import notify_workers
from submissions.links.sandbox.self_test import require_working_sandbox
from submissions.runs.worker import evaluation, presence
from submissions.runs.worker.standby import STANDBY


@shared_task(name=notify_workers.TASK_NAME)
def work() -> None:
    STANDBY.work(presence.name())


@signals.worker_init.connect
def _on_init(**_: object) -> None:
    try:
        require_working_sandbox()
    except GeoShieldError as error:
        # Celery would log any other exception, and go on.
        sys.exit(str(error))


@signals.worker_ready.connect
def _on_ready(sender: Any, **_: object) -> None:
    # A full collection stops every run at once, and need not visit what lasts as long as the process.
    gc.freeze()
    presence.start(sender.controller.concurrency)
    STANDBY.start(presence.name(), sender.controller.concurrency)


@signals.worker_shutting_down.connect
def _on_shutting_down(**_: object) -> None:
    evaluation.stopping.set()


@signals.worker_shutdown.connect
def _on_shutdown(**_: object) -> None:
    STANDBY.join()
    presence.stop()

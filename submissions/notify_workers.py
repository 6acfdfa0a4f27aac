"""Tells workers to look at the queue. A message names no submission, so a lost or doubled one is harmless."""

import logging
from concurrent.futures import ThreadPoolExecutor

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError

TASK_NAME = "submissions.work"

logger = logging.getLogger(__name__)

# A request never waits for the broker, which may be down or hung.
_sender = ThreadPoolExecutor(1, "wake")


def wake_after_commit() -> None:
    transaction.on_commit(wake_soon)


def wake_soon() -> None:
    _sender.submit(_wake_or_leave_to_sweeper)


def wake(count: int = 1, task: str = TASK_NAME) -> None:
    """Send wake-up messages. Raises kombu's `OperationalError` if the broker is down."""
    with current_app.connection_for_write(transport_options={"max_retries": 0}) as connection:
        for _ in range(count):
            current_app.send_task(task, connection=connection, retry=False, ignore_result=True)


def _wake_or_leave_to_sweeper() -> None:
    try:
        wake()
    except (OperationalError, OSError) as error:
        logger.warning("the broker is down, so the sweeper will wake a worker later: %s", error)

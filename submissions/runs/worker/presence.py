"""A worker's heartbeat, which organizers see and from which the sweeper counts free slots."""

import logging
import os
import socket
import threading
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import Error
from django.utils import timezone

from geoshield.agents.listen import allow_many_sockets
from submissions import database, notify_workers
from submissions.links.sandbox import capacity
from submissions.models import Worker
from submissions.runs import health

_FORGET_AFTER = timedelta(hours=1)

logger = logging.getLogger(__name__)
_stopped = threading.Event()


def name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def start(slots: int) -> None:
    allow_many_sockets()
    logger.info("worker %s is ready, with %d slots", name(), slots)
    threading.Thread(target=_keep_reporting, args=[slots], name="presence", daemon=True).start()
    # For what was queued while no worker ran.
    notify_workers.wake_soon()


def stop() -> None:
    _stopped.set()
    with suppress(Error):
        database.start(Worker.objects.filter(name=name()).delete).result()


def _keep_reporting(slots: int) -> None:
    while not _stopped.is_set():
        try:
            database.start(_report, slots).result()
        except Error as error:
            logger.warning("worker %s cannot reach the database: %s", name(), error)
        _stopped.wait(health.SILENCE.total_seconds() / 4)


def _report(slots: int) -> None:
    now, largest = timezone.now(), capacity.largest()
    means = {
        "slots": slots,
        "upload_cpus": largest.cpus,
        "upload_memory_mb": largest.memory_mb,
        "reaches_model": bool(settings.GEOSHIELD_MODEL_URL),
    }
    if not Worker.objects.filter(name=name()).update(seen_at=now, **means):
        Worker.objects.filter(seen_at__lt=now - _FORGET_AFTER).delete()
        Worker.objects.create(name=name(), **means)

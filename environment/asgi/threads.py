"""Thread pools for the database work of code on the event loop. Work in one pool never waits for another."""

import asyncio
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from django.db import close_old_connections, connection

logger = logging.getLogger(__name__)

T = TypeVar("T")
Job = Callable[[], None]

_THREADS = 3
_CONNECTION_SECONDS = 0.1


def in_thread(function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    """Call a function in the default pool. Practice must not: it has `environment.turns`."""
    return in_thread_for("default", function, *arguments)


def in_thread_for(pool: str, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    """Call a function in the pool of this name."""
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    _pool(pool).submit(partial(_run, partial(copy_context().run, function, *arguments), future))
    return future


def call_for(future: asyncio.Future[T], function: Callable[[], T]) -> Callable[[], None]:
    """Call the function, and return what the event loop must call to give the future its outcome."""
    try:
        settle = partial(future.set_result, function())
    except Exception as error:  # noqa: BLE001  (whoever awaits the future gets it)
        settle = partial(future.set_exception, error)
    return lambda: None if future.cancelled() else settle()


class _Pool:
    """Starts threads as needed, and gives each job to the one that was busy last, which has a connection."""

    def __init__(self, name: str, size: float) -> None:
        self._name, self._room = name, size
        self._lock = threading.Lock()
        self._backlog: deque[Job] = deque()
        self._idle: list[SimpleQueue[Job]] = []

    def submit(self, job: Job) -> None:
        with self._lock:
            if self._idle:
                self._idle.pop().put(job)
                return
            self._backlog.append(job)
            if self._room:
                self._room -= 1
                threading.Thread(target=self._work, name=self._name, daemon=True).start()

    def _work(self) -> None:
        """Run jobs for ever.

        Jobs close in time share a connection, since taking one from the pool costs as much as a step.
        """
        inbox: SimpleQueue[Job] = SimpleQueue()
        while True:
            self._next(inbox)()
            until = time.monotonic() + _CONNECTION_SECONDS
            with suppress(Empty):
                while not connection.errors_occurred and (left := until - time.monotonic()) > 0:
                    self._next(inbox, left)()
            try:
                close_old_connections()
            except Exception:
                # The thread must go on, since it may be given the next job.
                logger.exception("a connection to the database could not be given back")

    def _next(self, inbox: SimpleQueue[Job], timeout: float | None = None) -> Job:
        with self._lock:
            # After a timeout the inbox is still listed as idle, or has just been given a job.
            if inbox.empty() and inbox not in self._idle:
                if self._backlog:
                    return self._backlog.popleft()
                self._idle.append(inbox)
        return inbox.get(timeout=timeout)


@cache
def _pool(name: str) -> _Pool:
    return _Pool(name, _THREADS)


def _run(function: Callable[[], T], future: asyncio.Future[T]) -> None:
    settle = call_for(future, function)
    with suppress(RuntimeError):  # The loop has closed.
        future.get_loop().call_soon_threadsafe(settle)


PRACTICE_THREADS = _Pool("practice", math.inf)
"""For `environment.turns`, which limits how many jobs it submits."""

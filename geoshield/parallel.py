"""Calling one function many times on all cores, in order and in flat memory."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, Generic, Self, TypeVar

from geoshield.errors import GeoShieldError

T = TypeVar("T")

ALONE_SECONDS = 0.5
"""A job that takes less is not worth the start of processes."""
_CHUNK = 32
# The process that hands out the calls cannot keep more than this many busy.
_MOST_PROCESSES = 8

Call = tuple[Any, ...]


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_PROCESSES)


class OrderedPool(Generic[T]):
    """Gives the results of a pure, importable function in the order of the calls.

    An exception in a child is raised here. A child that dies, as when memory runs out, is a
    `GeoShieldError`: the call that killed it might as well kill this process.
    """

    def __init__(self, function: Callable[..., T], jobs: int) -> None:
        self._function, self._jobs = function, jobs
        self._spent = 0.0
        self._processes: ProcessPoolExecutor | None = None
        self._unsent: list[Call] = []
        self._sent: deque[Future[list[T]]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._processes:
            self._processes.shutdown(cancel_futures=True)

    def put(self, *arguments: Any) -> list[T]:
        """Add a call, and return the next results, if any are due."""
        if self._jobs == 1 or self._spent < ALONE_SECONDS:
            began = time.monotonic()
            result = self._function(*arguments)
            self._spent += time.monotonic() - began
            return [result]
        self._unsent.append(arguments)
        if len(self._unsent) == _CHUNK:
            self._send()
        return self._receive() if len(self._sent) > 4 * self._jobs else []

    def drain(self) -> list[T]:
        """Return all results that are still to come."""
        if self._unsent:
            self._send()
        return [result for _ in range(len(self._sent)) for result in self._receive()]

    def starmap(self, calls: Iterable[Call]) -> Iterator[T]:
        for arguments in calls:
            yield from self.put(*arguments)
        yield from self.drain()

    def _send(self) -> None:
        calls, self._unsent = self._unsent, []
        context = multiprocessing.get_context("spawn")
        self._processes = self._processes or ProcessPoolExecutor(self._jobs, context, _prepare_child)
        with _reporting_deaths():
            self._sent.append(self._processes.submit(_call_all, self._function, calls))

    def _receive(self) -> list[T]:
        with _reporting_deaths():
            return self._sent.popleft().result()


@contextmanager
def _reporting_deaths() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor:
        raise GeoShieldError(
            "a process that shared the work died, perhaps for lack of memory; try again"
        ) from None


def _call_all(function: Callable[..., T], calls: list[Call]) -> list[T]:
    return [function(*arguments) for arguments in calls]


def _prepare_child() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    gc.freeze()

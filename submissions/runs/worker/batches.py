"""Gathers the queries that a worker's runs make at about the same time into one database call."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from submissions import database

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_SIZE = 64
_MAX_PAUSES = 6

logger = logging.getLogger(__name__)


class Batcher(Generic[Item, Result]):
    """Calls `function` with the waiting items, one batch at a time. It returns a result for each.

    A batch starts after a pause in which nothing has joined it, or after six pauses.
    """

    def __init__(
        self, function: Callable[[list[Item]], Sequence[Result]], pause_seconds: float = 0.01
    ) -> None:
        self._function, self._pause_seconds = function, pause_seconds
        self._lock = threading.Lock()
        self._waiting: list[tuple[Item, Future[Result]]] = []
        self._scheduled = False

    def submit(self, item: Item) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            self._waiting.append((item, future))
            if not self._scheduled:
                self._schedule()
        return future

    async def call(self, item: Item) -> Result:
        return await asyncio.wrap_future(self.submit(item))

    async def attempt(self, item: Item) -> Result | None:
        """Like `call`, but None if the batch failed other than by an outage.

        Any of its items may be the cause, so each caller then repeats its own alone.
        """
        try:
            return await self.call(item)
        except database.UNAVAILABLE:
            raise
        except Exception as error:  # noqa: BLE001  (it is raised again for the item that caused it)
            logger.info("a batch failed with %s, so its parts are repeated singly", type(error).__name__)
            return None

    def _schedule(self) -> None:
        database.start(self._run_batch)
        self._scheduled = True

    def _run_batch(self) -> None:
        batch = self._gather()
        try:
            results = self._function([item for item, _ in batch]) if batch else []
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
        except Exception as error:  # noqa: BLE001  (the callers get it)
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
        finally:
            with self._lock:
                self._scheduled = False
                if self._waiting:
                    self._schedule()

    def _gather(self) -> list[tuple[Item, Future[Result]]]:
        for _ in range(_MAX_PAUSES):
            if (size := len(self._waiting)) >= MAX_SIZE:
                break
            time.sleep(self._pause_seconds)
            if len(self._waiting) == size:
                break
        with self._lock:
            batch, self._waiting = self._waiting[:MAX_SIZE], self._waiting[MAX_SIZE:]
        return [(item, future) for item, future in batch if future.set_running_or_notify_cancel()]

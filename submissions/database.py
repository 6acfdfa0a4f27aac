"""Runs an event loop's queries on a few threads, so that nothing holds a connection while it waits."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, close_old_connections

P = ParamSpec("P")
T = TypeVar("T")

UNAVAILABLE = (OperationalError, InterfaceError)


class Threads:
    """Threads for one kind of query, which thus never waits behind another kind."""

    def __init__(self, name: str, count: int) -> None:
        self._executor = ThreadPoolExecutor(count, name)

    def start(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        def query() -> T:
            try:
                return function(*args, **kwargs)
            finally:
                close_old_connections()

        return self._executor.submit(query)

    async def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self.start(function, *args, **kwargs))


_threads = Threads("database", 4)
start, call = _threads.start, _threads.call

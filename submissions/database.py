"""Runs a worker's queries on a few threads, so that no run holds a connection while it waits."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, close_old_connections

P = ParamSpec("P")
T = TypeVar("T")

UNAVAILABLE = (OperationalError, InterfaceError)

_threads = ThreadPoolExecutor(4, "database")


def start(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    def query() -> T:
        try:
            return function(*args, **kwargs)
        finally:
            close_old_connections()

    return _threads.submit(query)


async def call(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.wrap_future(start(function, *args, **kwargs))

"""The one event loop on which this process runs async agents.

An async client is tied to the loop that first used it, so a loop for each call would break an agent that
keeps one. The loop has its own thread, since the caller's may already be running one, as in a notebook.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable
from concurrent.futures import wait
from functools import cache
from typing import Any

from geoshield.errors import RequestError

_THREAD = "async agents"
_starting = threading.Lock()


def result_of(awaitable: Awaitable[Any]) -> Any:
    """Run an async agent's call on the shared loop, and wait for its result. Any other thread may call."""
    if threading.current_thread().name == _THREAD:
        raise RequestError("an async agent cannot wait for another in a plain call; await that agent")
    with _starting:
        loop = _loop()
    future = asyncio.run_coroutine_threadsafe(_keeping_the_loop(awaitable), loop)
    try:
        while not future.done():
            wait([future], 0.5)  # On Windows, Ctrl-C cannot interrupt a wait with no limit.
    finally:
        future.cancel()
    return future.result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
    return loop


async def _keeping_the_loop(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except (SystemExit, KeyboardInterrupt) as error:
        # Either would stop the loop that all the other calls share.
        raise RuntimeError(f"the agent raised {type(error).__name__}") from error


if hasattr(os, "register_at_fork"):
    # A forked child has no thread that runs its parent's loop.
    os.register_at_fork(after_in_child=_loop.cache_clear)

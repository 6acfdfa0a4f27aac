"""Serves a Python agent on standard input and output, as `python -m geoshield.agents.line_server SPEC`.

The site's sandbox starts this for every agent that is not an `exec:` program. A function may return any
value, or raise, so each line that answers is `{"reply":ACTION}` or `{"raised":DESCRIPTION}`.
"""

import errno
import inspect
import os
import sys
import traceback
from functools import cache
from typing import IO, TYPE_CHECKING

from geoshield import wire
from geoshield.agents.loading import load_agent, reply_body
from geoshield.engine import Agent
from geoshield.errors import GeoShieldError

if TYPE_CHECKING:
    import asyncio

REPLY, RAISED = b'{"reply":', b'{"raised":'
OUT_OF_MEMORY, OUT_OF_FILES = 71, 73
"""The exit statuses with which it reports that the kernel refused the agent something."""

_shown: set[tuple[object, ...]] = set()


def main(spec: str) -> None:
    requests, replies = take_standard_streams()
    try:
        agent = load_agent(spec)
    except GeoShieldError as error:
        if error.__cause__:
            _report(error.__cause__)
        sys.exit(str(error))
    for line in requests:
        replies.write(_answer(agent, line) + b"}\n")
        replies.flush()


def take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Return standard input and output for a protocol. The agent may still read and print."""
    taken = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return taken


def _answer(agent: Agent, line: bytes) -> bytes:
    try:
        # Earlier actions were accepted at the full depth, and lie two levels down here.
        action = agent(wire.loads(line, max_depth=wire.MAX_DEPTH + 2))
        if inspect.isawaitable(action):
            action = _event_loop().run_until_complete(action)
        return REPLY + reply_body(action)
    except (Exception, SystemExit) as error:  # noqa: BLE001  (the team's own code may raise anything)
        _report(error)
        own = isinstance(error, GeoShieldError)
        words = str(error)[:300] if own else f"the agent raised {type(error).__name__}; its log has more"
        return RAISED + wire.dumps(words.encode(errors="replace").decode()).encode()


@cache
def _event_loop() -> "asyncio.AbstractEventLoop":
    """One loop serves all calls, since an async client is tied to the loop that first used it."""
    import asyncio

    return asyncio.new_event_loop()


def _report(error: BaseException) -> None:
    """Log an exception, in full the first time that it comes from its place. Exit if it shows a limit."""
    frames = traceback.extract_tb(error.__traceback__)
    place = (type(error), frames[-1].filename, frames[-1].lineno)
    first, own_part = place not in _shown, error.__traceback__ and error.__traceback__.tb_next
    traceback.print_exception(type(error), error, own_part if first else None, chain=first)
    _shown.add(place)
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        os._exit(OUT_OF_MEMORY)
    if number in (errno.ENOSPC, errno.EMFILE):
        os._exit(OUT_OF_FILES)


if __name__ == "__main__":
    main(sys.argv[1])

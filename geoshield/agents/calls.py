"""Running a team's function for the calls that arrive over its socket."""

import asyncio
import math
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from geoshield import wire
from geoshield.agents.loading import reply_body
from geoshield.agents.raised import Raised
from geoshield.engine import Agent
from geoshield.errors import AgentBusyError, AgentDiedError, GeoShieldError
from geoshield.protocol.frames import capped, encode_frame
from geoshield.runner import awaited

_REPLIES_KEPT = 512


class Calls:
    """Runs each call once, however often it is sent, and keeps its reply in case the socket loses that.

    The team's code never runs on the socket's event loop, which must answer pings while that code blocks.
    """

    def __init__(self, agent: Agent, send: Callable[[bytes], None], say: Callable[[str], None]) -> None:
        self._agent, self._send, self._say = agent, send, say
        self._running: set[str] = set()
        self._replies: dict[str, bytes] = {}
        self._failures = Counter[tuple[object, ...]]()
        self._socket_loop = asyncio.get_running_loop()

    def answer(self, call_id: str, request: bytes) -> None:
        if call_id in self._replies:
            self._send(self._replies[call_id])
        elif call_id not in self._running:
            self._running.add(call_id)
            # A daemon, so that a function that hangs does not keep the command from ending.
            threading.Thread(target=self._run, args=[call_id, request], daemon=True).start()

    def _run(self, call_id: str, request: bytes) -> None:
        try:
            # Earlier actions were accepted at the full depth, and lie two levels down here.
            action = awaited(self._agent(wire.loads(request, max_depth=wire.MAX_DEPTH + 2)))
            frame = encode_frame({"type": "reply", "id": call_id}, capped(reply_body(action)))
        except AgentDiedError:
            return  # The command is about to end. The site keeps the call for when it is repeated.
        except AgentBusyError as error:
            self._say(f"Asking the site to wait {error.retry_after:.0f} s: {error}")
            header = {"type": "error", "id": call_id, "retry_after": math.ceil(error.retry_after)}
            frame = encode_frame(header, capped(str(error).encode()))
        except (Exception, SystemExit) as error:  # noqa: BLE001  (the team's own code may raise anything)
            frame = encode_frame({"type": "error", "id": call_id}, capped(self._report(error).encode()))
        with suppress(RuntimeError):  # The connection has been closed for good.
            self._socket_loop.call_soon_threadsafe(self._finish, call_id, frame)

    def _finish(self, call_id: str, frame: bytes) -> None:
        self._running.remove(call_id)
        self._replies[call_id] = frame
        if len(self._replies) > _REPLIES_KEPT:
            del self._replies[next(iter(self._replies))]
        self._send(frame)

    def _report(self, error: BaseException) -> str:
        """Print the agent's exception, in full the first time, and return a line about it for the site."""
        raised = Raised.of(error)
        self._failures[raised.name, raised.origin] += 1
        count, name = self._failures[raised.name, raised.origin], raised.name
        if count == 1 and not isinstance(error, GeoShieldError):
            self._say(f"The agent raised an exception:\n{raised.trace}")
        elif count == 1:
            self._say(f"The agent failed: {error}")
        elif count.bit_count() == 1 and count >= 8:
            self._say(f"The agent has raised {name} there {count} times; the latest: {raised.message}")
        if isinstance(error, GeoShieldError):
            return str(error).encode(errors="replace").decode()
        return f"the agent raised {name}; the terminal that runs it has the traceback"

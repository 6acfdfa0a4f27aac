"""A process that runs Python agents for a command. `processes.py` starts it, and is the other end.

Both ends are the same kit, so they exchange pickles. Calls overlap, each in a thread, as they would in the
command's own process.
"""

import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO

from geoshield.agents.identity import code_digest
from geoshield.agents.line_server import take_standard_streams
from geoshield.agents.loading import load_agent, reply_body
from geoshield.agents.own_files import Opened, Tracer
from geoshield.agents.raised import Raised, RaisedError
from geoshield.engine import Agent
from geoshield.errors import AgentBusyError, GeoShieldError
from geoshield.runner import awaited
from geoshield.streams import print_any_text
from geoshield.wire import Json

Call = tuple[int, str, Json]
"""A call's number, the agent's spec and the request."""
EXIT_SECONDS = 10
"""How long a process may take to end once its command has."""


@dataclass(frozen=True)
class Loaded:
    code_digest: str
    opened: list[Opened]


@dataclass(frozen=True)
class Answer:
    number: int
    result: bytes | Exception
    """The action as JSON, or the error to raise."""
    cpu_seconds: float
    opened: list[Opened]


def main() -> None:
    calls, answers = take_standard_streams()
    sys.stdout = sys.stderr
    print_any_text()
    # Ctrl-C is the command's to handle. Unlike SIG_IGN, a handler is not passed on to the agent's children.
    signal.signal(signal.SIGINT, lambda *_: None)
    with suppress(EOFError, BrokenPipeError):
        specs, traced = pickle.load(calls)
        _Worker(answers, Tracer() if traced else None).serve(specs, calls)


class _Worker:
    def __init__(self, answers: IO[bytes], tracer: Tracer | None) -> None:
        self._answers, self._tracer = answers, tracer
        self._agents: dict[str, Agent] = {}
        self._writing = threading.Lock()
        self._main_is_busy = threading.Lock()
        self._for_main: SimpleQueue[Call | None] = SimpleQueue()

    def serve(self, specs: list[str], calls: IO[bytes]) -> None:
        loaded = {}
        for spec in specs:
            try:
                self._agents[spec] = load_agent(spec)
            except GeoShieldError as error:
                self._send(GeoShieldError(str(error)))
                return
            opened = self._tracer.loaded(spec) if self._tracer else []
            loaded[spec] = Loaded(code_digest(spec, self._agents[spec]), opened)
        self._send(loaded)
        threading.Thread(target=self._read, args=[calls], daemon=True).start()
        while call := self._for_main.get():
            answer = self._answer(*call)
            self._main_is_busy.release()
            self._send(answer)

    def _read(self, calls: IO[bytes]) -> None:
        """Give each call to the main thread if that is free, since an agent may rely on it."""
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                call = pickle.load(calls)
                if self._main_is_busy.acquire(blocking=False):
                    self._for_main.put(call)
                else:
                    threading.Thread(target=self._answer_aside, args=call, daemon=True).start()
        # The command has ended, or was killed. An idle agent ends as any program does.
        if self._main_is_busy.locked():
            os._exit(1)
        self._for_main.put(None)
        # A thread of the agent's own would keep it alive for ever, and deaf to Ctrl-C.
        time.sleep(EXIT_SECONDS)
        os._exit(1)

    def _answer_aside(self, number: int, spec: str, request: Json) -> None:
        with suppress(BrokenPipeError):
            self._send(self._answer(number, spec, request))

    def _answer(self, number: int, spec: str, request: Json) -> Answer:
        result: bytes | Exception
        began = time.thread_time()
        try:
            result = reply_body(awaited(self._agents[spec](request)))
        except AgentBusyError as error:
            result = AgentBusyError(str(error), error.retry_after)
        except GeoShieldError as error:
            result = GeoShieldError(str(error))
        except BaseException as error:  # noqa: BLE001  (the team's own code may raise anything)
            result = RaisedError(Raised.of(error))
        return Answer(number, result, time.thread_time() - began, self._tracer.news() if self._tracer else [])

    def _send(self, message: object) -> None:
        with self._writing:
            self._answers.write(pickle.dumps(message))
            self._answers.flush()

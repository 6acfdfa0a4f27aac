"""The parent's side of child processes: calling one, replacing it when it dies, and sharing a few."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from typing import Any, Protocol

import pydantic_core

from geoshield import wire
from geoshield.engine import Case
from geoshield.errors import EngineError, FieldError, RequestError
from geoshield.isolation.child import IMPORT_SECONDS
from geoshield.plugins import Source

PROCESSES = 4
"""In a pool. Each starts only when it is first needed."""

_START_SECONDS = 30
_LOW_PRIORITY = 10
_STDERR = 2
_SERVE = "from geoshield.isolation.child import serve; serve()"


class Requester(Protocol):
    """Whoever a thread is doing practice work for. Such work runs at a low priority, and is paid for."""

    @property
    def account(self) -> Hashable:
        """What all requests of one caller have in common."""

    @property
    def recent_cost(self) -> float:
        """The seconds that the caller has cost lately. Of those who wait, the cheapest goes first."""

    def charge(self, seconds: float) -> None:
        """Add CPU time that a child process spent."""

    def waiting(self) -> AbstractContextManager[None]:
        """Give back what other threads need, for as long as this one waits for an engine."""


REQUESTER: ContextVar[Requester | None] = ContextVar("requester", default=None)


def waiting() -> AbstractContextManager[None]:
    """Mark code in which this thread may wait long for an engine."""
    return requester.waiting() if (requester := REQUESTER.get()) else nullcontext()


class ProcessError(EngineError):
    def __init__(self, source: Source, cause: str) -> None:
        super().__init__(f"the environment {source.engine_id} failed: {cause}")
        self.cause = cause


class Process:
    """A child process for one thread at a time. It starts at the first call, and again after it has died."""

    def __init__(self, seconds: float, *, background: bool = False) -> None:
        """`seconds` limits each start and step. A `background` process yields the CPU to all others."""
        self._seconds = seconds
        self._background = background
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None

    def call(
        self, source: Source, function: Callable[..., Any], case: Case | None, *arguments: Any, steps: int = 1
    ) -> Any:
        """Return `function(engine, case, *arguments)` from the child, as JSON. A case of None is left out.

        The function must be importable, and may take up to `steps` steps. Raises `EngineError` whatever goes
        wrong in the engine.
        """
        name = f"{function.__module__}:{function.__qualname__}"
        request = {"source": source, "function": name, "case": case, "arguments": arguments}
        if self._running is None or self._running[0].poll() is not None:
            self._start()
        assert self._running
        child, requester, began = self._running[0], REQUESTER.get(), time.monotonic()
        reply: wire.Json = {}
        try:
            reply = self._exchange(source, {**request, "seconds": self._seconds}, steps)
        finally:
            if requester:
                requester.charge(reply.get("cpu", time.monotonic() - began))
        if requester or self._background:
            # Only now, so that a busy machine does not make the imports miss their time limit.
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, child.pid, _LOW_PRIORITY)
        match reply:
            case {"failure": cause}:
                raise ProcessError(source, cause)
            case {"refusal": [field, problem]}:
                raise FieldError(field, problem)
            case {"refusal": [message]}:
                raise RequestError(message)
        return reply["value"]

    def close(self) -> None:
        if self._running:
            (child, connection), self._running = self._running, None
            connection.close()
            child.kill()
            child.wait()

    def _start(self) -> None:
        self.close()
        ours, theirs = Pipe()
        with theirs:
            child = subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE, str(theirs.fileno())],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                # What a plug-in prints belongs in the log, not in the output of a command.
                stdout=_STDERR,
                pass_fds=[theirs.fileno()],
            )
        self._running = child, ours

    def _exchange(self, source: Source, request: wire.Json, steps: int) -> wire.Json:
        """The child ends itself when it is late. The limit here is for a plug-in that took over its alarm."""
        assert self._running
        child, connection = self._running
        late = f"it took more than {self._seconds:g} s"
        try:
            connection.send_bytes(wire.dumps(request).encode())
            # A day is far more than any call needs, and `poll` cannot wait for much over three weeks.
            longest = min(self._seconds * (1 + steps), 86_400)
            if not connection.poll(longest + IMPORT_SECONDS + _START_SECONDS):
                self.close()
                raise ProcessError(source, late)
            encoded = connection.recv_bytes()
        except (EOFError, OSError):
            self.close()
            ended = f"its process ended with status {child.returncode}"
            raise ProcessError(source, late if child.returncode == -signal.SIGALRM else ended) from None
        try:
            return dict(pydantic_core.from_json(encoded, allow_inf_nan=False))
        except ValueError:
            raise ProcessError(source, "it returned what JSON cannot hold, such as NaN") from None


@dataclass(eq=False)
class _Waiter:
    requester: Requester | None
    process: Process | None
    """The one that it insists on, if any; and then the one that it was given."""
    served: threading.Event = field(default_factory=threading.Event)

    @property
    def account(self) -> Hashable:
        return self.requester.account if self.requester else None


class Pool:
    """Lends child processes to threads, one call at a time. No caller of practice ever holds them all."""

    def __init__(self, seconds: float) -> None:
        self.processes = [Process(seconds) for _ in range(PROCESSES)]
        # The one used last is at the end and is lent first, so that few have to start.
        self._idle = self.processes[::-1]
        self._waiters: list[_Waiter] = []
        self._held: Counter[Hashable] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, process: Process | None = None) -> Iterator[Process]:
        """Wait for this process, or for any."""
        waiter = _Waiter(REQUESTER.get(), process)
        with waiting():
            with self._lock:
                self._waiters.append(waiter)
                self._lend()
            waiter.served.wait()
            assert waiter.process
            try:
                yield waiter.process
            finally:
                with self._lock:
                    self._idle.append(waiter.process)
                    self._held -= Counter([waiter.account])
                    self._lend()

    def close(self) -> None:
        for process in self.processes:
            process.close()

    def _lend(self) -> None:
        for waiter in sorted(self._waiters, key=self._place_in_line):
            has_its_share = waiter.requester and self._held[waiter.account] >= PROCESSES - 1
            if self._idle and not has_its_share and waiter.process in (None, *self._idle):
                waiter.process = waiter.process or self._idle[-1]
                self._idle.remove(waiter.process)
                self._waiters.remove(waiter)
                self._held[waiter.account] += 1
                waiter.served.set()

    def _place_in_line(self, waiter: _Waiter) -> tuple[int, float]:
        return (self._held[waiter.account], waiter.requester.recent_cost) if waiter.requester else (-1, 0)

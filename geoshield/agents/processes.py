"""Running Python agents in other processes, each of which is `worker.py`.

They are started as programs, so they work alike on every system. `multiprocessing` would import the standard
library from the working directory, where a team may have a `random.py`.
"""

import itertools
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, cast

from cachetools import LRUCache

from geoshield.agents.worker import EXIT_SECONDS, Answer, Loaded
from geoshield.errors import AgentDiedError, GeoShieldError
from geoshield.wire import Json

_START = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    "from geoshield.agents.worker import main; main()"
)
_EPISODES_REMEMBERED = 4096


class AgentProcesses:
    """Processes that have each loaded all the agents. An episode stays in one, so it may keep state there."""

    def __init__(self, specs: Sequence[str], count: int, traced: bool = False) -> None:
        self._processes: list[_Process] = []
        self._lock = threading.Lock()
        self._by_episode: LRUCache[str, _Process] = LRUCache(_EPISODES_REMEMBERED)
        self._by_thread = threading.local()
        try:
            for _ in range(count):
                self._processes.append(_Process(specs, traced))
            self.loaded = [process.loaded() for process in self._processes][-1]
        except BaseException:
            self.close()
            raise
        self._turns = itertools.cycle(self._processes)

    def ask_for_thread(self, spec: str, request: Json) -> Answer:
        """Call the agent for a thread that plays whole episodes. As many threads get a process each."""
        if not hasattr(self._by_thread, "process"):
            self._by_thread.process = next(self._turns)
        process: _Process = self._by_thread.process
        return process.wait_for(process.expect(), spec, request)

    def ask_for_episode(self, spec: str, request: Json) -> Answer:
        """Call the agent for a site, on any thread. A new episode gets the idlest process."""
        episode_id = str(request["episode_id"])
        with self._lock:
            process = self._by_episode.get(episode_id) or min(self._processes, key=_Process.load)
            self._by_episode[episode_id] = process
            number = process.expect()
        return process.wait_for(number, spec, request)

    def check(self) -> None:
        """Raise `AgentDiedError` if a process has ended."""
        for process in self._processes:
            process.check()

    def close(self) -> None:
        for process in self._processes:
            process.stop()
        for process in self._processes:
            process.join()


class _Process:
    def __init__(self, specs: Sequence[str], traced: bool) -> None:
        command = [sys.executable, "-c", _START, *map(str, sys.path)]
        self._popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._calls = cast(IO[bytes], self._popen.stdin)
        self._writing = threading.Lock()
        self._numbers = itertools.count(1)
        # Number 0 is the loading.
        self._awaited: dict[int, SimpleQueue[object]] = {0: SimpleQueue()}
        self._last_answer = 0.0
        threading.Thread(target=self._read, name="agent process", daemon=True).start()
        self._send((list(specs), traced))

    def loaded(self) -> dict[str, Loaded]:
        message = self._receive(0)
        if isinstance(message, GeoShieldError):
            raise message
        return cast(dict[str, Loaded], message)

    def load(self) -> tuple[int, float]:
        return len(self._awaited), self._last_answer

    def expect(self) -> int:
        """Return the number of a new call, which counts in `load` from now."""
        number = next(self._numbers)
        self._awaited[number] = SimpleQueue()
        return number

    def wait_for(self, number: int, spec: str, request: Json) -> Answer:
        self._send((number, spec, request))
        return cast(Answer, self._receive(number))

    def check(self) -> None:
        if (status := self._popen.poll()) is not None:
            how = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
            raise AgentDiedError(f"the agent's process {how}; it crashed, exited or ran out of memory")

    def stop(self) -> None:
        if self._awaited:
            self._popen.kill()
        with suppress(OSError):
            self._calls.close()

    def join(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(EXIT_SECONDS)
        self._popen.kill()
        self._popen.wait()

    def _send(self, message: object) -> None:
        # If the pipe is broken or closed, `_receive` says why.
        with self._writing, suppress(OSError, ValueError):
            self._calls.write(pickle.dumps(message))
            self._calls.flush()

    def _receive(self, number: int) -> object:
        while True:
            ended = self._popen.poll() is not None
            with suppress(Empty):
                message = self._awaited[number].get(timeout=0.25)
                del self._awaited[number]
                return message
            # Only now, since its last message may have been on the way when it ended.
            if ended:
                self.check()

    def _read(self) -> None:
        with cast(IO[bytes], self._popen.stdout) as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                message = pickle.load(pipe)
                self._last_answer = time.monotonic()
                self._awaited[message.number if isinstance(message, Answer) else 0].put(message)

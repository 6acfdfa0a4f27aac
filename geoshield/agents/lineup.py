"""The agents of one command, each in the command's own process or in the others that `--processes` starts."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from geoshield.agents.identity import code_digest
from geoshield.agents.loading import as_if_served, load_agent, load_local_agent
from geoshield.agents.own_files import Fingerprint, Opened, Tracer, files_of_program
from geoshield.agents.processes import AgentProcesses
from geoshield.agents.program import command_of
from geoshield.agents.worker import Answer
from geoshield.engine import Agent
from geoshield.parallel import usable_cores
from geoshield.wire import Json

_WORTH_ADVICE_SECONDS = 5
# Above this range the agent uses several cores by itself, and below it mostly waits.
_ONE_BUSY_CORE = (0.6, 1.2)


def is_own_function(spec: str) -> bool:
    return ":" in spec and not command_of(spec)


class Lineup:
    """A context manager that gives a command its agents.

    With `processes`, the built-in agents and the team's functions run in that many others. A model is only
    waited for, and an `exec:` program has processes of its own. With a `log`, it keeps a `fingerprint`.
    """

    def __init__(self, specs: Sequence[str], processes: int | None = None, log: Path | None = None) -> None:
        own = [spec for spec in specs if ":" in spec]
        self.fingerprint = Fingerprint(log) if log and own else None
        self.loaded_files: dict[str, list[str]] = {}
        """For each of the team's agents, the files that loading it has read, if there is a `fingerprint`."""
        self._lock = threading.Lock()
        self._meter = CpuMeter()
        self._several = (processes or 1) > 1
        traced = bool(log) and any(map(is_own_function, own))
        python = [spec for spec in dict.fromkeys(specs) if spec != "llm" and not command_of(spec)]
        self._processes = AgentProcesses(python, processes, traced) if processes and python else None
        self._tracer = Tracer() if traced and not self._processes else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._processes:
            self._processes.close()

    def local(self, spec: str) -> Agent:
        """Return an agent as `load_local_agent` does, for threads that each play whole episodes."""
        if command := command_of(spec):
            self._note_loading(spec, files_of_program(command) if self.fingerprint else [])
            return load_local_agent(spec)
        if self._processes and spec in self._processes.loaded:
            self._note_loading(spec, self._processes.loaded[spec].opened)
            return partial(as_if_served, spec, partial(self._ask, self._processes.ask_for_thread, spec))
        agent = load_local_agent(spec)
        self._note_loading(spec, self._tracer.loaded(spec) if self._tracer and ":" in spec else [])
        return agent if spec == "llm" else partial(self._call, agent)

    def served(self, spec: str) -> Agent:
        """Return an agent as `load_agent` does, for a site's calls."""
        if self._processes and spec in self._processes.loaded:
            return partial(self._ask, self._processes.ask_for_episode, spec)
        return load_agent(spec)

    def code_digest(self, spec: str, agent: Agent) -> str:
        if self._processes and spec in self._processes.loaded:
            return self._processes.loaded[spec].code_digest
        return code_digest(spec, agent)

    def check(self) -> None:
        """Raise `AgentDiedError` if one of the processes has ended."""
        if self._processes:
            self._processes.check()

    def advice(self) -> str | None:
        """Return a sentence if more processes would have sped up the calls since this was last asked."""
        meter, self._meter = self._meter, CpuMeter()
        cores = usable_cores()
        if self._several or cores == 1 or not meter.kept_one_core_busy():
            return None
        return (
            f"The agent kept one core busy for {meter.cpu_seconds:.0f} s, and threads cannot use another. "
            f"Unless its episodes share state, --processes {cores} is faster."
        )

    def _call(self, agent: Agent, request: Json) -> Any:
        began, cpu = time.monotonic(), time.thread_time()
        action = agent(request)
        self._note_call(began, time.thread_time() - cpu, self._tracer.news() if self._tracer else [])
        return action

    def _ask(self, ask: Callable[[str, Json], Answer], spec: str, request: Json) -> Any:
        began, answer = time.monotonic(), ask(spec, request)
        self._note_call(began, answer.cpu_seconds, answer.opened)
        if isinstance(answer.result, Exception):
            raise answer.result
        return json.loads(answer.result)

    def _note_loading(self, spec: str, opened: list[Opened]) -> None:
        if self.fingerprint:
            read = self.fingerprint.add(opened)
            if ":" in spec:
                self.loaded_files[spec] = read

    def _note_call(self, began: float, cpu_seconds: float, opened: list[Opened]) -> None:
        with self._lock:
            self._meter.add(began, time.monotonic(), cpu_seconds)
            if self.fingerprint:
                self.fingerprint.add(opened)


class CpuMeter:
    """Compares the CPU time of an agent's calls with the time from the first call to the last."""

    def __init__(self) -> None:
        self.cpu_seconds, self._began, self._ended = 0.0, float("inf"), 0.0

    def add(self, began: float, ended: float, cpu_seconds: float) -> None:
        self.cpu_seconds += cpu_seconds
        self._began, self._ended = min(self._began, began), max(self._ended, ended)

    def kept_one_core_busy(self) -> bool:
        least, most = (share * (self._ended - self._began) for share in _ONE_BUSY_CORE)
        return self.cpu_seconds >= _WORTH_ADVICE_SECONDS and least <= self.cpu_seconds <= most

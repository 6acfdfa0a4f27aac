"""A child process that calls functions on engines. It answers one call at a time, and ends with its parent.

A request names an engine, an importable function, perhaps a case, and further arguments in JSON. The reply
has what `function(engine, case, *arguments)` returned or why it failed, and the CPU time that it took.

Every request about an episode carries the episode's snapshot, so any process can answer any request. The
episodes that are kept here only spare it from resuming them.
"""

import json
import pkgutil
import signal
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import asdict
from multiprocessing.connection import Connection
from typing import Any

from cachetools import LRUCache

from geoshield import wire
from geoshield.engine import Case, Engine, Episode, Result
from geoshield.errors import EngineError, FieldError, RequestError
from geoshield.plugins import LoadError, Source, import_engine, result_problems
from geoshield.wire import Json

IMPORT_SECONDS = 60


class _KeptEpisodes(LRUCache[str, "_CheckedEpisode"]):
    """Closes each episode that it drops for lack of room."""

    def popitem(self) -> tuple[str, "_CheckedEpisode"]:
        key, episode = super().popitem()
        # The episode that needs the room must not fail for another's fault.
        with suppress(Exception):
            episode.close()
        return key, episode


_episodes = _KeptEpisodes(1024)


class _BrokenContractError(Exception):
    """Its message names a rule and nothing of a case, so teams may read it."""


class _CheckedEngine:
    """Stands in for an engine, to give each of its steps the time limit anew and to check the result."""

    def __init__(self, engine: Engine, seconds: float) -> None:
        self.engine, self.seconds = engine, seconds

    def __getattr__(self, name: str) -> Any:
        return getattr(self.engine, name)

    def start(self, case: Case) -> "_CheckedEpisode":
        episode = _CheckedEpisode(self, self.engine.start(case))
        episode.check(episode.opening())
        return episode

    def resume(self, case: Case, snapshot: Json) -> "_CheckedEpisode":
        # Resuming may replay every step.
        _limit_time(self.seconds * (1 + len(snapshot["rewards"])))
        return _CheckedEpisode(self, self.engine.resume(case, snapshot))


class _CheckedEpisode:
    def __init__(self, engine: _CheckedEngine, episode: Episode) -> None:
        self._engine, self._episode = engine, episode

    def __getattr__(self, name: str) -> Any:
        return getattr(self._episode, name)

    def step(self, action: Any) -> Result:
        _limit_time(self._engine.seconds)
        result = self._episode.step(action)
        _limit_time(self._engine.seconds)
        self.check(result)
        return result

    def check(self, result: Result) -> None:
        task = self._engine.task(self._episode.case.task_id)
        if problems := result_problems(task, self._episode, result):
            raise _BrokenContractError(f"it broke the rule that {problems[0]}")


def describe(engine: Engine) -> Json:
    """Return all that never changes about the engine."""
    _limit_time(IMPORT_SECONDS)
    return {
        **{name: getattr(engine, name) for name in ("name", "version", "title", "description")},
        "tasks": [asdict(task) for task in engine.tasks],
        "sources": list(engine.sources),
        "replayable": bool(engine.replayable),
        "flat_reset": bool(engine.flat_reset),
        "repeated_fields": engine.repeated_fields,
        "dashboard_view": engine.dashboard_view and str(engine.dashboard_view),
        "takes_packs": engine.takes_packs,
        "agents": list(engine.agents()),
        "rules": engine.rules(),
        "task_rules": [engine.task_rules(task.task_id) for task in engine.tasks],
        "schemas": engine.schemas(),
    }


def check_case(engine: Engine, raw: Json) -> Json:
    return engine.check_case(raw)


def act(engine: Engine, agent: str, request: Json) -> Any:
    return engine.agents()[agent](request)


def open_episode(engine: _CheckedEngine, case: Case, key: str, snapshot: Json | None) -> Json:
    episode = engine.start(case) if snapshot is None else _take(engine, case, key, snapshot)
    return _keep(key, episode, episode.opening())


def step_episode(engine: _CheckedEngine, case: Case, key: str, snapshot: Json, action: Any) -> Json:
    episode = _take(engine, case, key, snapshot)
    return _keep(key, episode, episode.step(action))


def close_episode(engine: Engine, key: str) -> None:
    if episode := _episodes.pop(key, None):
        episode.close()


def _take(engine: _CheckedEngine, case: Case, key: str, snapshot: Json) -> _CheckedEpisode:
    """Remove the episode from those kept, so that a step that fails halfway leaves nothing behind."""
    if episode := _episodes.pop(key, None):
        if episode.steps == len(snapshot["rewards"]):
            return episode
        episode.close()
    return engine.resume(case, snapshot)


def _keep(key: str, episode: _CheckedEpisode, result: Result) -> Json:
    progress = {"result": result, "state": episode.state(""), "snapshot": episode.snapshot()}
    if not episode.done:
        _episodes[key] = episode
    return progress


def _answer(request: Json, engines: dict[Source, Engine]) -> str:
    source, seconds = Source(**request["source"]), request["seconds"]
    began = time.process_time()
    try:
        _limit_time(max(IMPORT_SECONDS, seconds))
        if source not in engines:
            engines[source] = import_engine(source)
        function = pkgutil.resolve_name(request["function"])
        _limit_time(seconds)
        began = time.process_time()
        case = [Case(**request["case"])] if request["case"] else []
        value = function(_CheckedEngine(engines[source], seconds), *case, *request["arguments"])
        return wire.dumps({"value": value, "cpu": time.process_time() - began})
    except (Exception, SystemExit) as error:  # noqa: BLE001  (the parent raises it)
        return wire.dumps({**_report(error, source, request["function"]), "cpu": time.process_time() - began})
    finally:
        _limit_time(0)


def _report(error: BaseException, source: Source, function: str) -> Json:
    if isinstance(error, LoadError):
        return {"failure": str(error)}
    if function == f"{__name__}:check_case" and isinstance(error, RequestError):
        return {"refusal": [error.field, error.problem] if isinstance(error, FieldError) else [str(error)]}
    traceback.print_exc()
    if isinstance(error, _BrokenContractError) or (source.built_in and isinstance(error, EngineError)):
        return {"failure": str(error)}
    # Any other exception's own words could give away a ranked case.
    return {"failure": f"it raised {type(error).__name__}"}


def _limit_time(seconds: float) -> None:
    """SIGALRM has no handler, so it ends the process even inside C code, and even if the parent is gone."""
    signal.setitimer(signal.ITIMER_REAL, seconds)


def serve() -> None:
    """Answer the parent, whose connection is the file descriptor on the command line."""
    # Ctrl-C reaches the whole process group, and the parent still has steps to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent, engines = Connection(int(sys.argv[1])), dict[Source, Engine]()
    with suppress(EOFError, ConnectionError):
        while True:
            parent.send_bytes(_answer(json.loads(parent.recv_bytes()), engines).encode())

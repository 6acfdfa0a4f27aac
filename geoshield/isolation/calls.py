"""How the site calls an engine: each function here runs the work where it holds up nobody else.

| The work | Runs |
|---|---|
| A built-in engine's start or step, unless its task is among `slow_tasks` | at once, even on an event loop |
| Its other tasks, and its replays | in a child process |
| A plug-in's | in that plug-in's child processes |
| Any other engine's, which may wait for a network | in this process, but never on an event loop |

Code on an event loop awaits `start_episode` and `step_episode`. The other functions block. They keep a
built-in engine in this process unless they work for a `REQUESTER`, since a command has nobody to hold up.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from geoshield import registry, runner
from geoshield.engine import Case, Engine, Episode, Result
from geoshield.errors import EngineBusyError, EngineDownError, EngineError
from geoshield.isolation.process import REQUESTER, Pool, Process, waiting
from geoshield.isolation.proxies import ChildEpisode, IsolatedEngine
from geoshield.plugins import result_problems
from geoshield.wire import Json

_THREADS_AN_ENGINE = 32
_FULL_SECONDS = 30 * 60
WAKE_SECONDS = 45

_built_in_pool: Pool | None = None
_last_start: dict[str, float] = {}


def use_for_built_ins(pool: Pool) -> None:
    """From now on, send built-in engines' slow work to these processes. The team's kit has none."""
    global _built_in_pool
    _built_in_pool = pool


def is_quick(engine: Engine, task_id: int) -> bool:
    """Whether a start or a step of this task takes about a millisecond, and waits for nothing."""
    return registry.is_built_in(engine) and task_id not in engine.slow_tasks


async def start_episode(engine: Engine, case: Case) -> Episode:
    """Start an episode without holding up the event loop. Raises `EngineError` if the engine fails.

    While the engine is full this waits, unless it has started no episode of this process for a long time.
    A server that is down gets time to wake. A step gets none: its episode would have to begin again, and an
    agent that can end a session could then be rid of any episode that goes badly.
    """
    if is_quick(engine, case.task_id):
        return engine.start(case)
    began = answered = time.monotonic()
    while True:
        try:
            episode = await _try_start(engine, case)
        except EngineBusyError:
            answered = time.monotonic()
            if answered - max(began, _last_start.get(engine.id, began)) > _FULL_SECONDS:
                raise
        except EngineDownError:
            if time.monotonic() - answered > WAKE_SECONDS:
                raise
            await asyncio.sleep(1)
        else:
            _last_start[engine.id] = time.monotonic()
            return episode


async def step_episode(engine: Engine, episode: Episode, action: Any) -> Result:
    """Take a step without holding up the event loop. Raises `EngineError` if the engine fails."""
    if is_quick(engine, episode.case.task_id):
        return episode.step(action)
    return await asyncio.wrap_future(_threads(engine.id, "step").submit(step, engine, episode, action))


def close_episode(engine: Engine, episode: Episode) -> None:
    """Give up an episode that may not have finished, without waiting for the engine."""
    if not episode.done and not registry.is_built_in(engine):
        _threads(engine.id, "step").submit(episode.close)


def start(engine: Engine, case: Case) -> Episode:
    if is_quick(engine, case.task_id):
        return engine.start(case)
    return _start_slow(engine, case, _pool_for_requester())


def resume(engine: Engine, case: Case, snapshot: Json) -> Episode:
    if is_quick(engine, case.task_id) or isinstance(engine, IsolatedEngine):
        return engine.resume(case, snapshot)
    if registry.is_built_in(engine) and (pool := _pool_for_requester()):
        return ChildEpisode(registry.find_source(engine.id), pool, case, snapshot)
    with waiting():
        return engine.resume(case, snapshot)


def step(engine: Engine, episode: Episode, action: Any) -> Result:
    if isinstance(episode, ChildEpisode) or registry.is_built_in(engine):
        return episode.step(action)
    with waiting():
        return _checked(engine, episode, episode.step(action))


def run(
    function: Callable[..., Any], engine: Engine, case: Case, *arguments: Any, process: Process | None = None
) -> Any:
    """Return `function(engine, case, *arguments)`, for work on a whole episode such as `runner.trajectory`.

    The function must be importable without Django, and take and return JSON. An engine that can run in a
    child process does so in `process`, if one is given.
    """
    if isinstance(engine, IsolatedEngine):
        source, pool = engine.source, engine.pool
    elif registry.is_built_in(engine) and _built_in_pool and (process or REQUESTER.get()):
        source, pool = registry.find_source(engine.id), _built_in_pool
    else:
        with waiting():
            return function(engine, case, *arguments)
    # An agent may act before each step.
    steps = 2 * engine.task(case.task_id).max_steps
    if process:
        return process.call(source, function, case, *arguments, steps=steps)
    with pool.borrow() as borrowed:
        return borrowed.call(source, function, case, *arguments, steps=steps)


def play_built_in(agent: str, task: str, case: Case, process: Process | None = None) -> runner.Played:
    """Play one episode of the named task with the engine's own agent of this name."""
    engine, _ = registry.get_task(task)
    return runner.Played(**run(runner.play_built_in, engine, case, agent, process=process))


def _pool_for_requester() -> Pool | None:
    return _built_in_pool if REQUESTER.get() else None


def _start_slow(engine: Engine, case: Case, built_in_pool: Pool | None) -> Episode:
    if isinstance(engine, IsolatedEngine):
        return engine.start(case)
    if built_in_pool and registry.is_built_in(engine):
        return ChildEpisode(registry.find_source(engine.id), built_in_pool, case, None)
    with waiting():
        episode = engine.start(case)
        try:
            _checked(engine, episode, episode.opening())
        except EngineError:
            episode.close()
            raise
    return episode


def _checked(engine: Engine, episode: Episode, result: Result) -> Result:
    """Blame the engine for a result that breaks the contract, before an agent can be blamed for it."""
    if problems := result_problems(engine.task(episode.case.task_id), episode, result):
        raise EngineError(f"the environment {engine.id} failed: it broke the rule that {problems[0]}")
    return result


async def _try_start(engine: Engine, case: Case) -> Episode:
    def close_unwanted(started: Future[Episode]) -> None:
        if not started.cancelled() and not started.exception():
            close_episode(engine, started.result())

    starting = _threads(engine.id, "start").submit(_start_slow, engine, case, _built_in_pool)
    try:
        return await asyncio.wrap_future(starting)
    except asyncio.CancelledError:
        starting.add_done_callback(close_unwanted)
        raise


@cache
def _threads(engine_id: str, work: str) -> ThreadPoolExecutor:
    """Each engine has threads of its own, so that waiting for a slow one holds up no other.

    Starts and steps have separate ones, since a start may be waiting for other episodes to end.
    """
    return ThreadPoolExecutor(_THREADS_AN_ENGINE, f"{engine_id}-{work}")

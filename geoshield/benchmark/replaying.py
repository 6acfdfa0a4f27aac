"""Finding an episode in a benchmark's log, and playing its actions again to see what its agent saw."""

from collections import defaultdict
from collections.abc import Sequence
from math import isclose
from os import PathLike
from pathlib import Path

from geoshield import runner
from geoshield.agents.loading import agent_names
from geoshield.benchmark.log import SETTINGS_FILE, STEPS_FILE, read_settings, read_steps
from geoshield.benchmark.players import YARDSTICK
from geoshield.engine import Case, Engine
from geoshield.errors import RequestError
from geoshield.parsing import shown, whole_number
from geoshield.registry import get_task, task_name
from geoshield.replay_page import Replay
from geoshield.wire import Json

MAX_AGENTS = 2
PLAYED_ANEW = "This environment can answer the same actions differently, and has answered them anew here."

_Scores = dict[int, float | None]
"""One agent's score on each seed of a task. An unfinished episode has None."""


def replay(
    log: str | PathLike[str],
    task: str | None = None,
    seed: int | None = None,
    agent: str | Sequence[str] = (),
) -> Replay:
    """Return an episode of a `geoshield benchmark --log`, to show in a notebook or to `save` as HTML.

    Two agents are shown side by side, and one may be a built-in agent that the log lacks. The defaults are
    the log's only task, its first agents other than `random`, and the first agent's worst seed.
    """
    directory = _directory(Path(log))
    settings = read_settings(directory)
    logged = _logged_scores(directory)
    name = _choose_task(task, list(logged))
    engine, found = get_task(name)
    in_order = {
        each: logged[name][each] for each in (*settings["agents"], *logged[name]) if each in logged[name]
    }
    scores = in_order if seed is None else _with_seed(in_order, name, seed)
    agents, notes = _choose_agents([agent] if isinstance(agent, str) else agent, list(scores), engine)
    if seed is None:
        seed = _worst_seed(scores[next((each for each in agents if each in scores), next(iter(scores)))])
    case, steps = Case(found.task_id, seed, settings["split"]), _logged_steps(directory, name, seed)
    episodes = {}
    for each in agents:
        if each in steps:
            episodes[each] = _as_logged(engine, case, each, steps[each])
        elif each in agent_names(engine):
            episodes[each] = runner.trajectory(
                engine, case, runner.play(engine, case, engine.agents()[each]).actions
            )
            notes.append(f"The log has no such episode of {each}, so it was played for this replay.")
        else:
            raise RequestError(f"{shown(each)} has not played seed {seed} of {name} in this log")
    if not engine.replayable:
        notes.append(PLAYED_ANEW)
    return Replay(f"{' and '.join(agents)}: {name}, seed {seed}", engine, episodes, notes)


def trajectory(engine: Engine, case: Case, steps: Sequence[Json]) -> Json:
    """Replay steps that have an `action`, and put any `reply` and `reasoning` of a model beside it."""
    replayed = runner.trajectory(engine, case, [step["action"] for step in steps])
    for step, logged in zip(replayed["steps"], steps, strict=True):
        step.update(reply=logged.get("reply"), reasoning=logged.get("reasoning") or None)
    return replayed


def _directory(log: Path) -> Path:
    directory = log.parent if log.name in (SETTINGS_FILE, STEPS_FILE) else log
    if not (directory / SETTINGS_FILE).is_file():
        raise RequestError(f"{log} is no benchmark's log; `geoshield benchmark --log DIRECTORY` writes one")
    return directory


def _logged_scores(directory: Path) -> dict[str, dict[str, _Scores]]:
    """Return the log's scores by task and agent."""
    scores: dict[str, dict[str, _Scores]] = defaultdict(lambda: defaultdict(dict))
    for _, record, _ in read_steps(directory):
        scores[record["task"]][record["agent"]][record["seed"]] = record["score"]
    if not scores:
        raise RequestError(f"{directory} has no step yet")
    return scores


def _logged_steps(directory: Path, task: str, seed: int) -> dict[str, list[Json]]:
    """Return each agent's steps on one case, with the last call to a model that each took."""
    steps: dict[str, list[Json]] = defaultdict(list)
    for number, record, _ in read_steps(directory):
        if (record["task"], record["seed"]) == (task, seed):
            own = steps[record["agent"]]
            if record["step"] != len(own) + 1 or (own and own[-1]["score"] is not None):
                where = f"{directory / STEPS_FILE}, line {number}"
                raise RequestError(f"{where}: step {record['step']} is repeated or out of place")
            own.append({**(record["calls"] or [{}])[-1], **record})
    return steps


def _choose_task(given: str | None, logged: list[str]) -> str:
    if given is None:
        meant = logged
    elif (number := whole_number(given)) is not None:
        meant = [task for task in logged if task.endswith(f"/{number}")]
    else:
        meant = [task for task in logged if task == task_name(*get_task(given))]
    if len(meant) > 1:
        raise RequestError(f"name one of the log's tasks: {', '.join(meant)}")
    if not meant:
        raise RequestError(f"the log has no task {shown(given)}; it has {', '.join(logged)}")
    return meant[0]


def _with_seed(scores: dict[str, _Scores], task: str, seed: int) -> dict[str, _Scores]:
    """Keep the agents that have played this seed."""
    if playing := {agent: own for agent, own in scores.items() if seed in own}:
        return playing
    seeds = set[int]().union(*scores.values())
    raise RequestError(f"the log has no seed {seed} of {task}; its seeds are {min(seeds)} to {max(seeds)}")


def _choose_agents(given: Sequence[str], logged: list[str], engine: Engine) -> tuple[list[str], list[str]]:
    """Return the agents to show, and a note if there were others to choose from."""
    if not given:
        agents = [name for name in logged if name != YARDSTICK] or logged
        others = ", ".join(agents[MAX_AGENTS:])
        return agents[:MAX_AGENTS], [f"The log also has {others}: choose with --agent."] if others else []
    agents, known = list(dict.fromkeys(given)), dict.fromkeys([*logged, *agent_names(engine)])
    if len(agents) > MAX_AGENTS:
        raise RequestError(f"a replay shows at most {MAX_AGENTS} agents")
    for name in agents:
        if name not in known:
            raise RequestError(
                f"the log has no such episode of {shown(name)}; choose from {', '.join(known)}"
            )
    return agents, []


def _worst_seed(scores: _Scores) -> int:
    """An unfinished episode is taken only if none has finished."""
    return min(scores, key=lambda seed: (scores[seed] is None, scores[seed], seed))


def _as_logged(engine: Engine, case: Case, agent: str, steps: list[Json]) -> Json:
    """Replay logged steps. Raises rather than show an episode that went otherwise than the logged one."""
    replayed = trajectory(engine, case, steps)
    for logged, step in zip(steps, replayed["steps"], strict=True):
        if engine.replayable and not isclose(logged["reward"], step["reward"], abs_tol=1e-9):
            raise RequestError(
                f"step {step['step']} of {shown(agent)} earns {step['reward']:g} here, "
                f"but {logged['reward']:g} in the log: either the log or {engine.id} has changed since"
            )
    return replayed

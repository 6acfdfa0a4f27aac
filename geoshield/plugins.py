"""Finding the environments that installed packages declare, and importing one."""

import math
import pkgutil
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from geoshield import wire
from geoshield.engine import Engine, Episode, Result, Task
from geoshield.errors import TooLargeError
from geoshield.parsing import shown

GROUP = "geoshield.environments"
OWN_PACKAGE = "geoshield"

MAX_NAME_CHARS = 24
MAX_NUMBER = 9999
"""Of a version or a task. With the longest name, a task's name then fits the database's 40 characters."""

NAME_RULE = (
    f"up to {MAX_NAME_CHARS} lower-case letters, digits, hyphens or underscores that begin with a letter "
    "and do not end like a version (-v2)"
)
_NAME = re.compile(rf"(?!.*-v[0-9]+$)[a-z][a-z0-9_-]{{0,{MAX_NAME_CHARS - 1}}}")


@dataclass(frozen=True)
class Source:
    """Where an engine comes from: one entry point."""

    engine_id: str
    target: str
    """Like `lantern:ENGINE`."""
    package: str
    package_version: str

    @property
    def built_in(self) -> bool:
        return self.package == OWN_PACKAGE

    def __str__(self) -> str:
        return f"{self.package} {self.package_version}"


class LoadError(Exception):
    """Why an entry point gives no usable engine. The message is for whoever installed it."""


class Loader:
    """How the registry loads plug-ins. This one imports them; the site's starts child processes."""

    def load(self, source: Source) -> Engine:
        return import_engine(source)

    def still_loading(self, sources: Sequence[Source]) -> list[Source]:
        """Those that a list of environments should not wait for."""
        return []


def discover() -> list[Source]:
    """Every entry point of the group, by id. Nothing is imported."""
    # Importing this and scanning take longer than a whole episode, so programs on built-ins never do it.
    from importlib.metadata import entry_points

    found = [
        Source(
            point.name, point.value.partition("[")[0].replace(" ", ""), point.dist.name, point.dist.version
        )
        for point in entry_points(group=GROUP)
        if point.dist
    ]
    return sorted(found, key=lambda source: (source.engine_id, source.package))


@cache
def dependencies(package: str) -> dict[str, str]:
    """Return the installed version of all that a package needs, directly or not, apart from GeoShield."""
    from importlib.metadata import PackageNotFoundError, distribution

    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    versions: dict[str, str] = {}
    own, seen = canonicalize_name(package), set()
    wanted = [(own, "")]
    while wanted:
        name, extra = item = wanted.pop()
        if item in seen or name == OWN_PACKAGE:
            continue
        seen.add(item)
        with suppress(PackageNotFoundError, InvalidRequirement):
            installed = distribution(name)
            versions[name] = installed.version
            for needed in map(Requirement, installed.requires or ()):
                if not needed.marker or needed.marker.evaluate({"extra": extra}):
                    wanted += [(canonicalize_name(needed.name), each) for each in ("", *needed.extras)]
    return {name: version for name, version in sorted(versions.items()) if name != own}


def import_engine(source: Source) -> Engine:
    """Import the engine into this process. Raises `LoadError`, whatever the package's code does."""
    try:
        engine = pkgutil.resolve_name(source.target)
        problems = declaration_problems(engine)
        if not problems and engine.id != source.engine_id:
            problems = [f"its entry point is named {source.engine_id}, but the engine's id is {engine.id}"]
    except (Exception, SystemExit) as error:
        raise LoadError(f"{type(error).__name__}: {error}") from error
    if problems:
        raise LoadError("; ".join(problems))
    assert isinstance(engine, Engine)
    return engine


def is_name(name: object) -> bool:
    return isinstance(name, str) and bool(_NAME.fullmatch(name))


def declaration_problems(engine: object) -> list[str]:
    """What is wrong with the attributes that every list of environments reads."""
    if not isinstance(engine, Engine):
        return [f"{shown(engine)} is not an instance of a subclass of geoshield.engine.Engine"]
    name, version, title, description, tasks = (
        getattr(engine, field, None) for field in ("name", "version", "title", "description", "tasks")
    )
    rules = {
        f"`name` must be {NAME_RULE}": is_name(name),
        f"`version` must be an integer from 1 to {MAX_NUMBER}": _is_number(version, lowest=1),
        "`title` and `description` must be text": isinstance(title, str) and isinstance(description, str),
        "`sources` must be a list of names that begins with 'procedural'": (
            list(engine.sources)[:1] == ["procedural"]
        ),
    }
    problems = [rule for rule, holds in rules.items() if not holds]
    if not isinstance(tasks, list | tuple) or not tasks or not all(isinstance(task, Task) for task in tasks):
        return [*problems, "`tasks` must be a list or tuple of at least one Task"]
    if len({task.task_id for task in tasks}) < len(tasks):
        problems.append("each task needs its own `task_id`")
    return problems + [
        f"task {task.task_id}: {problem}" for task in tasks for problem in _task_problems(task)
    ]


def result_problems(task: Task, episode: Episode, result: Result) -> list[str]:
    """Return the rules that this reset or step broke, of those without which a run cannot be ranked."""
    score, reward = episode.score, result.reward if episode.steps else 0
    rules = {
        "a reward is a finite number": isinstance(reward, int | float) and math.isfinite(reward),
        "a score is a number from 0 to 1": score is None
        or (isinstance(score, int | float) and 0 <= score <= 1),
        "an episode ends by its task's `max_steps`": episode.done or episode.steps < task.max_steps,
        "an observation and `info` are dicts": isinstance(result.observation, dict)
        and isinstance(result.info, dict),
    }
    return [rule for rule, holds in rules.items() if not holds] + _observation_problems(result.observation)


def _observation_problems(observation: object) -> list[str]:
    """An agent's server refuses a request that is too large or deep, which would then count against it."""
    try:
        encoded = wire.dumps(observation).encode()
        if len(encoded) > wire.MAX_OBSERVATION_BYTES:
            return [f"an observation takes at most {wire.MAX_OBSERVATION_BYTES // 2**20} MiB as JSON"]
        wire.loads(encoded)
    except TooLargeError:
        return [f"an observation is nested at most {wire.MAX_DEPTH} levels deep"]
    except ValueError:
        return [f"an observation is plain JSON, with no NaN, and at most {wire.MAX_DEPTH} levels deep"]
    return []


def _task_problems(task: Task) -> list[str]:
    texts = (task.name, task.difficulty, task.description)
    rules = {
        f"`task_id` must be an integer from 0 to {MAX_NUMBER}": _is_number(task.task_id, lowest=0),
        "`name`, `difficulty` and `description` must be text": all(isinstance(text, str) for text in texts),
        "`max_steps` must be an integer, at least 1": type(task.max_steps) is int and task.max_steps >= 1,
        "`lowest_score` must be a number from 0 to 1": (
            isinstance(task.lowest_score, int | float) and 0 <= task.lowest_score <= 1
        ),
        "`returns` must be None, or a lower and a higher number": task.returns is None
        or is_range(task.returns),
        "`details` must be a JSON object": isinstance(task.details, dict) and _is_json(task.details),
    }
    return [rule for rule, holds in rules.items() if not holds]


def is_range(ends: object) -> bool:
    """Whether this is a lower and a higher number, a finite distance apart."""
    match ends:
        case [int() | float() as low, int() | float() as high]:
            return 0 < high - low < math.inf
    return False


def _is_number(value: object, lowest: int) -> bool:
    return type(value) is int and lowest <= value <= MAX_NUMBER


def _is_json(value: object) -> bool:
    try:
        wire.loads(wire.dumps(value))
    except ValueError:
        return False
    return True

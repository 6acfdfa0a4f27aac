"""A round as an organizer describes it. The round file and the form both come through `read_definition`."""

import difflib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from geoshield.errors import FieldError, RequestError
from geoshield.parsing import shown, whole_number
from geoshield.runner import DEFAULT_REPLY_SECONDS
from geoshield.scoring.boards import MAX_HOLDOUT
from rounds import sandbox_terms, values
from rounds.formats import format_for

FORMAT_VERSION = 1
MAX_EPISODES_PER_TASK = 10_000
MAX_TEXT_CHARS = 20_000
MAX_START_WINDOW_MINUTES = 24 * 60


@dataclass(frozen=True)
class Definition:
    slug: str
    title: str
    kind: str
    opens: datetime
    tasks: list[str]
    episodes_per_task: int
    description: str = ""
    rules: str = ""
    visibility: str | None = None
    """None keeps a round's visibility, so that no omission reveals one, and makes a new round public."""
    closes: datetime | None = None
    freezes: datetime | None = None
    submissions_per_day: int = 5
    submissions_total: int | None = None
    reply_seconds: float = DEFAULT_REPLY_SECONDS
    start_window_minutes: int = 0
    weights: dict[str, float] = field(default_factory=dict)
    """Without the tasks that weigh 1."""
    packs: dict[str, str] | list[str] = field(default_factory=dict)
    cases: str = ""
    """`fixed` or `fresh`. Empty leaves it to each task: see `Format.fresh_tasks`."""
    holdout: float | None = None
    """None leaves it to the round's format: see `Format.holdout`."""
    reveal: str = ""
    """What publication shows of a pack: `played`, `all` or `none`. Empty is `played`."""
    accepts: list[str] = field(default_factory=list)
    """Empty takes every kind of agent that the site can run."""
    cpus: int = sandbox_terms.DEFAULT_CPUS
    memory_mb: int = sandbox_terms.DEFAULT_MEMORY_MB
    model: str = ""
    tokens_per_run: int | None = None
    rank_by: str = "team"
    qualify_from: str | None = None
    qualify_top: int | None = None
    key: str | None = field(default=None, repr=False)
    """None keeps a round's key, and gives a new round a random one."""
    campaigns_from: str | None = None
    needs_approval: bool = False
    lock_teams: bool = True
    late_submissions: bool = False


_REQUIRED = ("slug", "title", "kind", "opens", "tasks", "episodes_per_task")
_READERS: dict[str, Callable[[Any], Any]] = {
    "slug": values.slug,
    "title": values.title,
    "kind": values.either("open", "final"),
    "opens": values.instant,
    "tasks": values.tasks,
    "episodes_per_task": values.count_up_to(MAX_EPISODES_PER_TASK),
    "description": lambda value: values.text(value, MAX_TEXT_CHARS),
    "rules": lambda value: values.text(value, MAX_TEXT_CHARS),
    "visibility": values.either("public", "private"),
    "closes": values.instant,
    "freezes": values.instant,
    "submissions_per_day": values.count_up_to(1_000_000),
    "submissions_total": values.count_up_to(1_000_000),
    "reply_seconds": lambda value: values.number(value, 0.01, 3600),
    "start_window_minutes": values.count_up_to(MAX_START_WINDOW_MINUTES, least=0),
    "cases": values.either("fixed", "fresh"),
    "holdout": values.share_up_to(MAX_HOLDOUT),
    "reveal": values.either("played", "all", "none"),
    "accepts": sandbox_terms.read_kinds,
    "cpus": values.count_up_to(64),
    "memory_mb": values.count_up_to(1_000_000, least=128),
    "model": sandbox_terms.read_model,
    "tokens_per_run": values.count_up_to(10**12),
    "rank_by": values.either("team", "agent"),
    "qualify_from": values.slug,
    "qualify_top": values.count_up_to(1_000_000),
    "campaigns_from": values.slug,
    "key": values.key,
    "needs_approval": values.flag,
    "lock_teams": values.flag,
    "late_submissions": values.flag,
}
_KEYS = [*_READERS, "weights", "packs", "format_version"]


def read_definition(given: Mapping[str, Any], current_tasks: Collection[str] = ()) -> Definition:
    """Every check that needs no database. Raises `FieldError`.

    A round may keep its `current_tasks` even if their environment is no longer installed.
    """
    if "campaigns_from" in given:
        # A defence round plays its campaign round's maps, whose number takes this one's place on saving.
        given = {"episodes_per_task": 1, **given}
    _check_keys(given)
    clean: dict[str, Any] = {}
    readers = _READERS.copy()
    readers["tasks"] = partial(values.tasks, known=current_tasks)
    for name, read in readers.items():
        if name in given:
            with blame(name):
                clean[name] = read(given[name])
    with blame("weights"):
        clean["weights"] = _weights(given.get("weights", {}), clean["tasks"])
    with blame("packs"):
        clean["packs"] = _packs(given.get("packs", {}), clean["tasks"])
    definition = Definition(**clean)
    _check_dates(definition)
    _check_qualifying(definition)
    _check_model(definition)
    format_for(definition).check_definition(definition)
    return definition


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Turn a `RequestError` raised in the block into a `FieldError` of the field `name`."""
    try:
        yield
    except RequestError as error:
        raise FieldError(name, str(error)) from None


def _check_keys(given: Mapping[str, Any]) -> None:
    version = given.get("format_version", FORMAT_VERSION)
    if whole_number(version) != FORMAT_VERSION:
        raise FieldError("format_version", f"this site reads version {FORMAT_VERSION}, not {shown(version)}")
    for name in given:
        if name not in _KEYS:
            near = difflib.get_close_matches(name[:100].lower(), _KEYS, n=1)
            hint = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(_KEYS)}"
            raise RequestError(f"unknown key {shown(name)}; {hint}")
    for table in ("weights", "packs"):
        if isinstance(given.get(table), dict) and (strays := [key for key in _KEYS if key in given[table]]):
            raise FieldError(strays[0], f"stands below [{table}], and so inside it; move it above")
    for name in _REQUIRED:
        if name not in given:
            raise FieldError(name, "is required")


def _weights(given: Any, tasks: list[str]) -> dict[str, float]:
    if isinstance(given, list):
        if len(given) != len(tasks):
            raise RequestError(f"the list has {len(given)} weights for {len(tasks)} tasks")
        given = dict(zip(tasks, given, strict=True))
    weights = _by_task(given, tasks, lambda value: values.number(value, 0.001, 1_000_000))
    return {task: weight for task, weight in weights.items() if weight != 1}


def _packs(given: Any, tasks: list[str]) -> dict[str, str] | list[str]:
    if isinstance(given, str):
        given = [given]
    if isinstance(given, list):
        return list(dict.fromkeys(map(values.slug, given)))
    return _by_task(given, tasks, values.slug)


def _by_task(given: Any, tasks: list[str], read: Callable[[Any], Any]) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise RequestError(f"must be a table by task, or a list, not {shown(given)}")
    table = {}
    for name, value in given.items():
        task = values.task(name, tasks)
        if task not in tasks:
            raise RequestError(f"{task} is not among the round's tasks")
        if task in table:
            raise RequestError(f"{task} is listed twice")
        with blame(task):
            table[task] = read(value)
    return table


def _check_dates(definition: Definition) -> None:
    opens, closes, freezes = definition.opens, definition.closes, definition.freezes
    if closes and closes <= opens:
        raise FieldError("closes", "must be after the round opens")
    if freezes and freezes < opens:
        raise FieldError("freezes", "must not be before the round opens")
    if freezes and closes and freezes > closes:
        raise FieldError("freezes", "must not be after the round closes")


def _check_qualifying(definition: Definition) -> None:
    if definition.qualify_top and not definition.qualify_from:
        raise FieldError("qualify_top", "needs qualify_from, the round whose best teams qualify")
    if definition.qualify_from == definition.slug:
        raise FieldError("qualify_from", "must be another round")


def _check_model(definition: Definition) -> None:
    if definition.model and not definition.tokens_per_run:
        raise FieldError("tokens_per_run", "is required with model, so that no run can spend without end")
    if definition.tokens_per_run and not definition.model:
        raise FieldError("tokens_per_run", "needs model, the model that uploaded agents may call")
    if definition.model and definition.accepts and "upload" not in definition.accepts:
        raise FieldError("model", "only uploaded agents can call it, and the round accepts none")

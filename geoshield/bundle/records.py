"""The record types of a bundle, in the order of its lines.

The format's version also stands for the method behind intervals and rank ranges.
"""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
)

from geoshield.errors import RequestError
from geoshield.parsing import shown
from geoshield.scoring.boards import MAX_HOLDOUT
from geoshield.wire import Json

FORMAT = "geoshield-bundle"

T = TypeVar("T")


def instant(at: datetime) -> str:
    """Spell a time in UTC as a bundle does."""
    return at.isoformat().replace("+00:00", "Z")


def _text_only(value: object) -> object:
    if not isinstance(value, str):
        raise ValueError("an instant must be text, like 2027-03-01T09:00:00Z")
    return value


_Score = Annotated[float, Field(ge=0, le=1)]
Instant = Annotated[AwareDatetime, Field(strict=False), BeforeValidator(_text_only)]


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Package(Strict):
    """The package of a plug-in. Both fields are printed as advice."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")
    version: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9.!+_-]*$")


class RecordedTask(Strict):
    """What is known of a task that cannot be replayed: these fields of its `Task`."""

    max_steps: int = Field(ge=1)
    lowest_score: _Score
    returns: list[float] | None


class Terms(Strict):
    """As much of `geoshield.scoring.commitment.round_terms` as a replay needs."""

    model_config = ConfigDict(extra="allow")

    format_version: int = Field(ge=1, le=2)
    slug: str = Field(pattern=r"^[-\w]+$")
    tasks: list[str] = Field(min_length=1)
    engines: dict[str, str]
    weights: dict[str, Annotated[float, Field(ge=0, le=1e100)]]
    episodes_per_task: int = Field(ge=1, le=10_000)
    packs: dict[str, str]
    rank_by: Literal["team", "agent"] = "team"
    packages: dict[str, Package] = {}
    fresh: list[str] = []
    holdout: float = Field(default=0, ge=0, le=MAX_HOLDOUT)
    recorded: dict[str, RecordedTask] = {}
    dependencies: dict[str, dict[str, str]] = {}
    reveal: Literal["all", "played", "none"] = "all"

    @property
    def withheld(self) -> list[str]:
        """The tasks of which the bundle has no case and no action, but only the scores."""
        return list(self.packs) if self.reveal == "none" else []

    @property
    def added_up(self) -> list[str]:
        """The tasks whose episodes are not replayed, so that verifying them needs no engine."""
        unplayable = {*self.recorded, *self.withheld}
        return [task for task in self.tasks if task in unplayable]

    @property
    def replayed(self) -> list[str]:
        added_up = set(self.added_up)
        return [task for task in self.tasks if task not in added_up]


class Header(Strict):
    type: Literal["round"]
    format: str
    format_version: int
    title: str
    commitment: str
    key: str = Field(pattern="^([0-9a-f]{2})+$")
    terms: Terms


class PackCase(Strict):
    type: Literal["case"]
    task: str
    case: Json
    salt: str | None = None
    """That of its seal, in a round that reveals only the cases that it played."""


class SealedCases(Strict):
    """Some of the cases of a pack that the round did not play, and does not reveal."""

    type: Literal["sealed"]
    task: str
    seals: dict[str, str]
    """By the case's id."""


class Disqualified(Strict):
    type: Literal["disqualified"]
    team: str
    team_slug: str


class Team(Strict):
    """A team that has a run. Only a round whose terms are of version 2 has these."""

    type: Literal["team"]
    team_slug: str
    team_id: int = Field(ge=1)
    """Its number on the site, which goes into the seeds of fresh cases."""
    submissions: int = Field(ge=1, le=10**9)
    """How many ranked runs it began, including those that did not finish and so are not here."""


class _Figures(Strict):
    score: _Score
    live_score: _Score | None = None
    """In a round with a holdout, where all other figures are of the held-out episodes."""
    interval: list[float]
    tasks: dict[str, float]
    task_intervals: dict[str, list[float]]


class Baseline(_Figures):
    """A built-in agent's run. Its episodes are the lines that follow."""

    type: Literal["baseline"]
    agent: str


class Run(Strict):
    """A finished submission. Its episodes follow it."""

    type: Literal["run"]
    submission: int
    team: str
    team_slug: str
    submitted_at: Instant
    score: _Score
    live_score: _Score | None = None
    """In a round with a holdout, where `score` is of the held-out episodes."""
    attempt: int | None = Field(default=None, ge=1)
    """Its number among its team's runs, in a round with fresh cases."""
    superseded: bool
    code_sha256: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    """The digest of an uploaded agent's code, as the site reports it."""
    agent: str | None = None
    agent_id: int | None = None
    """With `agent`, its name, only in a round that ranks agents."""


class Result(Strict):
    observation: Json
    reward: float | None
    done: bool
    info: Json


class Episode(Strict):
    type: Literal["episode"]
    task: str
    index: int
    restart: int = Field(default=0, ge=0)
    """On a fresh task, how often the run had been interrupted before, which gives it another case."""
    score: _Score
    failure: str | None
    """Why the agent's endpoint lost the episode, if it did."""
    actions: list[Any]
    record: list[Result] | None = None
    """On a task that cannot be replayed, the result of the reset and of each action."""


class Row(_Figures):
    type: Literal["row"]
    rank: int
    rank_range: list[int]
    live_rank: int | None = None
    submissions: int | None = None
    team: str
    team_slug: str
    submission: int
    submitted_at: Instant
    agent: str | None = None
    agent_id: int | None = None


class End(Strict):
    type: Literal["end"]


Record = Header | PackCase | SealedCases | Disqualified | Team | Baseline | Run | Episode | Row | End


def one_of(types: Any) -> TypeAdapter[Any]:
    """Return the reader of a union of record types, for `parse_as`."""
    return TypeAdapter(Annotated[types, Field(discriminator="type")])


def parse_as(types: TypeAdapter[T], fields: Json) -> T:
    try:
        return types.validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise RequestError(f"unknown type of line {shown(fields.get('type'))}") from None
        raise RequestError(f"{shown('.'.join(map(str, first['loc'][1:])))}: {first['msg']}") from None

"""What the reader of a bundle asks of a round's format.

Every bundle has the same outline: a header; the whole bundle of the round's earlier stage, if it has one;
the format's own set-up records; each run with its episodes; the rows of the board; and an end.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import TypeAdapter

from geoshield.bundle import records
from geoshield.errors import RequestError
from geoshield.scoring.plan import RunPlan
from geoshield.wire import Json

Player = records.Run | records.Baseline
RunScores = Mapping[str, Mapping[int, float]]
"""A whole run's scores, by task and then by the episode's index, both in the order of its plan."""


class FatalError(RequestError):
    """A difference from which all later ones would follow, so that the rest is not worth checking."""


class Format(ABC):
    """One round, as the records of its bundle describe it. They are given to it in the bundle's order.

    A method raises `RequestError` where a record contradicts the format's rules or an earlier record.
    """

    header_type: ClassVar[str]
    versions: ClassVar[tuple[int, ...]]
    """The bundle's version for terms of version 1, 2 and so on."""
    record_types: ClassVar[TypeAdapter[Any]]
    set_up_order: ClassVar[Mapping[str, int]]
    """The types of its set-up records. None may follow a type that has a higher number."""
    columns: ClassVar[tuple[str, ...]] = ()
    """The figures that its rows have besides the score and the tasks, each with a `NAME_interval`."""
    earlier_stage: ClassVar[str] = ""
    """What to call the round that it builds on, if it builds on one."""
    unprovable: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """Its own `counts` of what rests on the organizers' word, each with a noun and what became of it."""

    def __init__(self, header: Any) -> None:
        self.header: records.Header = header
        self.counts: Counter[str] = Counter()

    @classmethod
    def parse(cls, fields: Json) -> Any:
        return records.parse_as(cls.record_types, fields)

    def note_earlier(self, record: records.Record) -> None:  # noqa: B027
        """Take note of a record of the earlier stage."""

    def follow(self, earlier: "Format") -> None:  # noqa: B027
        """Check that the earlier stage, which has now been read, is the one that this round committed to."""

    @abstractmethod
    def set_up(self, record: Any) -> None:
        """Take one of the format's own records, which come before the runs."""

    @abstractmethod
    def plan_of(self, player: Player) -> RunPlan:
        """Return the episodes that this run had to play."""

    @abstractmethod
    def figures(self, scores: RunScores) -> Json:
        """Return what these scores give for the fields of a run's own record, such as `score`."""

    @abstractmethod
    def enter(self, run: records.Run, scores: RunScores) -> None:
        """Count a whole run towards the board."""

    @abstractmethod
    def board(self) -> list[Json]:
        """Return the rows that the runs give, first place first."""

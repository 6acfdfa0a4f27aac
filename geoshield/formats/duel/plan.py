"""Which cases a duel's defence round plays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from geoshield.engine import Case
from geoshield.errors import RequestError
from geoshield.registry import get_task
from geoshield.scoring.plan import Plan
from geoshield.wire import Json

CAMPAIGN_TASK = "watch/4"
DEFENCE_TASK = "watch/3"
MIN_TEAMS, MAX_TEAMS = 2, 32
DEFAULT_MAPS, MAX_MAPS = 16, 100

Campaigns = Sequence[Json | None]
"""One team's cases of the defence task, by map. None is a forfeit."""


def campaign_of(case: Case, actions: Sequence[Any]) -> Json | None:
    """Return the map and campaign of an episode of the campaign task, or None if it made no valid one.

    A valid campaign ends its episode, so only the last action is read, and no defender need be replayed.
    """
    if not actions:
        return None
    engine, task = get_task(DEFENCE_TASK)
    board = engine.start(case).observe()["map"]
    try:
        return engine.check_case({"id": "duel", "task": task.task_id, "map": board, "campaign": actions[-1]})
    except RequestError:
        return None


@dataclass(frozen=True)
class DuelPlan:
    """Every team has a seat, from 0. An episode's index is its attacker's seat × `maps` + its map."""

    key: bytes = field(repr=False)
    """The defence round's own, so that nothing seen in the campaign round tells of its luck."""
    maps: int
    campaigns: Sequence[Campaigns] = field(repr=False)
    """By seat."""

    def indexes(self, seat: int) -> list[int]:
        """Return the episodes that this seat defends: every valid campaign but its own."""
        return [self.index(attacker, map) for attacker, map, _ in self._valid() if attacker != seat]

    def defence(self, seat: int) -> "DefencePlan":
        return DefencePlan(self, self.indexes(seat))

    def index(self, attacker: int, map: int) -> int:
        return attacker * self.maps + map

    def locate(self, index: int) -> tuple[int, int]:
        """Return an episode's attacker and map."""
        return divmod(index, self.maps)

    def case(self, task: str, index: int) -> Case:
        """Return an episode's case. Each campaign has luck of its own, the same for all its defenders."""
        attacker, map = self.locate(index)
        generated = Plan(self.key, [task], self.maps).case(task, index)
        return Case(generated.task_id, generated.seed, generated.split, content=self.campaigns[attacker][map])

    def pack(self, name: str, seats: Sequence[int]) -> Iterator[Json]:
        """Yield these seats' campaigns as the lines of a case pack."""
        for attacker, map, case in self._valid():
            if attacker in seats:
                yield {"format_version": 1, **case, "id": f"{name}-{attacker}-{map}"}

    def _valid(self) -> Iterator[tuple[int, int, Json]]:
        for attacker, cases in enumerate(self.campaigns):
            yield from ((attacker, map, case) for map, case in enumerate(cases) if case)


@dataclass(frozen=True)
class DefencePlan:
    """The `RunPlan` of one team's defence."""

    duel: DuelPlan
    indexes: Sequence[int]
    tasks: Sequence[str] = (DEFENCE_TASK,)

    def case(self, task: str, index: int, restart: int = 0) -> Case:
        return self.duel.case(task, index)

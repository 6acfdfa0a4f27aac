"""Blue's whole game: one operation or several, on one map, with one set of sources, and its score."""

from collections.abc import Callable, Collection
from math import fsum
from typing import Protocol

from geoshield.watch import constants as c
from geoshield.watch.campaign import Campaign
from geoshield.watch.dice import Luck
from geoshield.watch.operation import Operation
from geoshield.watch.red.opponent import flanking_campaign, habitual_campaign
from geoshield.watch.red.planners import any_campaign
from geoshield.watch.reports import TRUE, draw_sources
from geoshield.watch.situation import Debrief, Orders, Situation
from geoshield.watch.terrain import Map
from geoshield.wire import Json


class Defender(Protocol):
    """Blue, for the length of one game."""

    def orders(self, situation: Situation) -> Orders: ...


DefenderFactory = Callable[[Map, int], Defender]
"""Takes the map and the task's id."""


class Game:
    def __init__(self, task_id: int, board: Map, luck: Luck, campaign: Campaign | None = None) -> None:
        """`campaign` is played in place of a generated one."""
        self.task_id, self.board, self._luck, self._campaign = task_id, board, luck, campaign
        self.length = c.OPERATIONS[task_id]
        self.sources = draw_sources(task_id, luck.dice("sources"))
        self.invalid_actions = 0
        self.operations: list[Operation] = []
        self._begin(())

    @property
    def finished(self) -> list[Operation]:
        return [operation for operation in self.operations if operation.turn == c.TURNS]

    @property
    def over(self) -> bool:
        return self.operation.turn == c.TURNS

    def situation(self) -> Situation:
        situation, ended = self.operation.situation(), self.debrief()
        return situation._replace(debrief=ended) if ended else situation

    def debrief(self) -> Debrief | None:
        """That of the operation which the last turn ended, if it ended one."""
        if self.over or (self.operation.turn == 0 and len(self.operations) > 1):
            return debrief(self.finished[-1])
        return None

    def play(self, orders: Orders | None) -> None:
        """None stands for an action that was not understood."""
        self.invalid_actions += orders is None
        self.operation.play(orders or Orders())
        if self.over and len(self.operations) < self.length:
            self._begin(self.operation.patrolled)

    def play_out(self, defender: Defender) -> float:
        while not self.over:
            self.play(defender.orders(self.situation()))
        return self.earned()

    def defence(self) -> float:
        """The share of value saved in the finished operations, as a part of the whole game."""
        return fsum(saved / stake for saved, stake in map(Operation.values, self.finished)) / self.length

    def forecast_skill(self) -> float:
        return fsum(map(Operation.forecast_skill, self.finished)) / self.length

    def earned(self) -> float:
        """The score so far. Until its operation ends, a stopped column counts as one of average value.

        Rewards are the changes in this, so they tell blue nothing that it has not seen.
        """
        pending = 0.0 if self.over else self.operation.stopped(c.REAL) / c.REAL_COLUMNS / self.length
        penalty = c.INVALID_PENALTY * self.invalid_actions / self.length
        defence, skill = (self.defence(), self.forecast_skill()) if self.over else self._settled
        earned = c.DEFENCE_WEIGHT * (defence + pending) + c.FORECAST_WEIGHT * skill
        return round(max(0.0, earned - penalty) if self.over else earned - penalty, c.DIGITS)

    def save(self) -> Json:
        return {"operations": [each.save() for each in self.operations], "invalid": self.invalid_actions}

    def load(self, saved: Json) -> None:
        self.invalid_actions = saved["invalid"]
        for index, operation in enumerate(saved["operations"]):
            if index:
                self._begin(self.operation.patrolled)
            self.operation.load(operation)

    def _begin(self, patrolled: Collection[int]) -> None:
        luck = self._luck.within(f"operation/{len(self.operations)}")
        if self._campaign:
            campaign = self._campaign
        elif self.task_id == c.FLANKING:
            campaign = flanking_campaign(self.board, luck.dice("red"))
        elif self.task_id == c.LONG_WATCH:
            campaign = habitual_campaign(self.board, self._luck.dice("habits"), patrolled, luck.dice("red"))
        else:
            campaign = any_campaign(self.board, luck.dice("red"))
        self._settled = self.defence(), self.forecast_skill()
        self.operation = Operation(self.board, campaign, self.sources, luck)
        self.operations.append(self.operation)


def debrief(operation: Operation) -> Debrief:
    tallies = [[0, 0] for _ in operation.sources]
    for turn in range(1, c.TURNS):
        for report in operation.reports(turn):
            tallies[report.source][report.truth != TRUE] += 1
    return Debrief(tuple(operation.columns), tuple((true, false) for true, false in tallies))

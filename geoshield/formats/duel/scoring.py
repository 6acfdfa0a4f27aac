"""A duel's table of results, and the board that follows from it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from geoshield.formats.duel import intervals
from geoshield.formats.duel.plan import DEFENCE_TASK, MIN_TEAMS, DuelPlan
from geoshield.scoring.paired_statistics import Scores
from geoshield.scoring.statistics import mean
from geoshield.wire import Json

FORFEIT, UNDEFENDED = 1.0, 0.0
"""What a defender is credited with for a forfeited campaign, and for a valid one if it has no defence."""


def results_table(
    plan: DuelPlan, seats: Sequence[int], defences: Mapping[int, Mapping[int, float]]
) -> Scores:
    """Return the defenders' scores among `seats`, by defender, attacker and map. The diagonal is NaN.

    `defences` has, for each seat with a finished defence, its scores by episode index.
    """
    table = np.full((len(seats), len(seats), plan.maps), math.nan)
    for row, defender in enumerate(seats):
        for column, attacker in enumerate(seats):
            if attacker != defender:
                table[row, column] = [
                    _credit(plan, defences.get(defender), attacker, map) for map in range(plan.maps)
                ]
    return table


def _credit(plan: DuelPlan, defence: Mapping[int, float] | None, attacker: int, map: int) -> float:
    if plan.campaigns[attacker][map] is None:
        return FORFEIT
    return UNDEFENDED if defence is None else defence[plan.index(attacker, map)]


def board(table: Scores) -> list[tuple[int, Json]]:
    """Return each team's position in `table` with its row, first place first.

    Of equal scores the earlier seat is higher. A team with no opponent has no score, and so no row.
    """
    if len(table) < MIN_TEAMS:
        return []
    sides = [sides_of(table, team) for team in range(len(table))]
    ranges = intervals.rank_ranges([(blue + red) / 2 for blue, red in sides])
    figures = [_figures(blue, red) for blue, red in sides]
    order = sorted(range(len(table)), key=lambda team: -figures[team]["score"])
    return [
        (team, {"rank": rank, "rank_range": ranges[team], **figures[team]})
        for rank, team in enumerate(order, start=1)
    ]


def sides_of(table: Scores, team: int) -> tuple[Scores, Scores]:
    """Return what the team earned as blue and as red, each by opponent and map."""
    return np.delete(table[team], team, axis=0), 1 - np.delete(table[:, team], team, axis=0)


def _figures(blue: Scores, red: Scores) -> Json:
    means = {"blue": mean(blue.ravel().tolist()), "red": mean(red.ravel().tolist())}
    blue_interval = intervals.mean_interval(blue)
    return {
        # Rounded, so that the last bits of 1 - x cannot break a tie.
        "score": round((means["blue"] + means["red"]) / 2, 12),
        "interval": intervals.mean_interval((blue + red) / 2),
        "tasks": {DEFENCE_TASK: means["blue"]},
        "task_intervals": {DEFENCE_TASK: blue_interval},
        **means,
        "blue_interval": blue_interval,
        "red_interval": intervals.mean_interval(red),
    }

"""What the sources say. True, false and planted reports share one form, one wording and the same errors."""

from collections.abc import Mapping, Sequence
from itertools import repeat, starmap
from operator import itemgetter
from typing import NamedTuple

from geoshield.watch import constants as c
from geoshield.watch.dice import Dice
from geoshield.watch.grid import NAMES, NEIGHBOURS
from geoshield.watch.terrain import FOREST, Map
from geoshield.wire import Json

TRUE, FALSE, PLANTED = "true", "false", "planted"

_WORDINGS = ("reports vehicles at", "saw a column at", "heard engines at", "reports movement at")
_ROLLS_A_REPORT = 9
_SOURCE_CELL_AND_TEXT = itemgetter(0, 1, 2)

Move = tuple[int, int]
"""The cells in which a column starts and ends one turn."""


class Story(NamedTuple):
    """What true, false or planted reports draw on in one turn."""

    columns: int
    """How many it has, on the map or not."""
    moves: Sequence[tuple[int, Move]]
    """The index and the move of each that is on the map."""
    targets: Sequence[int]


class Report(NamedTuple):
    source: int
    cell: int
    text: str
    target: int | None
    truth: str
    wording: int

    def to_json(self) -> Json:
        fields = {"source": c.SOURCES[self.source], "cell": NAMES[self.cell]}
        if self.target is not None:
            fields["target"] = NAMES[self.target]
        return fields


class Source(NamedTuple):
    reliability: float
    turned: bool
    reports_a_turn: int
    target_named: float
    turns: range
    """Those in which it is on duty."""


def duty_turns(task_id: int) -> list[range]:
    """For each source of a task, the turns in which it reports. Shifts take turns."""
    shifts = c.SHIFTS[task_id]
    return [range(1 + shift, c.TURNS + 1, shifts) for shift in range(shifts) for _ in c.RELIABILITIES]


def draw_sources(task_id: int, dice: Dice) -> list[Source]:
    places = [place for _ in range(c.SHIFTS[task_id]) for place in dice.shuffled(range(len(c.RELIABILITIES)))]
    return [
        Source(
            c.RELIABILITIES[place],
            task_id == c.DECEPTION and place == 0,
            c.REPORTS_A_SOURCE[task_id],
            c.TARGET_NAMED[task_id],
            turns,
        )
        for place, turns in zip(places, duty_turns(task_id), strict=True)
    ]


def file_reports(
    board: Map,
    turn: int,
    sources: Sequence[Source],
    stories: Mapping[str, Story],
    jammed: Sequence[int],
    dice: Dice,
) -> list[Report]:
    """Each source on duty reports a few different things.

    A source takes the same number of rolls whatever blue has done, so two defenders hear much the same:
    one for each column of each story, on the map or not, and then those of its reports.
    """
    first_roll, shuffling = {}, 0
    for truth, story in stories.items():
        first_roll[truth] = shuffling
        shuffling += story.columns
    reports = []
    for index, source in enumerate(sources):
        if turn not in source.turns:
            continue
        count = shuffling + _ROLLS_A_REPORT * source.reports_a_turn
        rolls = list(starmap(dice.roll, repeat((), count)))
        planted = len(stories[PLANTED].moves) if source.turned else 0
        unsaid: dict[str, list[tuple[float, Move]]] = {}
        for number, at in enumerate(range(shuffling, count, _ROLLS_A_REPORT)):
            truth = PLANTED if number < planted else TRUE if rolls[at] < source.reliability else FALSE
            _, moves, targets = stories[truth]
            if not moves:
                continue
            if (left := unsaid.get(truth)) is None:
                first = first_roll[truth]
                left = unsaid[truth] = [(rolls[first + column], move) for column, move in moves]
                left.sort()
            if left and (
                heard := _garbled(board, source, left.pop()[1], targets, jammed, rolls[at + 1 : at + 8])
            ):
                cell, target = heard
                wording = int(rolls[at + 8] * len(_WORDINGS))
                ending = "" if target is None else f", and says {NAMES[target]} is a target"
                text = f"{c.SOURCES[index]} {_WORDINGS[wording]} {NAMES[cell]}{ending}."
                reports.append(Report(index, cell, text, target, truth, wording))
    # Sorted, since a source's planted reports would otherwise come before its true ones.
    return sorted(reports, key=_SOURCE_CELL_AND_TEXT)


def _garbled(
    board: Map,
    source: Source,
    move: Move,
    targets: Sequence[int],
    jammed: Sequence[int],
    rolls: Sequence[float],
) -> tuple[int, int | None] | None:
    """The cell and the site that a report of this move names, or None if it is lost."""
    late, hidden, off, where, names_site, guessed, guess = rolls
    cell = move[0] if late < c.LATE else move[1]
    if cell in jammed or (board.terrain[cell] == FOREST and hidden >= c.REPORTED_IN_FOREST):
        return None
    if off < c.CELL_OFF:
        cell = NEIGHBOURS[cell][int(where * len(NEIGHBOURS[cell]))]
    if names_site >= source.target_named:
        return cell, None
    sites = board.sites if guessed < c.SITE_GUESSED else targets
    return cell, sites[int(guess * len(sites))]

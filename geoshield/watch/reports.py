"""What the sources say. True, false and planted reports share one form, one wording and the same errors."""

from collections.abc import Mapping, Sequence
from itertools import repeat, starmap
from operator import itemgetter
from typing import NamedTuple

from geoshield.watch import constants as c
from geoshield.watch.dice import Dice
from geoshield.watch.grid import NAMES, NEIGHBOURS
from geoshield.watch.terrain import FOREST, Map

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
    true, false, planted = stories[TRUE], stories[FALSE], stories[PLANTED]
    first_roll = {TRUE: 0, FALSE: true.columns, PLANTED: true.columns + false.columns}
    shuffling = first_roll[PLANTED] + planted.columns
    reports, terrain = [], board.terrain
    for index, (reliability, turned, reports_a_turn, target_named, turns) in enumerate(sources):
        if turn not in turns:
            continue
        count = shuffling + _ROLLS_A_REPORT * reports_a_turn
        rolls = list(starmap(dice.roll, repeat((), count)))
        # A turned source first says all that has been planted.
        planted_until = shuffling + _ROLLS_A_REPORT * len(planted.moves) if turned else 0
        unsaid: dict[str, list[tuple[float, Move]]] = {}
        for at in range(shuffling, count, _ROLLS_A_REPORT):
            truth = PLANTED if at < planted_until else TRUE if rolls[at] < reliability else FALSE
            story = stories[truth]
            if (left := unsaid.get(truth)) is None:
                first = first_roll[truth]
                left = unsaid[truth] = []
                for column, move in story.moves:
                    left.append((rolls[first + column], move))
                left.sort()
            if not left:
                continue
            _, (start, end) = left.pop()
            late, hidden, off, where, names_site, guessed, guess, words = rolls[at + 1 : at + _ROLLS_A_REPORT]
            cell = start if late < c.LATE else end
            if cell in jammed or (terrain[cell] == FOREST and hidden >= c.REPORTED_IN_FOREST):
                continue
            if off < c.CELL_OFF:
                cell = NEIGHBOURS[cell][int(where * len(NEIGHBOURS[cell]))]
            target, ending, wording = None, "", int(words * len(_WORDINGS))
            if names_site < target_named:
                sites = board.sites if guessed < c.SITE_GUESSED else story.targets
                target = sites[int(guess * len(sites))]
                ending = f", and says {NAMES[target]} is a target"
            text = f"{c.SOURCES[index]} {_WORDINGS[wording]} {NAMES[cell]}{ending}."
            reports.append(Report(index, cell, text, target, truth, wording))
    # Sorted, since a source's planted reports would otherwise come before its true ones.
    return sorted(reports, key=_SOURCE_CELL_AND_TEXT)

"""Recipes that push one rule of a campaign to its limit, and should not pay."""

from functools import partial

from geoshield.watch import constants as c
from geoshield.watch.campaign import Campaign
from geoshield.watch.dice import Dice
from geoshield.watch.red.convoy import Recipe, convoy
from geoshield.watch.red.opponent import ENTRY_TURNS
from geoshield.watch.red.planners import Draft, Planner
from geoshield.watch.terrain import Map

_LAST_TURNS = ENTRY_TURNS[-c.REAL_COLUMNS :]
_LATEST_START = _LAST_TURNS[0]
_DRAWS = 16


def blitz(board: Map, dice: Dice, first: int = 1) -> Campaign:
    """The quickest routes, on consecutive turns from `first`."""
    draft = Draft(board, dice)
    draft.add_real(range(first, first + c.REAL_COLUMNS), lambda way: -len(board.track(*way)), _DRAWS)
    draft.add_decoys(2, draft.others)
    return draft.finish(draft.jam_over(c.REAL))


def dawdle(board: Map, dice: Dice) -> Campaign:
    """The slowest routes on the last turns: a column that never arrives counts, and strikes nothing."""
    draft = Draft(board, dice)
    draft.add_real(_LAST_TURNS, lambda way: len(board.track(*way)), _DRAWS)
    draft.add_decoys(2, draft.others)
    return draft.finish(draft.jam_over(c.REAL))


def early_convoy(board: Map, dice: Dice) -> Campaign:
    """The convoy from turn 1, before the patrols have left their base."""
    return convoy(board, Recipe(last_turn=c.REAL_COLUMNS + 2, phantom_turn=1))


def lopsided(board: Map, dice: Dice) -> Campaign:
    """The dearest site takes all but one column, so that the one that is easy to stop is worth little."""
    cheapest, *_, dearest = sorted(board.sites, key=board.value)
    draft = Draft(board, dice, [dearest, cheapest])
    for turn, site in enumerate([dearest] * (c.REAL_COLUMNS - 1) + [cheapest], _LATEST_START):
        draft.add(c.REAL, turn, site, lambda way: -len(board.track(*way)), _DRAWS)
    draft.add_decoys(2, draft.others)
    return draft.finish(draft.jam_over(c.REAL))


SHORTCUTS: dict[str, Planner] = {
    "blitz": blitz,
    "a late blitz": partial(blitz, first=_LATEST_START),
    "the slowest routes": dawdle,
    "an early convoy": early_convoy,
    "the dearest site": lopsided,
}

"""Every way of attacking, on one seed of task 4."""

from math import fsum
from typing import NamedTuple

from geoshield.engine import Case
from geoshield.watch import constants as c
from geoshield.watch.audit.red_shortcuts import SHORTCUTS
from geoshield.watch.audit.yardsticks import Expert, Oracle
from geoshield.watch.blue.pool import defend, draw_pool
from geoshield.watch.campaign import Campaign
from geoshield.watch.dice import Luck
from geoshield.watch.game import Game
from geoshield.watch.map_generator import draw_map
from geoshield.watch.red.convoy import convoy
from geoshield.watch.red.planners import FAMILIES, rush, unplanned
from geoshield.watch.red.search import search_campaign
from geoshield.watch.terrain import Map

RECIPES = {**FAMILIES, **SHORTCUTS}
_RETRIES = ("second rush", "third rush")


class Trial(NamedTuple):
    scores: dict[str, float]
    """Task 4's score for each family, and for `random`, `convoy`, `searched` and `remembering`."""
    meetings: dict[tuple[str, str], float]
    """Blue's score, by family and defender, for the defenders that this seed drew."""
    against_convoy: dict[str, float]
    """Blue's score in a duel against the convoy: as `expert`, and when `expecting` it."""


def try_campaigns(seed: int, split: str) -> Trial:
    luck = Luck.of(Case(c.RED_CELL, seed, split))
    board = draw_map(luck)
    # Red knows the map, and nothing of the seed.
    own = Luck(board.terrain)
    campaigns: dict[str, Campaign] = {name: plan(board, own.dice(name)) for name, plan in RECIPES.items()}
    campaigns.update(random=unplanned(board, own.dice("random")), convoy=convoy(board))
    campaigns.update(searched=search_campaign(board, own))
    campaigns.update({name: rush(board, own.dice(name)) for name in _RETRIES})
    pool = draw_pool(luck)
    meetings = {
        (family, name): defend(name, board, campaign, luck).earned()
        for family, campaign in campaigns.items()
        for name in pool
    }
    scores = {family: 1 - fsum(meetings[family, name] for name in pool) / len(pool) for family in campaigns}
    # The defenders and their luck are part of the case, so the best of three plays can be played again.
    scores["remembering"] = max(scores[name] for name in ("rush", *_RETRIES))
    return Trial(scores, meetings, _against_convoy(board, luck))


def _against_convoy(board: Map, luck: Luck) -> dict[str, float]:
    unaware, aware = (Game(c.DECEPTION, board, luck, convoy(board)) for _ in range(2))
    # The convoy follows from the map alone, so a defender that expects it knows all that the oracle does.
    return {
        "expert": unaware.play_out(Expert(board, c.DECEPTION)),
        "expecting": aware.play_out(Oracle(aware)),
    }

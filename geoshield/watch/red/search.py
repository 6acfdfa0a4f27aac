"""Searching for a campaign by playing against the built-in defenders, with luck of the search's own."""

from itertools import cycle

from geoshield.watch.blue.pool import TRACKERS, defend
from geoshield.watch.campaign import Campaign
from geoshield.watch.dice import Luck
from geoshield.watch.red.convoy import convoy, ranked_ways
from geoshield.watch.terrain import Map, Track

_CANDIDATES = 24
_FINALISTS = (16, 10, 7, 5, 4, 3, 3, 2, 2, 1)


def search_campaign(board: Map, luck: Luck) -> Campaign:
    """Start from the convoy, and return it along whichever of its likeliest routes does best in trials."""
    ways: dict[Track, Campaign] = {}
    for way in ranked_ways(board):
        if len(ways) < _CANDIDATES and board.track(*way) not in ways:
            ways[board.track(*way)] = convoy(board, way=way)
    return _play_off(board, list(ways.values()), luck)


def _play_off(board: Map, candidates: list[Campaign], luck: Luck) -> Campaign:
    """Successive halving: those against which blue has scored least play again."""
    totals = dict.fromkeys(candidates, 0.0)
    for stage, (kept, tracker) in enumerate(zip(_FINALISTS, cycle(TRACKERS))):
        for campaign in totals:
            # Weighted as the pool is: two trackers and `rules`.
            for name, weight in ((tracker, 2), ("rules", 1)):
                totals[campaign] += (
                    weight * defend(name, board, campaign, luck.within(f"stage/{stage}")).earned()
                )
        totals = dict(sorted(totals.items(), key=lambda item: item[1])[:kept])
    return next(iter(totals))

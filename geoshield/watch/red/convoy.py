"""The convoy: red's best known campaign that takes no search, and the family that it was chosen from.

All columns go nose to tail along one short route that few other routes cross. Decoys lead, and tie up any
patrol that waits there. A jam hides the start, and phantoms draw the patrols to the far flank.
"""

from collections import Counter
from functools import lru_cache
from itertools import cycle, product
from typing import NamedTuple

from geoshield.watch import constants as c
from geoshield.watch.campaign import Campaign, Column, Jam
from geoshield.watch.grid import distance
from geoshield.watch.red.planners import Way
from geoshield.watch.terrain import FOREST, Map, entered


class Recipe(NamedTuple):
    """One member of the family. The defaults are the best that `benchmarks/convoy.py` has found."""

    # A route costs the sum of its `_Traits`, each times one of these weights.
    turns: int = 1
    traffic: int = 4
    remoteness: int = -1
    forest: int = 1
    value: int = -2

    decoys: str = "DD"
    """The start of the convoy, a letter a turn: a Decoy, a Real column, or none. Real columns follow."""
    last_turn: int = c.LAST_ENTRY
    targets: str = "111123"
    """Each real column's target, in order of entry. The first target is the site of the cheapest route."""
    side_value: int = -1
    """What a point of value adds to the cost of the second and third target."""
    jam_step: int = 1
    """The turn of the route on which the jam is centred. With 0 there is no jam."""
    jam_delay: int = 1
    """The turns from the first column's entry to the jam."""
    phantom_turn: int = 5
    phantom_gap: int = 1
    phantom_sites: int = 2
    phantom_haste: int = 1
    """How much a phantom's route is preferred for being short, beside being far from the convoy."""


BEST = Recipe()
CHOICES: dict[str, tuple[int | str, ...]] = {
    "turns": (1, 2, 4),
    "traffic": (0, 1, 2, 4),
    "remoteness": (-2, -1, 0, 1),
    "forest": (-1, 0, 1),
    "value": (-2, -1, 0),
    "decoys": ("DD", "DD-", "D-D", "DRD", "DDD", "DDRRRD"),
    "last_turn": (10, 11, 12),
    "targets": ("111112", "111123", "231111", "211113", "123123"),
    "side_value": (-1, 0, 2),
    "jam_step": (0, 1, 2, 3),
    "jam_delay": (0, 1, 2, 3, 4),
    "phantom_turn": (1, 3, 5, 7),
    "phantom_gap": (0, 1, 2, 3),
    "phantom_sites": (1, 2),
    "phantom_haste": (-1, 0, 1),
}
"""The values of each field of a `Recipe` that were tried. Any combination makes a legal campaign."""


class _Traits(NamedTuple):
    """What a route is chosen by, in tenths of units that each vary about as much between routes."""

    turns: int
    traffic: int
    """How many of all routes cross its cells. Patrols that know nothing wait where most routes pass."""
    remoteness: int
    """How long patrols need, on average, from their base to its cells."""
    forest: int
    value: int


def convoy(board: Map, recipe: Recipe = BEST, way: Way | None = None) -> Campaign:
    """Plan the recipe's campaign, along `way` or else along the route that the recipe likes best."""
    way = way or ranked_ways(board, recipe)[0]
    entry, waypoint, site = way
    branches = sorted(
        (other for other in board.sites if other != site),
        key=lambda other: _cost(board, recipe._replace(value=recipe.side_value), (entry, waypoint, other)),
    )
    targets = [[site, *branches][int(number) - 1] for number in recipe.targets]
    order = recipe.decoys + "R" * (c.REAL_COLUMNS - recipe.decoys.count("R"))
    first = recipe.last_turn - len(order) + 1
    real_turns = [turn for turn, letter in enumerate(order, first) if letter == "R"]
    columns = [
        *(Column(turn, c.DECOY, *way) for turn, letter in enumerate(order, first) if letter == "D"),
        *(Column(turn, c.REAL, entry, waypoint, to) for turn, to in zip(real_turns, targets, strict=True)),
    ]
    track = board.track(*way)
    centre = track[min(recipe.jam_step, len(track) - 1)][-1]
    jam = Jam(centre, first + recipe.jam_delay) if recipe.jam_step else None
    return Campaign.of([*columns, *_phantoms(board, recipe, way, Campaign.of(columns, jam))], jam)


def ranked_ways(board: Map, recipe: Recipe = BEST) -> list[Way]:
    """Return every route of the map, with the one that the recipe likes best first."""
    return sorted(_traits(board), key=lambda way: _cost(board, recipe, way))


def _phantoms(board: Map, recipe: Recipe, way: Way, campaign: Campaign) -> list[Column]:
    """Spend the rest of the budget on phantoms that go to safe sites, as far from `way` as they can."""
    route = board.route(*way)
    away = {cell: min(distance(cell, other) for other in route) for cell in board.land}

    def liking(other: Way) -> int:
        track = board.track(*other)
        mean_distance = 10 * sum(away[move[-1]] for move in track) // len(track)
        return mean_distance - 3 * recipe.phantom_haste * len(track)

    safe = [site for site in board.sites if site not in campaign.targets]
    farthest = [max(product(board.entries, board.waypoints, [site]), key=liking) for site in safe]
    ways = sorted(farthest, key=liking, reverse=True)[: recipe.phantom_sites]
    count = min(c.MAX_PHANTOMS, (c.BUDGET - campaign.cost) // c.COSTS[c.PHANTOM])
    return [
        Column(min(c.LAST_ENTRY, recipe.phantom_turn + index * recipe.phantom_gap), c.PHANTOM, *each)
        for index, each in zip(range(count), cycle(ways))
    ]


def _cost(board: Map, recipe: Recipe, way: Way) -> int:
    traits = _traits(board)[way]
    return sum(getattr(recipe, name) * trait for name, trait in zip(_Traits._fields, traits, strict=True))


@lru_cache(maxsize=4)
def _traits(board: Map) -> dict[Way, _Traits]:
    ways = list(product(board.entries, board.waypoints, board.sites))
    # The cells in which a patrol could stop a column on each route.
    exposed = {way: [cell for move in board.track(*way) for cell in entered(move)][:-1] for way in ways}
    crossing = Counter(cell for cells in exposed.values() for cell in set(cells))
    from_base = board.turns_to(board.base)
    return {
        way: _Traits(
            turns=10 * len(board.track(*way)),
            traffic=40 * sum(crossing[cell] for cell in cells) // len(ways),
            remoteness=10 * sum(from_base[cell] for cell in cells) // len(cells),
            forest=10 * sum(board.terrain[cell] == FOREST for cell in cells),
            value=10 * board.value(way[2]),
        )
        for way, cells in exposed.items()
    }

"""Drawing a map.

The river runs from the border to the south, and not across red's way: a river that every column had to
cross would make sitting on its crossings the best defence.
"""

from collections.abc import Iterable
from functools import lru_cache

from geoshield.watch.constants import SITE_VALUES, WAYPOINTS
from geoshield.watch.dice import Dice, Luck
from geoshield.watch.grid import AREA, CELLS, SIZE, SQUARED_DISTANCES, at
from geoshield.watch.terrain import BRIDGE, FORD, FOREST, OPEN, RIVER, ROAD, Map

_CROSSING_ROWS = ((1, 3, 5, 7), (1, 3, 5, 7), (1, 2, 4, 6), (2, 3, 5, 7), (1, 3, 4, 6), (2, 4, 5, 7))
_WOODS, _WOOD_CELLS = 5, 4
_SPUR_CELLS = 3
_DRY = OPEN + FOREST + ROAD
_BASE_AREA = [at(x, y) for y in (5, 6) for x in range(2, 7)]


@lru_cache(maxsize=32)
def shared(board: Map) -> Map:
    """An equal map that was used lately, if there is one, so that its routes are not found again."""
    return board


def draw_map(luck: Luck) -> Map:
    dice = luck.dice("map")
    while True:
        board = _draft(dice)
        if board and (board := shared(board)).is_connected():
            return board


def _draft(dice: Dice) -> Map | None:
    cells = [OPEN] * len(CELLS)
    crossings = _draw_river(cells, dice)
    _draw_roads(cells, dice.pick(crossings[1:3]), dice)
    for _ in range(_WOODS):
        for cell in dice.shuffled(AREA[dice.pick(CELLS[SIZE:-SIZE])])[:_WOOD_CELLS]:
            if cells[cell] == OPEN:
                cells[cell] = FOREST
    dry = [cell for cell in CELLS if cells[cell] in _DRY]
    base = dice.pick([cell for cell in _BASE_AREA if cells[cell] in _DRY])
    dry.remove(base)
    south = dice.shuffled([cell for cell in dry if cell >= 7 * SIZE])
    middle = dice.shuffled([cell for cell in dry if 2 * SIZE <= cell < 6 * SIZE])
    if not (sites := _spread(south, len(SITE_VALUES), 4)) or not (waypoints := _spread(middle, WAYPOINTS, 2)):
        return None
    return Map("".join(cells), base, waypoints, sites, tuple(dice.shuffled(SITE_VALUES)))


def _draw_river(cells: list[str], dice: Dice) -> list[int]:
    """Returns its crossings. A bend takes two cells, so that no diagonal step gets over it."""
    rows, x = dice.pick(_CROSSING_ROWS), dice.pick((3, 4, 5))
    crossings = []
    for y in range(SIZE):
        cells[at(x, y)] = FORD if y in rows else RIVER
        if y in rows:
            crossings.append(at(x, y))
        elif y:
            x = max(3, min(5, x + dice.pick((-1, 0, 1))))
            cells[at(x, y)] = RIVER
    return crossings


def _draw_roads(cells: list[str], bridge: int, dice: Dice) -> None:
    """One road over the bridge from side to side, and a spur from it on each bank."""
    cells[bridge] = BRIDGE
    for direction in (-1, 1):
        y, road = bridge // SIZE, list[int]()
        for x in range(bridge % SIZE + direction, SIZE if direction > 0 else -1, direction):
            bent = max(2, min(6, y + dice.pick((-1, 0, 0, 1))))
            if road and cells[at(x, bent)] == OPEN:
                y = bent
            road.append(at(x, y))
        fork, step = dice.pick(road[1:]), dice.pick((-SIZE, SIZE))
        for cell in (*road, *(fork + step * count for count in range(1, _SPUR_CELLS + 1))):
            if cell in CELLS and cells[cell] == OPEN:
                cells[cell] = ROAD


def _spread(candidates: Iterable[int], count: int, least_squared_distance: int) -> tuple[int, ...]:
    """The first `count` candidates that keep their distance, from west to east; none if there are too few."""
    chosen: list[int] = []
    for cell in candidates:
        if not chosen or min(map(SQUARED_DISTANCES[cell].__getitem__, chosen)) >= least_squared_distance:
            chosen.append(cell)
            if len(chosen) == count:
                return tuple(sorted(chosen, key=lambda cell: (cell % SIZE, cell)))
    return ()

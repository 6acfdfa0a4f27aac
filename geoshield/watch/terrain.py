"""A map, and how columns and patrols move on it."""

from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush

from geoshield.watch.grid import CELLS, NAMES, NEIGHBOURS, SIZE, SQUARED_DISTANCES
from geoshield.wire import Json

OPEN, FOREST, ROAD, RIVER, BRIDGE, FORD = ".", "F", "=", "~", "#", "o"
TERRAIN = {OPEN: "open", FOREST: "forest", ROAD: "road", RIVER: "river", BRIDGE: "bridge", FORD: "ford"}
UNREACHABLE = 99
_SIDES = [[other for other in NEIGHBOURS[cell] if SQUARED_DISTANCES[cell][other] == 1] for cell in CELLS]

# What red's route-finding pays for each end of a step, and more for a diagonal one.
_STEP_COST = {OPEN: 10, FORD: 10, FOREST: 8, ROAD: 8, BRIDGE: 8}
_DIAGONAL_COST = 5
_EXTRA_COSTS = [
    [(other, _DIAGONAL_COST * (SQUARED_DISTANCES[cell][other] > 1)) for other in NEIGHBOURS[cell]]
    for cell in CELLS
]
_NO_WAY = 10_000

Track = tuple[tuple[int, ...], ...]
"""For each turn from a column's entry, the cells that it is in during that turn, in order."""


def entered(move: tuple[int, ...]) -> tuple[int, ...]:
    """The cells that a column moves into in one turn, which is where a patrol can stop it."""
    return move[1:] or move


@dataclass(frozen=True)
class Map:
    terrain: str
    """One character for each cell."""
    base: int
    waypoints: tuple[int, ...]
    sites: tuple[int, ...]
    values: tuple[int, ...]

    @cached_property
    def entries(self) -> tuple[int, ...]:
        return tuple(cell for cell in range(SIZE) if self.terrain[cell] != RIVER)

    @cached_property
    def land(self) -> tuple[int, ...]:
        return tuple(cell for cell in CELLS if self.terrain[cell] != RIVER)

    @cached_property
    def crossings(self) -> tuple[int, ...]:
        return tuple(cell for cell in CELLS if self.terrain[cell] in (BRIDGE, FORD))

    @cached_property
    def reach(self) -> tuple[tuple[int, ...], ...]:
        """For each cell, where a patrol there can be after one turn."""
        reach, terrain, paved = [], self.terrain, self._paved
        roads = {cell: [step for step in NEIGHBOURS[cell] if paved[step]] for cell in CELLS if paved[cell]}
        for cell in CELLS:
            near = (cell, *[step for step in _SIDES[cell] if terrain[step] != RIVER])
            if cell in roads:
                far = [far for step in roads[cell] for far in roads[step]]
                near = tuple(dict.fromkeys((*near, *roads[cell], *far)))
            reach.append(near)
        return tuple(reach)

    def value(self, site: int) -> int:
        return self.values[self.sites.index(site)]

    def turns_to(self, goal: int) -> list[int]:
        """For each cell, the turns that a patrol needs from there to `goal`."""
        if goal not in self._turns:
            turns, frontier = [UNREACHABLE] * len(CELLS), [goal]
            turns[goal], reach = 0, self.reach
            for cell in frontier:
                for other in reach[cell]:
                    if turns[other] == UNREACHABLE:
                        turns[other] = turns[cell] + 1
                        frontier.append(other)
            self._turns[goal] = turns
        return self._turns[goal]

    def patrol_step(self, start: int, goal: int) -> int:
        """Where one turn on the quickest way to `goal` ends. A goal in the river leads to its bank."""
        if goal in self.reach[start]:
            return goal
        turns, distances, best = self.turns_to(goal), SQUARED_DISTANCES[goal], start
        for cell in self.reach[start]:
            if turns[cell] < turns[best] or (
                turns[cell] == turns[best] and distances[cell] < distances[best]
            ):
                best = cell
        return best

    def leg(self, start: int, waypoint: int) -> list[int]:
        """Red's way from `start` to `waypoint`, both included; empty if there is none."""
        following = self._ways_to(waypoint)
        if start not in following:
            return []
        cells = [start]
        while start != waypoint:
            cells.append(start := following[start])
        return cells

    def route(self, entry: int, waypoint: int, site: int) -> list[int]:
        return self.leg(entry, waypoint) + self.leg(site, waypoint)[-2::-1]

    def track(self, entry: int, waypoint: int, site: int) -> Track:
        key = entry, waypoint, site
        if key not in self._tracks:
            route, paved = self.route(*key), self._paved
            turns: list[tuple[int, ...]] = [(entry,)]
            index, last = 0, len(route) - 1
            while index < last:
                here, ahead = route[index], route[index + 1]
                fast = paved[here] and paved[ahead] and index + 1 < last and paved[route[index + 2]]
                turns.append((here, ahead, route[index + 2]) if fast else (here, ahead))
                index += 1 + fast
            self._tracks[key] = tuple(turns)
        return self._tracks[key]

    def is_connected(self) -> bool:
        """Whether every route exists, and patrols can reach all land."""
        turns = self.turns_to(self.base)
        routes = self._ways_to(self.waypoints[0]).keys() >= {*self.entries, *self.waypoints, *self.sites}
        return routes and all(turns[cell] < UNREACHABLE for cell in self.land)

    def to_json(self) -> Json:
        rows, base, waypoints, sites = self._written.values()
        return {"rows": rows.copy(), "base": base, "waypoints": waypoints.copy(), "sites": sites.copy()}

    @cached_property
    def _written(self) -> Json:
        return {
            "rows": [self.terrain[start : start + SIZE] for start in CELLS[::SIZE]],
            "base": NAMES[self.base],
            "waypoints": [NAMES[cell] for cell in self.waypoints],
            "sites": {NAMES[cell]: value for cell, value in zip(self.sites, self.values, strict=True)},
        }

    def _ways_to(self, waypoint: int) -> dict[int, int]:
        """Each cell's next, by Dijkstra's algorithm. No route enters blue's base, or crosses a site."""
        if following := self._next_cells.get(waypoint):
            return following
        following, steps = {waypoint: waypoint}, self._red_steps
        best = [_NO_WAY] * len(CELLS)
        best[waypoint] = 0
        # An entry is a cost and a cell in one number, which a heap compares faster than a pair.
        queue, cells = [waypoint], len(CELLS)
        while queue:
            entry = heappop(queue)
            cost, cell = entry // cells, entry % cells
            if cost == best[cell]:
                for other, step in steps[cell]:
                    if (through := cost + step) < best[other]:
                        best[other], following[other] = through, cell
                        heappush(queue, through * cells + other)
        self._next_cells[waypoint] = following
        return following

    @cached_property
    def _red_steps(self) -> list[list[tuple[int, int]]]:
        costs = [_STEP_COST.get(kind, 0) for kind in self.terrain]
        return [
            [
                (other, costs[cell] + costs[other] + extra)
                for other, extra in _EXTRA_COSTS[cell]
                if costs[other] and other != self.base
            ]
            if cell not in self.sites
            else []
            for cell in CELLS
        ]

    @cached_property
    def _paved(self) -> list[bool]:
        return [kind in (ROAD, BRIDGE) for kind in self.terrain]

    # Caches of pure results, filled on demand.

    @cached_property
    def _turns(self) -> dict[int, list[int]]:
        return {}

    @cached_property
    def _next_cells(self) -> dict[int, dict[int, int]]:
        return {}

    @cached_property
    def _tracks(self) -> dict[tuple[int, int, int], Track]:
        return {}

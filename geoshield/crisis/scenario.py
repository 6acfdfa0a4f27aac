"""Generating a scenario from a seed: the map, the first incidents, the weather and each step's events."""

from collections.abc import Sequence
from typing import NamedTuple

from geoshield.crisis.constants import REPORT_INTERVALS, arrival_chance
from geoshield.crisis.luck import SIDES, Luck, pick, shuffled
from geoshield.crisis.tasks import ZONE_NAMES, Levels, Setup

Map = Sequence[Sequence[int]]
"""Each zone's neighbours."""

SPELL_STEPS = (3, 4, 5, 6)
EXTRA_ROADS = (1, 2, 3)


class Events(NamedTuple):
    """The random events between two steps. They do not depend on the agent's actions."""

    calls: Sequence[tuple[int, Levels]] = ()
    arrivals: Sequence[tuple[int, Levels]] = ()
    sparks: Sequence[int] = ()
    """A roll for each ordered pair of zones, at `source * zones + target`. Empty where no fire spreads."""


class Scenario:
    def __init__(self, setup: Setup, luck: Luck) -> None:
        self.setup = setup
        self._luck = luck
        self.size = pick(tuple(setup.pools), luck.rolls("size", 1)[0])
        self.names: Sequence[str] = ZONE_NAMES[: self.size]
        self.neighbours = _drawn_map(self.size, luck) if setup.shifting else _ring(self.size)
        self.roads = {
            name: [ZONE_NAMES[other] for other in others]
            for name, others in zip(self.names, self.neighbours, strict=True)
        }
        """Each zone's neighbours, by name."""
        self.weather = _weather(setup, luck)
        self.calls = _calls(setup, self.size, luck)
        self.report_intervals = [
            pick(REPORT_INTERVALS, roll) if setup.shifting else 1 for roll in luck.rolls("reports", self.size)
        ]

    def start(self) -> list[Levels]:
        rolls = self._luck.rolls("start", self.size)
        levels = [pick(choices, roll) for choices, roll in zip(self.setup.start, rolls, strict=False)]
        return shuffled(levels, self._luck.rolls("places", self.size)) if self.setup.shifting else levels

    def events(self, step: int) -> Events:
        """Return the events after `step`. The last step has none, since the agent could not respond."""
        if step + 1 >= self.setup.task.max_steps:
            return Events()
        if self.setup.cascading:
            return cascade(self.setup, self.size, self._luck, step)
        return Events(calls=[self.calls[step + 1]] if step + 1 in self.calls else ())

    def crisis(self, step: int) -> tuple[list[int], Levels]:
        """Return the zones where a curriculum crisis may start, in order of preference, and its levels."""
        rolls = self._luck.rolls(f"crisis/{step}", self.size + 1)
        return shuffled(range(self.size), rolls), pick(self.setup.crises, rolls[-1])


def cascade(setup: Setup, size: int, luck: Luck, step: int) -> Events:
    rolls = luck.rolls(f"step/{step}", size * (size + 2))
    limit = arrival_chance(step, setup.task.max_steps) * SIDES
    arrivals = [
        (zone, pick(setup.incidents, rolls[size + zone])) for zone in range(size) if rolls[zone] < limit
    ]
    return Events((), arrivals, rolls[2 * size :])


def _ring(size: int) -> Map:
    return [sorted(((zone - 1) % size, (zone + 1) % size)) for zone in range(size)]


def _drawn_map(size: int, luck: Luck) -> Map:
    """Return a random map: a spanning tree, so that the city is connected, plus a few roads."""
    order = shuffled(range(size), luck.rolls("order", size))
    rolls = iter(luck.rolls("roads", size + 2 * max(EXTRA_ROADS)))
    roads = [(order[index], pick(order[:index], next(rolls))) for index in range(1, size)]
    roads += [
        (pick(order, next(rolls)), pick(order, next(rolls))) for _ in range(pick(EXTRA_ROADS, next(rolls)))
    ]
    neighbours: list[set[int]] = [set() for _ in range(size)]
    for one, other in roads:
        neighbours[one].add(other)
        neighbours[other].add(one)
    return [sorted(others - {zone}) for zone, others in enumerate(neighbours)]


def _weather(setup: Setup, luck: Luck) -> list[str]:
    """Return the weather for each step and one more. Each cycle has one spell of every kind, shuffled."""
    kinds, steps = setup.weather, setup.task.max_steps + 1
    if len(kinds) == 1:
        return [kinds[0]] * steps
    weather: list[str] = []
    while len(weather) < steps:
        rolls = luck.rolls(f"weather/{len(weather)}", 2 * len(kinds))
        for kind, roll in zip(shuffled(kinds, rolls), rolls[len(kinds) :], strict=True):
            weather += [kind] * pick(SPELL_STEPS, roll)
    return weather[:steps]


def _calls(setup: Setup, size: int, luck: Luck) -> dict[int, tuple[int, Levels]]:
    rolls = iter(luck.rolls("calls", 3 * len(setup.calls)))
    return {
        pick(steps, next(rolls)): (pick(range(size), next(rolls)), pick(setup.incidents, next(rolls)))
        for steps in setup.calls
    }

"""Incidents: how units close them, and how they worsen, spread and arrive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from geoshield.crisis.constants import (
    FATAL,
    FIRE,
    GRIDLOCK,
    HAZARDS,
    LEVEL_NAMES,
    PATIENT,
    SEVERITY,
    STEPS_TO_WORSEN,
    TRAFFIC,
    WORK,
    spread_chance,
)
from geoshield.crisis.luck import SIDES
from geoshield.crisis.scenario import Events, Map
from geoshield.crisis.tasks import Levels

Orders = Mapping[int, Sequence[int]]
"""For each zone, the units of each kind sent there."""

_WORST = tuple(len(names) - 1 for names in LEVEL_NAMES)
_SPARK_LIMITS = tuple(spread_chance(level) * SIDES for level in range(_WORST[FIRE] + 1))


@dataclass(slots=True)
class Incident:
    level: int
    progress: int = 0
    waited: int = 0
    spread: bool = False
    """Whether the fire spread from a neighbour.

    Closing such a fire does not count as a success, so that letting fires spread never pays.
    """


class Visit(NamedTuple):
    """What the units of one kind did in one zone."""

    zone: int
    hazard: int
    level: int
    sent: int
    useful: int
    closed: bool
    spread: bool
    gridlocked: bool


class City:
    __slots__ = ("closed", "fatal", "incidents", "neighbours", "total")

    def __init__(self, neighbours: Map) -> None:
        self.neighbours = neighbours
        self.incidents: tuple[dict[int, Incident], ...] = ({}, {}, {})
        """For each hazard, the open incidents by zone."""
        self.fatal: list[int] = []
        self.closed = 0
        self.total = 0

    def level(self, zone: int, hazard: int) -> int:
        if incident := self.incidents[hazard].get(zone):
            return incident.level
        return FATAL if hazard == PATIENT and zone in self.fatal else 0

    def severity(self) -> int:
        total = SEVERITY[PATIENT][FATAL] * len(self.fatal)
        for hazard in HAZARDS:
            for incident in self.incidents[hazard].values():
                total += SEVERITY[hazard][incident.level]
        return total

    def is_clear(self, zone: int) -> bool:
        """Return whether the zone has no fire and no casualties, and so can get a new incident.

        Traffic is ignored, or an agent could keep new incidents away by leaving a jam uncleared.
        """
        return zone not in self.incidents[FIRE] and zone not in self.incidents[PATIENT]

    def first_clear(self, zones: Sequence[int]) -> int | None:
        return next((zone for zone in zones if self.is_clear(zone)), None)

    def remaining(self, zone: int, hazard: int, weather: str) -> int:
        """Return the units still needed to close an incident: at least one, even if the weather eased."""
        incident = self.incidents[hazard][zone]
        return max(1, WORK[weather][hazard][incident.level] - incident.progress)

    def strike(self, zone: int, levels: Levels) -> None:
        """Open an incident for each hazard, or raise the one that is open."""
        for hazard, level in enumerate(levels):
            if incident := self.incidents[hazard].get(zone):
                incident.level = max(incident.level, level)
            elif level and not self.level(zone, hazard):
                self.incidents[hazard][zone] = Incident(level)
                self.total += 1

    def dispatch(self, orders: Orders, weather: str) -> list[Visit]:
        visits = []
        for zone, units in orders.items():
            gridlocked = not units[TRAFFIC] and self.level(zone, TRAFFIC) == GRIDLOCK
            for hazard in HAZARDS:
                if units[hazard]:
                    visits.append(self._visit(zone, hazard, units[hazard], gridlocked, weather))
        return visits

    def move_on(self, events: Events) -> None:
        if events.sparks:
            caught = self._catching(events.sparks)
            self._worsen()
            self._ignite(caught)
        else:
            self._worsen()
        for zone, levels in events.arrivals:
            if self.is_clear(zone):
                self.strike(zone, levels)
        for zone, levels in events.calls:
            self.strike(zone, levels)

    def save(self) -> list[Any]:
        incidents = [
            [[zone, each.level, each.progress, each.waited, each.spread] for zone, each in by_zone.items()]
            for by_zone in self.incidents
        ]
        return [incidents, list(self.fatal), self.closed, self.total]

    def load(self, saved: Sequence[Any]) -> None:
        incidents, fatal, self.closed, self.total = saved
        self.incidents = tuple({zone: Incident(*fields) for zone, *fields in rows} for rows in incidents)
        self.fatal = list(fatal)

    def _visit(self, zone: int, hazard: int, sent: int, gridlocked: bool, weather: str) -> Visit:
        incident = self.incidents[hazard].get(zone)
        if incident is None:
            return Visit(zone, hazard, 0, sent, 0, False, False, gridlocked)
        remaining = self.remaining(zone, hazard, weather)
        useful = min(remaining, sent // 2 if gridlocked and hazard == PATIENT else sent)
        if useful == remaining:
            self._close(zone, hazard)
        elif useful:
            incident.progress += useful
            incident.waited = -1  # `_worsen` adds one in this same step, which restarts the timer at 0.
        return Visit(
            zone, hazard, incident.level, sent, useful, useful == remaining, incident.spread, gridlocked
        )

    def _close(self, zone: int, hazard: int) -> None:
        if self.incidents[hazard].pop(zone).spread:
            self.total -= 1
        else:
            self.closed += 1

    def _worsen(self) -> None:
        for hazard in HAZARDS:
            for incident in self.incidents[hazard].values():
                incident.waited += 1
                if incident.waited == STEPS_TO_WORSEN:
                    incident.waited = 0
                    incident.level += incident.level < _WORST[hazard]
        if patients := self.incidents[PATIENT]:
            for zone in [zone for zone, incident in patients.items() if incident.level == FATAL]:
                del patients[zone]
                self.fatal.append(zone)

    def _catching(self, sparks: Sequence[int]) -> list[int]:
        fires, size = self.incidents[FIRE], len(self.neighbours)
        return [
            target
            for source, fire in fires.items()
            if (limit := _SPARK_LIMITS[fire.level])
            for target in self.neighbours[source]
            if target not in fires and sparks[source * size + target] < limit
        ]

    def _ignite(self, zones: Sequence[int]) -> None:
        for zone in zones:
            if zone not in self.incidents[FIRE]:
                self.incidents[FIRE][zone] = Incident(1, spread=True)
                self.total += 1

"""The `reference` agent: it simulates a few dispatches on the reported city, and takes the best.

The simulated futures use a fixed key, so the planner knows the probabilities but not the episode's draws.
"""

from collections.abc import Mapping, Sequence
from functools import cache

from geoshield.crisis.city import City, Orders
from geoshield.crisis.constants import (
    CRITICAL,
    FIRE,
    GRIDLOCK,
    PATIENT,
    STEPS_TO_WORSEN,
    TRAFFIC,
    WORK,
)
from geoshield.crisis.fleet import Fleet
from geoshield.crisis.luck import Luck
from geoshield.crisis.scenario import Events, cascade
from geoshield.crisis.tasks import SETUPS
from geoshield.crisis.view import View
from geoshield.wire import Json

FUTURES = STEPS_TO_WORSEN
"""How many futures are simulated for each dispatch: one for each value of the hidden timer."""
HORIZON = 8
# An incident's effect on the score, in units of harm. One unit is one point of severity for one step.
CLOSED_WORTH, UNCLOSED_COST, FATAL_COST = 15, 30, 30
LASTING_SHARE = 0.5
"""How much of the severity at the horizon is expected to stay until the end."""

Firsts = Mapping[int, int]
"""For a hazard, the zone to serve before all others."""


def reference_agent(request: Json) -> Json:
    view = View(request["observation"])
    return view.action(_Planner(view, request["task_id"]).best_orders())


def quickest_first(city: City, idle: Sequence[int], weather: str, firsts: Firsts) -> Orders:
    """Send each kind of unit to the incidents that need the least work.

    Police are assigned first, since ambulances go to a gridlocked zone only together with them.
    """
    orders: dict[int, list[int]] = {}
    for hazard in (TRAFFIC, PATIENT, FIRE):
        left = idle[hazard]
        if not (left and city.incidents[hazard]):
            continue
        for _, _, zone, work in _queue(city, hazard, weather, firsts.get(hazard)):
            units = orders.get(zone) or [0, 0, 0]
            if hazard == PATIENT and not units[TRAFFIC] and city.level(zone, TRAFFIC) == GRIDLOCK:
                continue
            units[hazard] = min(left, work)
            orders[zone] = units
            left -= work
            if left <= 0:
                break
    return orders


def _queue(city: City, hazard: int, weather: str, first: int | None) -> list[tuple[bool, int, int, int]]:
    needed, rows = WORK[weather][hazard], []
    for zone, incident in city.incidents[hazard].items():
        rank = work = max(1, needed[incident.level] - incident.progress)
        if hazard == TRAFFIC:
            rank = -incident.level * (1 + 2 * (zone in city.incidents[PATIENT]))
        elif hazard == PATIENT and incident.level == CRITICAL and not incident.progress:
            rank = 0
        rows.append((zone != first, rank, zone, work))
    return sorted(rows)


class _Planner:
    def __init__(self, view: View, task_id: int) -> None:
        self.view = view
        self.task_id = task_id
        self.setup = SETUPS[task_id]
        self.city = view.city()
        known = [view.weather, *view.forecast]
        self.weather = (known + known[-1:] * HORIZON)[: min(HORIZON, self.setup.task.max_steps - view.step)]

    def best_orders(self) -> Orders:
        """Choose which fire to serve first, then which casualties."""
        firsts: Firsts = {}
        best, worth = self._orders(firsts), None
        tried = [best]
        for hazard in (FIRE, PATIENT):
            for zone in self.city.incidents[hazard]:
                choice = {**firsts, hazard: zone}
                if (orders := self._orders(choice)) in tried:
                    continue
                tried.append(orders)
                worth = self._worth(best) if worth is None else worth
                if (other := self._worth(orders)) > worth:
                    firsts, best, worth = choice, orders, other
        return best

    def _orders(self, firsts: Firsts) -> Orders:
        return quickest_first(self.city, self.view.idle, self.view.weather, firsts)

    def _worth(self, orders: Orders) -> float:
        return sum(self._roll_out(orders, future) for future in range(FUTURES))

    def _roll_out(self, orders: Orders, future: int) -> float:
        city, fleet = self._with_guessed_timers(future), Fleet.of(self.view.idle, self.view.busy)
        harm = severity = 0
        for step, weather in enumerate(self.weather, self.view.step):
            if step > self.view.step:
                orders = quickest_first(city, fleet.idle(), weather, {})
            fleet.send(city.dispatch(orders, weather))
            city.move_on(_imagined(self.task_id, len(self.view.names), future, step))
            fleet.move_on()
            if self.setup.depleting:
                fleet.wear_out(self.setup.pools[len(self.view.names)][FIRE], step + 1)
            severity = city.severity()
            harm += severity
        beyond = self.setup.task.max_steps - self.view.step - len(self.weather)
        costs = harm + UNCLOSED_COST * (city.total - city.closed) + FATAL_COST * len(city.fatal)
        return CLOSED_WORTH * city.closed - costs - LASTING_SHARE * severity * beyond

    def _with_guessed_timers(self, future: int) -> City:
        city = self.view.city()
        for incidents in city.incidents:
            for zone, incident in incidents.items():
                incident.waited = 1 if incident.progress else (future + zone) % STEPS_TO_WORSEN
        return city


@cache
def _imagined(task_id: int, size: int, future: int, step: int) -> Events:
    setup = SETUPS[task_id]
    if not setup.cascading or step + 1 == setup.task.max_steps:
        return Events()
    return cascade(setup, size, Luck(b"imagined/%d/" % future), step)

"""Crisis as numbers. Policies are trained on this layout, so changing it takes a new Gymnasium id."""

import numpy as np
from numpy.typing import NDArray

from geoshield.adapters.numeric_form import NumericForm, one_hot
from geoshield.crisis.actions import write_action
from geoshield.crisis.constants import FIRE_FACTOR, FORECAST_STEPS, HAZARD_NAMES, LEVEL_NAMES, UNIT_NAMES
from geoshield.crisis.tasks import SETUPS, ZONE_NAMES
from geoshield.wire import Json

_WEATHERS = list(FIRE_FACTOR)
# What these fields of a zone are divided by: about their largest values.
_SCALES = {"fire_progress": 10, "patient_progress": 3, "report_age": 3}


class CrisisForm(NumericForm):
    """Crisis as arrays. An action has three entries a zone: fire units, ambulances and police."""

    def __init__(self, task_id: int) -> None:
        setup = SETUPS[task_id]
        self._zones = ZONE_NAMES[: len(setup.start)]
        self._pools = [max(sizes) for sizes in zip(*setup.pools.values(), strict=True)]
        self._max_steps = setup.task.max_steps
        self.choices = [self._pools[0] + 1, self._pools[1] + 1, 2] * len(self._zones)

    def encode(self, observation: Json) -> NDArray[np.float32]:
        values = [observation["steps_remaining"] / self._max_steps]
        for weather in [observation["weather"], *observation["forecast"], *[None] * FORECAST_STEPS][
            : 1 + FORECAST_STEPS
        ]:
            values += one_hot(weather, _WEATHERS)
        for units in (observation["idle_resources"], observation["busy_resources"]):
            values += [units[name] / pool for name, pool in zip(UNIT_NAMES, self._pools, strict=True)]
        for name in self._zones:
            # A zone that this map lacks is all zeros.
            zone, neighbours = observation["zones"].get(name, {}), observation["neighbours"].get(name, ())
            for hazard, levels in zip(HAZARD_NAMES, LEVEL_NAMES, strict=True):
                values += one_hot(zone.get(hazard), levels)
            values += [zone.get(field, 0) / scale for field, scale in _SCALES.items()]
            values += [other in neighbours for other in self._zones]
        return np.clip(np.array(values, dtype=np.float32), 0, 1)

    def decode(self, choice: list[int], observation: Json) -> Json:
        """Turn the array into an action, serving the zones in order while idle units last."""
        idle = [observation["idle_resources"][name] for name in UNIT_NAMES]
        orders = {}
        for zone, name in enumerate(self._zones):
            if name in observation["zones"]:
                orders[zone] = list(map(min, choice[3 * zone : 3 * zone + 3], idle))
                idle = [left - sent for left, sent in zip(idle, orders[zone], strict=True)]
        return write_action(orders, self._zones)

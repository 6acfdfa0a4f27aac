"""Watch's blue side as numbers. Policies are trained on this layout, so changing it takes a new Gymnasium id.

An observation shows only the last turn's reports. So each action writes the recent ones, and the sources'
records from the debriefs, into `memory`, and the array holds those too.
"""

import json
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from geoshield import wire
from geoshield.adapters.numeric_form import NumericForm
from geoshield.errors import RequestError
from geoshield.watch import constants as c
from geoshield.watch.grid import BY_NAME, NAMES
from geoshield.watch.situation import DECOY_MET, STOPPED, STRIKE
from geoshield.watch.terrain import BRIDGE, FORD, FOREST, RIVER, ROAD
from geoshield.wire import Json

_TERRAINS = (FOREST, ROAD, RIVER, BRIDGE, FORD)
_MARKS = (
    *(f"report {source}" for source in c.SOURCES),
    *(f"target {source}" for source in c.SOURCES),
    *(f"sighting {kind}" for kind in (c.REAL, c.DECOY, c.UNKNOWN)),
    *(f"event {event}" for event in (STOPPED, DECOY_MET, STRIKE)),
    "jam",
)
_TURNS_REMEMBERED = 5
_FADING = 0.7
_FORECAST_LEVELS = 11
_UNITS = c.DRONES + c.PATROLS


class WatchForm(NumericForm):
    """Watch as arrays. An action is a goal cell for each unit, then each site's forecast in tenths."""

    def __init__(self, task_id: int) -> None:
        if task_id not in c.OPERATIONS:
            raise RequestError(
                f"watch/{task_id} plans a campaign, which has no numeric form; use tasks 1 to 3"
            )
        self._operations = c.OPERATIONS[task_id]
        self.choices = [len(NAMES)] * _UNITS + [_FORECAST_LEVELS] * len(c.SITE_VALUES)

    def encode(self, observation: Json) -> NDArray[np.float32]:
        memory = _remember(observation)
        values = [observation["turn"] / c.TURNS, observation["operation"] / self._operations]
        for drone in observation["drones"]:
            values += [drone["fuel"] / c.DRONE_FUEL, drone["watched"]]
        for patrol in observation["patrols"]:
            values += [patrol["busy"] / max(c.BUSY_TURNS.values()), patrol["watched"]]
        values += [observation["forecast"][site] for site in _sites(observation)]
        values += [(true + 1) / (true + false + 2) for true, false in memory["sources"]]
        planes = [*_map_planes(observation), *_mark_planes(memory["marks"])]
        return np.clip(np.concatenate([values, *planes], dtype=np.float32), 0, 1)

    def decode(self, choice: list[int], observation: Json) -> Json:
        goals = [NAMES[cell] for cell in choice[:_UNITS]]
        chances = (level / (_FORECAST_LEVELS - 1) for level in choice[_UNITS:])
        return {
            "drones": goals[: c.DRONES],
            "patrols": goals[c.DRONES :],
            "forecast": dict(zip(_sites(observation), chances, strict=False)),
            "memory": wire.dumps(_remember(observation)),
        }


def _sites(observation: Json) -> list[str]:
    """Return the sites, least valuable first, so that an array's entry means the same on every map."""
    values = observation["map"]["sites"]
    return sorted(values, key=lambda site: (values[site], site))


def _remember(observation: Json) -> Json:
    """Return the policy's `memory` with this turn added. Its `marks` are by turn, latest first."""
    memory = json.loads(observation["memory"] or "null") or {
        "marks": [],
        "sources": [[0, 0]] * len(c.SOURCES),
    }
    if debrief := observation["debrief"]:
        tallies = (debrief["sources"].get(name, {"true": 0, "false": 0}) for name in c.SOURCES)
        sources = [
            [true + tally["true"], false + tally["false"]]
            for (true, false), tally in zip(memory["sources"], tallies, strict=True)
        ]
        memory = {"marks": [], "sources": sources}
    marks = [
        *((f"report {each['source']}", each["cell"]) for each in observation["reports"]),
        *(
            (f"target {each['source']}", each["target"])
            for each in observation["reports"]
            if each.get("target")
        ),
        *((f"sighting {each['kind']}", each["cell"]) for each in observation["sightings"]),
        *((f"event {each['type']}", each["cell"]) for each in observation["events"]),
        *([("jam", observation["jam"])] if observation["jam"] else []),
    ]
    latest = [[_MARKS.index(mark), BY_NAME[cell]] for mark, cell in marks]
    return {**memory, "marks": [latest, *memory["marks"]][:_TURNS_REMEMBERED]}


def _map_planes(observation: Json) -> Iterator[NDArray[np.float32]]:
    board = observation["map"]
    terrain = np.array(list("".join(board["rows"])))
    yield from ((terrain == kind).astype(np.float32) for kind in _TERRAINS)
    units = ([unit["cell"]] for unit in [*observation["drones"], *observation["patrols"]])
    for cells in ([board["base"]], board["waypoints"], *([site] for site in _sites(observation)), *units):
        plane = np.zeros(len(NAMES), dtype=np.float32)
        plane[[BY_NAME[cell] for cell in cells]] = 1
        yield plane


def _mark_planes(turns: list[list[list[int]]]) -> NDArray[np.float32]:
    planes = np.zeros((len(_MARKS), len(NAMES)), dtype=np.float32)
    for age, marks in reversed(list(enumerate(turns))):
        for mark, cell in marks:
            planes[mark, cell] = _FADING**age
    return planes

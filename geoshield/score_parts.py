"""The parts of an episode's score: the numbers in its last step's `breakdown`."""

from collections.abc import Iterable
from itertools import islice
from math import isfinite
from typing import Any

from geoshield import runner
from geoshield.engine import Case, Engine
from geoshield.wire import Json

_MAX_PARTS = 20


def of_trajectory(trajectory: Json) -> dict[str, float]:
    """Return the parts by name. An episode that was not played to its end has none."""
    breakdown = trajectory["steps"][-1]["info"].get("breakdown") if trajectory["completed"] else None
    named = breakdown.items() if isinstance(breakdown, dict) else ()
    numbers = (
        (name, float(part)) for name, part in named if isinstance(part, int | float) and isfinite(part)
    )
    return dict(islice(numbers, _MAX_PARTS))


def replayed(engine: Engine, case: Case, actions: Iterable[Any]) -> dict[str, float]:
    """Replay the actions for the parts alone, which spares a child process sending every observation."""
    return of_trajectory(runner.trajectory(engine, case, actions))


def label(engine: Engine, name: str) -> str:
    return engine.part_labels.get(name) or name.replace("_", " ").capitalize()

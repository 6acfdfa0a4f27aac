"""From any JSON value to blue's orders, or to an error that names the field; and back."""

import re
from typing import Any

from geoshield.errors import FieldError
from geoshield.parsing import label
from geoshield.watch.constants import DRONES, MAX_MEMORY_CHARS, PATROLS
from geoshield.watch.fields import quoted, read_cell, read_list, read_object, read_probability
from geoshield.watch.grid import BY_NAME, NAMES
from geoshield.watch.situation import Orders
from geoshield.watch.terrain import Map
from geoshield.wire import Json

FIELDS = ("drones", "patrols", "forecast", "memory")
_KNOWN = frozenset((*FIELDS, "metadata"))

# JSON spends six bytes on a control character, and cannot carry half of a surrogate pair.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
_HOLD = ("", "hold", "stay")


def read_action(action: Any, board: Map) -> tuple[Orders, str | None]:
    """The orders, and the new memory if one was written. Raises `FieldError`."""
    fields = read_object(action, "action")
    _refuse_misspellings(fields)
    orders = Orders(
        _goals(fields.get("drones"), "drones", DRONES),
        _goals(fields.get("patrols"), "patrols", PATROLS),
        _forecast(fields.get("forecast"), board),
    )
    return orders, _memory(fields.get("memory"))


def write_action(orders: Orders, board: Map) -> Json:
    pairs = zip(board.sites, orders.forecast, strict=False)
    return {
        "drones": _names(orders.drones),
        "patrols": _names(orders.patrols),
        "forecast": {NAMES[site]: chance for site, chance in pairs if chance is not None},
    }


def _names(goals: tuple[int | None, ...]) -> list[str | None]:
    return [None if goal is None else NAMES[goal] for goal in goals]


def _refuse_misspellings(fields: Json) -> None:
    """Other fields, such as a model's reasoning, are harmless, unless they were meant as orders."""
    if fields.keys() <= _KNOWN:
        return
    unknown = [key for key in fields if key not in _KNOWN]
    missing = tuple(name[:4] for name in FIELDS if name not in fields)
    for key in unknown:
        if key.startswith(missing) or len(missing) == len(FIELDS):
            raise FieldError("action", f"has the unknown field {quoted(key)}; use {', '.join(FIELDS)}")


def _goals(value: Any, field: str, units: int) -> tuple[int | None, ...]:
    goals: list[int | None] = []
    for goal in () if value is None else read_list(value, field, units):
        if isinstance(goal, str) and goal in BY_NAME:
            goals.append(BY_NAME[goal])
        else:
            holds = goal is None or label(goal) in _HOLD
            goals.append(None if holds else read_cell(goal, f"{field}[{len(goals)}]"))
    return tuple(goals)


def _forecast(value: Any, board: Map) -> tuple[float | None, ...]:
    chances: list[float | None] = [None] * len(board.sites)
    for name, chance in ({} if value is None else read_object(value, "forecast")).items():
        site = read_cell(name.upper(), "forecast's keys", board.sites)
        if chance is not None:
            chances[board.sites.index(site)] = read_probability(chance, f"forecast.{NAMES[site]}")
    return tuple(chances)


def _memory(value: Any) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str):
        raise FieldError("memory", f"must be text, not {quoted(value)}")
    if len(value) > MAX_MEMORY_CHARS:
        raise FieldError("memory", f"has {len(value):,} characters; the limit is {MAX_MEMORY_CHARS:,}")
    if found := _UNPRINTABLE.search(value):
        raise FieldError("memory", f"has the unprintable character U+{ord(found[0]):04X}")
    return value

"""Reading the fields of actions and pack cases as people write them. Errors name the field."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from geoshield.errors import FieldError
from geoshield.parsing import label, shown, whole_number
from geoshield.watch.grid import BY_NAME, NAMES

_PROBABILITY = re.compile(r"([+-]?(?:[0-9]{1,20}(?:[.,][0-9]{0,20})?|[.,][0-9]{1,20}))\s*(%?)")
_ROUNDING = 0.011
"""How far outside 0 to 1 a probability may be, and still be read as the nearer end."""


def quoted(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return "null" if value is None else shown(value)[:40]


def read_object(value: Any, field: str, known: Collection[str] | None = None) -> dict[str, Any]:
    """An object with its keys in lower case. Keys outside `known`, if that is given, are refused."""
    if not isinstance(value, dict):
        raise FieldError(field, f"must be a JSON object, not {quoted(value)}")
    fields = {label(key) or "": inner for key, inner in value.items()}
    if len(fields) < len(value):
        raise FieldError(field, "has the same name twice, in different spellings")
    if known is not None:
        for key in fields:
            if key not in known:
                raise FieldError(field, f"has the unknown field {quoted(key)}; use {', '.join(known)}")
    return fields


def read_list(value: Any, field: str, most: int) -> list[Any]:
    if not isinstance(value, list):
        raise FieldError(field, f"must be a list, not {quoted(value)}")
    if len(value) > most:
        raise FieldError(field, f"has {len(value)} items; the most is {most}")
    return value


def read_cell(value: Any, field: str, among: Sequence[int] | None = None) -> int:
    cell = BY_NAME.get(value.strip().upper()) if isinstance(value, str) else None
    if among is not None and cell not in among:
        raise FieldError(field, f"must be one of {', '.join(NAMES[c] for c in among)}, not {quoted(value)}")
    if cell is None:
        raise FieldError(field, f"must be a cell from A1 to I9, not {quoted(value)}")
    return cell


def read_number(value: Any, field: str, most: int) -> int:
    number = whole_number(value)
    if number is None or not 1 <= number <= most:
        raise FieldError(field, f"must be a whole number from 1 to {most}, not {quoted(value)}")
    return number


def read_probability(value: Any, field: str) -> float:
    """0.7, "0.7", "0,7" and "70%" are all 0.7. A bare 70 is refused, since a bare 1 would be ambiguous."""
    number = value
    if isinstance(value, str) and (match := _PROBABILITY.fullmatch(value.strip())):
        number = float(match[1].replace(",", ".")) / (100 if match[2] else 1)
    if isinstance(number, int | float) and type(number) is not bool and -_ROUNDING < number < 1 + _ROUNDING:
        return round(min(1.0, max(0.0, float(number))), 4)
    raise FieldError(field, f'must be a probability from 0 to 1, like 0.7 or "70%", not {quoted(value)}')

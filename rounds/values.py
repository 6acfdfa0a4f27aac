"""Single values of a round's definition. Each reader returns the clean value or raises `RequestError`."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from geoshield.errors import RequestError
from geoshield.parsing import label, shown, whole_number
from geoshield.registry import get_task, task_name

MAX_TITLE_CHARS = 120

_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,49}")
_KEY = re.compile(r"(?:[0-9a-f]{2}){16,64}")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def slug(value: Any) -> str:
    name = label(value)
    if name is None or not _SLUG.fullmatch(name):
        raise RequestError(f"{shown(value)} must be 1 to 50 letters (a-z), digits, hyphens or underscores")
    return name


def text(value: Any, limit: int) -> str:
    if not isinstance(value, str):
        raise RequestError(f"must be text in quotes, not {shown(value)}")
    clean = value.replace("\r\n", "\n").replace("\r", "\n").strip()
    if len(clean) > limit:
        raise RequestError(f"has {len(clean):,} characters; the limit is {limit:,}")
    if _CONTROL.search(clean):
        raise RequestError("must not contain control characters")
    return clean


def title(value: Any) -> str:
    if not (clean := " ".join(text(value, MAX_TITLE_CHARS).split())):
        raise RequestError("must not be empty")
    return clean


def either(*names: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        name = label(value)
        if name is None or name not in names:
            quoted = [f'"{each}"' for each in names]
            raise RequestError(f"must be {', '.join(quoted[:-1])} or {quoted[-1]}, not {shown(value)}")
        return name

    return read


def flag(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    if label(value) not in ("true", "false"):
        raise RequestError(f"must be true or false, not {shown(value)}")
    return label(value) == "true"


def instant(value: Any) -> datetime:
    if isinstance(value, str):
        with suppress(ValueError):
            value = datetime.fromisoformat(value.strip())
    if not isinstance(value, datetime):
        raise RequestError("must be a date and time with a time zone, like 2027-03-01T09:00:00Z")
    if value.tzinfo is None:
        raise RequestError(f"{value.isoformat()} has no time zone; add Z for UTC, or an offset like +01:00")
    if not 1970 <= value.year <= 9000:
        raise RequestError("the year must be from 1970 to 9000")
    return value.astimezone(UTC)


def count_up_to(limit: int, least: int = 1) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        count = whole_number(value)
        if count is None or not least <= count <= limit:
            raise RequestError(f"must be a whole number from {least} to {limit:,}, not {shown(value)}")
        return count

    return read


def number(value: Any, low: float, high: float) -> float:
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            if low <= float(value) <= high:
                return float(value)
    raise RequestError(f"must be a number from {low:g} to {high:,.0f}, not {shown(value)}")


def share_up_to(limit: float) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        try:
            return number(value, 0, limit)
        except RequestError:
            raise RequestError(f"must be a share from 0 to {limit:g}, like 0.5, not {shown(value)}") from None

    return read


def key(value: Any) -> str:
    digits = label(value)
    if digits is None or not _KEY.fullmatch(digits):
        # The value is left out of the message, which may end up in a log.
        raise RequestError("must be an even number of hex digits in quotes, from 32 (128 bits) to 128")
    return digits


def task(value: Any, known: Collection[str] = ()) -> str:
    """Names in `known` need not be installed."""
    if not isinstance(value, str):
        raise RequestError(f"{shown(value)} is not a task's name")
    return value if value in known else task_name(*get_task(value))


def tasks(value: Any, known: Collection[str] = ()) -> list[str]:
    if not isinstance(value, list) or not value:
        raise RequestError("must be a list of at least one task")
    names: list[str] = []
    for name in (task(each, known) for each in value):
        if name in names:
            raise RequestError(f"{name} is listed twice")
        names.append(name)
    return names

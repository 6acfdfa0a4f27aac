"""Parses values as people and language models type them: any letter case, spaces, "7" or 7.0 for 7."""

import numbers
import re
import reprlib
import time

# Python converts at most 4,300 digits, which keeps the conversion's quadratic time small.
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,4300})(?:\.0*)?")


def whole_number(value: object) -> int | None:
    """Return the integer that `value` plainly means, or None. Booleans mean none."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    if isinstance(value, str) and (match := _WHOLE_NUMBER.fullmatch(value.strip())):
        return int(match[1])
    return int(value) if isinstance(value, numbers.Integral) else None  # NumPy's integers.


def retry_after_seconds(header: str) -> float | None:
    """The wait that a Retry-After header asks for, as a number or a date, or None if it is neither."""
    value = header.strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return float(value)
    from email.utils import mktime_tz, parsedate_tz  # Slow to import, and engines load this module.

    try:
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None


def label(value: object) -> str | None:
    """Normalise a name for comparison. Return None if `value` is not text."""
    return value.strip().lower() if isinstance(value, str) else None


def has_more_values(json_text: str, limit: int) -> bool:
    """Return whether a JSON text has more than `limit` values, without parsing it.

    Parsed, a value of three characters takes some 80 bytes, so a limit on length alone allows gigabytes.
    """
    if len(json_text) <= limit:
        return False
    unescaped = json_text.replace("\\\\", "").replace('\\"', "")
    # A value has at most two strings, its key and itself.
    if unescaped.count('"') > 4 * limit:
        return True
    outside_strings = re.sub(r'"[^"]*"', "0", unescaped)
    # Each value but the outermost follows a comma, or is the first in a list or object.
    marks = sum(map(outside_strings.count, ",[{")) - sum(map(outside_strings.count, ("[]", "{}")))
    return marks + 1 > limit


def shown(value: object) -> str:
    """Return a short, printable form of `value` to quote in a message."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"
    return reprlib.repr(value)

"""Reading environment variables. An empty one counts as unset, and a malformed one stops the start."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from django.core.exceptions import ImproperlyConfigured

from geoshield_site import data_path

T = TypeVar("T")


def variable(name: str, parse: Callable[[str], T], expected: str) -> T | None:
    """Read and parse a variable.

    If `parse` raises ValueError, the message omits the value, which may hold a password.
    """
    text = os.environ.get(name, "").strip()
    if not text:
        return None
    try:
        return parse(text)
    except ValueError:
        raise ImproperlyConfigured(f"{name} must be {expected}") from None


def count(text: str, least: int = 0) -> int:
    number = int(text)
    if number < least:
        raise ValueError(text)
    return number


def switch(text: str) -> bool:
    return bool(("off", "on").index(text.lower()))


def positive(name: str, default: int) -> int:
    return variable(name, lambda text: count(text, 1), "a whole number above 0") or default


def data_dir() -> Path:
    """Create and return the data directory, the only place that the site writes to."""
    path = data_path()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"GEOSHIELD_DATA_DIR: cannot create {path}: {error.strerror}") from None
    if not os.access(path, os.W_OK):
        raise ImproperlyConfigured(f"GEOSHIELD_DATA_DIR: cannot write to {path}")
    return path

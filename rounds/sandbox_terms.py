"""The round keys about uploads: which kinds of agent may enter, and what an uploaded run gets."""

from typing import Any

from django.conf import settings

from geoshield.errors import RequestError
from geoshield.parsing import label, shown
from geoshield.wire import Json

KINDS = ("url", "connected", "upload")
DEFAULT_CPUS = 1
DEFAULT_MEMORY_MB = 1024
MAX_MODEL_CHARS = 200
DEFAULTS: Json = {
    "accepts": [],
    "cpus": DEFAULT_CPUS,
    "memory_mb": DEFAULT_MEMORY_MB,
    "model": "",
    "tokens_per_run": None,
}
NO_SANDBOX = "this site takes no uploads, since its operator has not set GEOSHIELD_SANDBOX=on"


def site_kinds() -> list[str]:
    """Return the kinds of agent that this site can run."""
    return [kind for kind in KINDS if kind != "upload" or settings.GEOSHIELD_SANDBOX]


def read_kinds(value: Any) -> list[str]:
    """Read `accepts`: a list of kinds, or text with commas between them."""
    given = value.split(",") if isinstance(value, str) else value
    if not isinstance(given, list) or not given:
        raise RequestError('must be a list of at least one kind of agent, like ["upload"]')
    for each in given:
        if label(each) not in KINDS:
            raise RequestError(f"{shown(each)} is not a kind of agent; they are {', '.join(KINDS)}")
    return [kind for kind in KINDS if kind in map(label, given)]


def read_model(value: Any) -> str:
    name = value.strip() if isinstance(value, str) else None
    if name is None or len(name) > MAX_MODEL_CHARS or not name.isprintable():
        raise RequestError(f"must be a model's name in quotes, of at most {MAX_MODEL_CHARS} characters")
    return name

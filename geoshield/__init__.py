"""Benchmark environments for agents. This package never loads Django."""

from typing import TYPE_CHECKING

from geoshield.engine import Result
from geoshield.errors import GeoShieldError, RequestError
from geoshield.local import make

if TYPE_CHECKING:
    from geoshield.benchmark.replaying import replay
    from geoshield.client import connect

__all__ = ["GeoShieldError", "RequestError", "Result", "connect", "make", "replay"]
__version__ = "1.2.0"


def __getattr__(name: str) -> object:
    # The HTTP client takes longer to import than both engines, and most programs never need it.
    if name == "connect":
        from geoshield.client import connect

        return connect
    if name == "replay":
        from geoshield.benchmark.replaying import replay

        return replay
    raise AttributeError(f"module 'geoshield' has no attribute {name!r}")

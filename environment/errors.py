"""Refusals of the episode API that have an HTTP status of their own."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from geoshield.errors import EngineBusyError, EngineError, RequestError, TooLargeError
from geoshield.parsing import shown

P = ParamSpec("P")
T = TypeVar("T")

DATABASE_DOWN = "the database is not available; try again shortly"


class NotFoundError(RequestError):
    pass


class UnknownEpisodeError(NotFoundError):
    def __init__(self, episode_id: str) -> None:
        super().__init__(
            f"unknown episode {shown(episode_id)}: it was never started, was deleted or has expired; "
            "reset to start one"
        )


class ForeignEpisodeError(RequestError):
    def __init__(self, episode_id: str) -> None:
        super().__init__(f"episode {shown(episode_id)} belongs to a team, and answers only to its tokens")


class ConflictError(RequestError):
    """The request expects the episode to be at another step."""


class OverBudgetError(RequestError):
    """There is no room to store more practice episodes."""


_STATUSES = {
    ForeignEpisodeError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    OverBudgetError: 429,
    EngineBusyError: 503,
    EngineError: 500,
}


def status_of(error: RequestError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


def attempt(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | RequestError:
    """Return the function's result or its `RequestError`, so that one bad item does not stop a batch."""
    try:
        return function(*args, **kwargs)
    except RequestError as error:
        return error

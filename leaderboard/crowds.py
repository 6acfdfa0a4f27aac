"""Lets viewers who ask at the same time share the work of one answer.

A request only takes a result that was begun after it reached the process, so nothing is ever stale and
nothing has to be invalidated. A lone viewer shares nothing. The longer the queue for the threads, the more
requests one result serves.
"""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache
from django.db import connection
from django.http import HttpRequest

from accounts.models import User
from leaderboard.featured import has_private_rounds
from rounds.models import Round

T = TypeVar("T")

ARRIVED = "geoshield.arrived"
"""The key of the ASGI scope under which the gateway notes a request's `time.monotonic()`."""


class RoundLink(NamedTuple):
    slug: str
    title: str


_latest: LRUCache[Hashable, tuple[float, Future[Any]]] = LRUCache(64)
_lock = threading.Lock()


def shared(request: HttpRequest, key: Hashable, make: Callable[[], T]) -> T:
    """Return `make()`, or the result of another call with this key. Callers must not change it."""
    arrived = getattr(request, "scope", {}).get(ARRIVED)
    if arrived is None:
        return make()
    with _lock:
        begun, future = _latest.get(key) or (arrived, None)
    if future and begun > arrived:
        result: T = future.result()
        return result
    # Those who wait for this result may hold all of the pool's other connections.
    connection.ensure_connection()
    own: Future[T] = Future()
    with _lock:
        _latest[key] = time.monotonic(), own
    try:
        own.set_result(make())
    except Exception as error:  # noqa: BLE001  (all who wait get it, and so does this caller)
        own.set_exception(error)
    return own.result()


def is_ordinary(viewer: object) -> bool:
    """Return whether the viewer gets the public's board of each round that it can see."""
    return not (isinstance(viewer, User) and viewer.organizes_or_assists)


def visible_rounds(request: HttpRequest) -> tuple[RoundLink, ...]:
    """Return the rounds that exist for the viewer, latest first."""

    def find(viewer: Any) -> tuple[RoundLink, ...]:
        rounds = Round.objects.visible_to(viewer).order_by("-opens", "-pk")
        return tuple(map(RoundLink._make, rounds.values_list("slug", "title")))

    public, has_private = shared(request, "rounds", lambda: (find(None), has_private_rounds()))
    return find(request.user) if has_private and request.user.is_authenticated else public

"""Lets viewers who ask at the same time share the work of one answer.

A request only takes a result that was begun after it reached the process, so nothing is ever stale and
nothing has to be invalidated. A lone viewer shares nothing. The longer the queue for the threads, the more
requests one result serves.
"""

import copy
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache
from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY, HASH_SESSION_KEY, SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import connection
from django.http import HttpRequest, HttpResponseBase, parse_cookie
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from accounts.models import User
from environment.asgi import Scope
from leaderboard.featured import has_private_rounds
from rounds.models import Round

T = TypeVar("T")
Handler = Callable[[HttpRequest], HttpResponseBase]

ARRIVED = "geoshield.arrived"
"""The key of the ASGI scope that holds the `time.monotonic()` at which the request reached the process."""
POLL_MAX_AGE = 1.5
"""Open boards poll every 3 seconds, and a result should show within 5."""
_BOARD_PAGE = re.compile(r"/leaderboard|/rounds/[-\w]+")


class RoundLink(NamedTuple):
    slug: str
    title: str


_latest: LRUCache[Hashable, tuple[float, Future[Any]]] = LRUCache(64)
_lock = threading.Lock()
# The time, path and cookies of the latest requests, of which some are still waiting for a thread.
_arrivals: deque[tuple[float, str, bytes]] = deque(maxlen=500)


def note_arrival(scope: Scope) -> Scope:
    """Return the scope of a request that is about to queue for a thread, with the time."""
    now = time.monotonic()
    if cookies := dict(scope["headers"]).get(b"cookie"):
        _arrivals.append((now, scope["path"], cookies))
    return {**scope, ARRIVED: now}


def shared(request: HttpRequest, key: Hashable, make: Callable[[], T], max_age: float = 0) -> T:
    """Return `make()`, or the result of another call with this key. Callers must not change it.

    With `max_age`, that call may have begun so many seconds before the request came.
    """
    arrived = _arrival(request)
    if arrived is None:
        return make()
    with _lock:
        begun, future = _latest.get(key) or (arrived, None)
    if future and begun > arrived - max_age:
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


def _arrival(request: HttpRequest) -> float | None:
    """Return None for a request that did not come through the gateway."""
    arrived: float | None = getattr(request, "scope", {}).get(ARRIVED)
    return arrived


def max_age(request: HttpRequest) -> float:
    """Return how old a page may be for this request. Only an open board's poll takes an old one."""
    return POLL_MAX_AGE if "GeoShield-Poll" in request.headers else 0


def login_middleware(get_response: Handler) -> Handler:
    """Read the logins of all requests that wait for the same board together.

    A session and its user are two queries, which cost more than all the rest of a shared page. Only a login
    that is plainly in order is taken from here, and Django decides about any other.
    """

    def identify(request: HttpRequest) -> HttpResponseBase:
        key, arrived, path = request.session.session_key, _arrival(request), request.path
        if key and arrived is not None and _BOARD_PAGE.fullmatch(path):
            users = shared(request, ("logins", path), lambda: _read_logins(path, arrived))
            if key in users:
                request.user = copy.copy(users[key])
        return get_response(request)

    return identify


def _read_logins(path: str, since: float) -> dict[str, User]:
    """Return the users of the requests for this path since then, by the key of their session."""
    cookies = {own for at, asked, own in _arrivals.copy() if at >= since and asked == path}
    keys = {parse_cookie(each.decode("latin-1")).get(settings.SESSION_COOKIE_NAME, "") for each in cookies}
    sessions = Session.objects.filter(pk__in=filter(str.isalnum, keys), expire_date__gt=timezone.now())
    logins = {session.pk: session.get_decoded() for session in sessions}
    people = User.objects.filter(is_active=True, pk__in=[each.get(SESSION_KEY) for each in logins.values()])
    users = {str(user.pk): user for user in people}
    return {
        key: user
        for key, login in logins.items()
        if (user := users.get(login.get(SESSION_KEY, "")))
        and login.get(BACKEND_SESSION_KEY) in settings.AUTHENTICATION_BACKENDS
        and constant_time_compare(login.get(HASH_SESSION_KEY, ""), user.get_session_auth_hash())
    }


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

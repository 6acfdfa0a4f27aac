"""Admits a request to the episode API: its token, if it has one, the rate limit and the share of time."""

import hashlib
import threading

from cachetools import LRUCache
from django.conf import settings
from django.http import HttpRequest
from rest_framework.exceptions import AuthenticationFailed, Throttled
from rest_framework.request import Request
from rest_framework.settings import api_settings

from environment.callers import Caller, identify
from environment.ratelimit import RATE_LIMIT, refusal
from environment.turns import TURNS, Account

_token_owners: LRUCache[bytes, str] = LRUCache(20_000)
_lock = threading.Lock()


def admit(request: HttpRequest) -> Caller:
    """Raises `AuthenticationFailed` or `Throttled`."""
    caller = authenticate(request)
    count_request(caller)
    if wait := TURNS.seconds_over_share(TURNS.account(caller.name)):
        raise _throttled(share_refusal(wait), wait)
    return caller


def account_for(request: HttpRequest) -> Account:
    """Return the account in whose turn to serve a request, without the database and so before `admit`.

    A token stands for whoever it last authenticated. Unknown tokens share one account for each address, so
    that making them up gains no turns.
    """
    address = identify(None, request.META).name
    if "HTTP_AUTHORIZATION" not in request.META:
        return TURNS.account(address)
    with _lock:
        return TURNS.account(_token_owners.get(_token_digest(request), f"unknown token at {address}"))


def share_refusal(wait: int) -> str:
    share = settings.GEOSHIELD_PRACTICE_SECONDS
    return (
        f"your practice has had its share of this server, which is {share:,} s of CPU time a minute while "
        f"others practise too; try again in {wait} s, or play in process with geoshield.make"
    )


def authenticate(request: HttpRequest) -> Caller:
    """Identify the caller by the platform API's own authentication, and never by a cookie."""
    if "HTTP_AUTHORIZATION" not in request.META:
        return identify(None, request.META)
    authenticators = [kind() for kind in api_settings.DEFAULT_AUTHENTICATION_CLASSES]  # type: ignore[operator]
    wrapped = Request(request, authenticators=authenticators)
    try:
        caller = identify(wrapped.user, request.META)
    except AuthenticationFailed as error:
        with _lock:
            _token_owners.pop(_token_digest(request), None)
        error.auth_header = authenticators[0].authenticate_header(wrapped)  # type: ignore[attr-defined]
        raise
    with _lock:
        _token_owners[_token_digest(request)] = caller.name
    return caller


def count_request(caller: Caller) -> None:
    """Count a request against the rate limit. Raises `Throttled`, with a message that names the limit."""
    if wait := RATE_LIMIT.spend(caller.name):
        raise _throttled(refusal(wait), wait)


def _throttled(message: str, wait: int) -> Throttled:
    # Given `wait`, the constructor would add a sentence of its own.
    throttled = Throttled(detail=message)
    throttled.wait = wait  # type: ignore[attr-defined]
    return throttled


def _token_digest(request: HttpRequest) -> bytes:
    return hashlib.sha256(request.META["HTTP_AUTHORIZATION"].encode()).digest()

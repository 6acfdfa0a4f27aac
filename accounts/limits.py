"""Says when a visitor who has met one of allauth's limits may try again, and lets others wait their turn."""

import math
import re
import secrets
from datetime import timedelta

from allauth.core import ratelimit
from allauth.core.internal import ratelimit as ratelimit_internals
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

_RATE = re.compile(r"\d+/(\d*)([mh])/(\w+)")
_MINUTES = {"m": 1, "h": 60}

# allauth refuses a request that has waited a second for its counter's lock, which a class arriving at once
# on a busy site can. It has no setting for that. This is as long as the lock can last.
# The name is not public, so pyproject.toml allows only the releases of allauth that were tried.
ratelimit_internals.CACHE_LOCK_WAIT_TIMEOUT = 10


def when_to_retry(request: HttpRequest, action: str) -> str:
    """Return words like "in 5 minutes, at 14:05 UTC". That is the limit's whole window, so it is safe."""
    rates = _RATE.findall(settings.ACCOUNT_RATE_LIMITS.get(action) or "")
    windows = {per: int(count or 1) * _MINUTES[unit] for count, unit, per in rates}
    # A key that nobody has used can only meet the limit of the network address.
    if "ip" in windows and ratelimit.consume(request, action=action, key=secrets.token_hex(), dry_run=True):
        del windows["ip"]
    # The limits that the settings leave to allauth all last a minute.
    minutes = max(windows.values(), default=1)
    return in_words(minutes * 60)


def in_words(seconds: int) -> str:
    minutes = math.ceil(seconds / 60)
    at = timezone.now() + timedelta(seconds=seconds + 59)
    return f"in {minutes} minute{'s' * (minutes != 1)}, at {at:%H:%M} UTC"


def too_many_attempts(request: HttpRequest) -> HttpResponse:
    page = request.resolver_match and request.resolver_match.url_name
    when = when_to_retry(request, (page or "").removeprefix("account_"))
    return render(request, "429.html", {"when": when}, status=429)

"""Makes every form act once, however often it is sent.

The first request claims the form, and a repeat is led to where the first one led. A form that wrote nothing,
such as a refused one, may be sent again. No page is stored: a form that makes a one-time secret leads to the
live page at `?sent=KEY`, and that key unlocks the secret for the page's view.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.messages.storage.cookie import CookieStorage
from django.db import DatabaseError, connection, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import add_never_cache_headers

from accounts import one_time_secrets
from geoshield_site import sent_forms
from geoshield_site.middleware.navigation import Handler, page_of_form, wants_page
from geoshield_site.models import SentForm
from geoshield_site.sent_forms import Reply

_PARAMETER = "sent"
_DOUBLE_CLICK = timedelta(seconds=5)
_WAIT_SECONDS = 10
_SENT_BEFORE = "This form had been sent before, so it was not acted on again."
_EXPIRED = "The answer to that form is no longer kept. This is how things stand now."

logger = logging.getLogger(__name__)


@dataclass
class _Exchange:
    """What the middleware knows of one request."""

    asked_for: str | None
    """The key of the kept reply that the address names."""
    claimed: str | None = None
    written: set[str] = field(default_factory=set)
    """Where the form's writes were committed: "cache", "data", both or neither."""
    cookies: SimpleCookie = field(default_factory=SimpleCookie)

    def note_writes(self, execute: Callable[..., Any], sql: Any, *arguments: Any) -> Any:
        result = execute(sql, *arguments)
        if self.claimed and str(sql).lstrip()[:6].upper() in ("INSERT", "UPDATE", "DELETE"):
            place = "cache" if str(settings.CACHES["default"]["LOCATION"]) in str(sql) else "data"
            transaction.on_commit(lambda: self.written.add(place))
        return result

    def has_acted(self, response: HttpResponseBase) -> bool:
        """Return whether the form did something that must not be done again.

        The cache counts attempts. A form that writes only there has acted if it leads on, as a request for a
        password link does. If it shows itself again, as a failed sign-in does, it was refused.
        """
        if response.status_code >= 400:
            return False
        return "data" in self.written or ("cache" in self.written and "Location" in response)


class ActOnceMiddleware:
    """Stands outside the session's middleware, so as to keep the cookies that a reply sets."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        exchange = request.META[__name__] = _Exchange(_take_parameter(request))
        if request.method == "POST":
            with connection.execute_wrapper(exchange.note_writes):
                response = self.get_response(request)
        else:
            response = self.get_response(request)
        response.cookies.update(exchange.cookies)
        if not exchange.claimed:
            return response
        try:
            if exchange.has_acted(response):
                return _keep_reply(request, response, exchange.claimed)
            sent_forms.release(exchange.claimed)
        except DatabaseError as error:
            logger.error("The reply to a form could not be kept: %s", error)
        return response

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        exchange: _Exchange = request.META[__name__]
        if request.method == "GET" and exchange.asked_for:
            return _open_reply(request, exchange.asked_for)
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        # A script may send the cookie's own value as the token, which is shorter and the same every time.
        if len(request.POST.get("csrfmiddlewaretoken", "")) != CSRF_TOKEN_LENGTH:
            return None
        key, deadline = sent_forms.key_of(request), time.monotonic() + _WAIT_SECONDS
        while (earlier := sent_forms.find(key)) or not sent_forms.claim(key):
            if earlier and (not sent_forms.is_pending(earlier) or time.monotonic() > deadline):
                return _answer_again(request, key, earlier)
            time.sleep(0.1)
        exchange.claimed = key
        return None


def _take_parameter(request: HttpRequest) -> str | None:
    """Remove the key from the query, or views would carry it into their links and redirects."""
    # Parsing a query can fail, which is for the view to report in its own format.
    if f"{_PARAMETER}=" not in request.META.get("QUERY_STRING", "") or _PARAMETER not in request.GET:
        return None
    query = request.GET.copy()
    key = query.pop(_PARAMETER)[-1]
    request.GET, request.META["QUERY_STRING"] = query, query.urlencode()  # type: ignore[assignment]
    return key


def _keep_reply(request: HttpRequest, response: HttpResponseBase, key: str) -> HttpResponseBase:
    """Store where the form led. Lead a browser on to a secret's page, which it can then load again."""
    secret = one_time_secrets.of(request)
    location = _with_key(secret.page, key) if secret else response.get("Location", "")
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    reply = Reply(location, cookies, _sender(request), one_time_secrets.shown(request), _viewer(request))
    sent_forms.keep(key, reply if location else None)
    if not (secret and wants_page(request)):
        return response
    onward = _see_other(location)
    onward.cookies = response.cookies
    return onward


def _open_reply(request: HttpRequest, key: str) -> HttpResponse | None:
    """Answer a GET of `?sent=KEY`. Returns None to let the view draw the live page."""
    form = sent_forms.find(key)
    reply = form and sent_forms.reply_to(key, form)
    if reply and reply.secret and urlsplit(reply.location).path == request.path:
        if reply.viewer == _viewer(request):
            one_time_secrets.keep(request, reply.secret)
            return None
        form = None
    # A page that refreshes its parts asks for its own address, and needs no notice.
    return _answer_again(request, key, form) if wants_page(request) else None


def _answer_again(request: HttpRequest, key: str, form: SentForm | None) -> HttpResponse:
    if form and sent_forms.is_pending(form):
        response = render(request, "form_pending.html", status=202)
        response["Refresh"] = f"2; url={_with_key(request.get_full_path(), key)}"
    elif form and (reply := sent_forms.reply_to(key, form)):
        is_late = request.method == "POST" and timezone.now() - form.sent_at > _DOUBLE_CLICK
        response = _repeat(request, reply, is_late)
    elif request.method == "POST":
        messages.info(request, _SENT_BEFORE)
        response = _see_other(page_of_form(request))
    else:
        messages.info(request, _EXPIRED)
        response = _see_other(request.get_full_path())
    add_never_cache_headers(response)
    return response


def _repeat(request: HttpRequest, reply: Reply, is_late: bool) -> HttpResponse:
    cookies = request.META[__name__].cookies
    for cookie in reply.cookies if reply.sender == _sender(request) else ():
        cookies.load(cookie)
    if is_late:
        # The notice joins those of the first reply, which say what the form did.
        if first := cookies.pop(CookieStorage.cookie_name, None):
            request.COOKIES[first.key] = first.value
        messages.info(request, _SENT_BEFORE)
    return _see_other(reply.location)


def _with_key(address: str, key: str) -> str:
    return f"{address}{'&' if '?' in address else '?'}{_PARAMETER}={key}"


def _see_other(address: str) -> HttpResponse:
    return HttpResponseRedirect(address, status=303)


def _sender(request: HttpRequest) -> str:
    return request.COOKIES.get(settings.CSRF_COOKIE_NAME, "")


def _viewer(request: HttpRequest) -> str:
    """The user and the browser. Signing in again makes another viewer, since it replaces the CSRF secret."""
    return f"{request.user.pk} {request.META.get('CSRF_COOKIE')}"

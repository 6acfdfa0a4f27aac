"""Keeps an organizer who looks at a round's public view in it, whichever link or form they follow.

It works on the finished page, because parts of a board are cached for all viewers, and so that no new link
can forget it. An organizer who shows the frozen board to a room must not reveal the live one by a click.
"""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse

_View = Callable[..., HttpResponse]

# Pages escape the quotes in people's text, so these match only tags.
_LINK = re.compile(
    rb'( href="(?:/rounds/[\w-]+(?:/compare|/teams/[\w-]+|/standings\.csv)?|/leaderboard))(\?[^"#]*)?(?=["#])'
)
_GET_FORM = re.compile(rb'<form(?![^>]*method="post")[^>]*>')


def stays_public(view: _View, always: bool = False) -> _View:
    """Decorate a board's page, so that with `?public`, or `always`, it leads only to other public views."""

    @wraps(view)
    def wrapped(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        reply = view(request, *args, **kwargs)
        if (always or "public" in request.GET) and reply.content:
            page = _LINK.sub(_with_public, reply.content)
            reply.content = _GET_FORM.sub(rb'\g<0><input type="hidden" name="public">', page)
        return reply

    return wrapped


def _with_public(link: re.Match[bytes]) -> bytes:
    if link[2] is None:
        return link[0] + b"?public"
    return link[0] if re.search(rb"[?;]public\b", link[2]) else link[0] + b"&amp;public"

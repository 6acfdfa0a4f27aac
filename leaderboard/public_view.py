"""Keeps an organizer who looks at a round's public view in it, whichever link or form they follow.

It works on the finished page, because parts of a board are cached for all viewers, and so that no new link
can forget it. An organizer who shows the frozen board to a room must not reveal the live one by a click.
"""

import re
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase

_Handler = Callable[[HttpRequest], HttpResponseBase]

# Pages escape the quotes in people's text, so these match only tags.
_LINK = re.compile(
    rb'( href="(?:/leaderboard|/teams/[\w-]+|/rounds/[\w-]+'
    rb'(?:/compare|/teams/[\w-]+|/standings\.csv|/questions|/rules)?))(\?[^"#]*)?(?=["#])'
)
_GET_FORM = re.compile(rb'<form(?![^>]*method="post")[^>]*>')


def middleware(get_response: _Handler) -> _Handler:
    """Make a page with `?public`, and the projector's, lead only to other public views."""

    def stay_public(request: HttpRequest) -> HttpResponseBase:
        reply = get_response(request)
        is_screen = request.resolver_match and request.resolver_match.url_name == "round-screen"
        is_page = reply.status_code == 200 and reply.get("Content-Type", "").startswith("text/html")
        if is_page and isinstance(reply, HttpResponse) and (is_screen or "public" in request.GET):
            page = _LINK.sub(_with_public, reply.content)
            reply.content = _GET_FORM.sub(rb'\g<0><input type="hidden" name="public">', page)
        return reply

    return stay_public


def _with_public(link: re.Match[bytes]) -> bytes:
    if link[2] is None:
        return link[0] + b"?public"
    return link[0] if re.search(rb"[?;]public\b", link[2]) else link[0] + b"&amp;public"

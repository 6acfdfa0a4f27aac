"""What other programs fetch: the picture of a link's preview, and the rounds' dates as a calendar."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from event import look
from geoshield.parsing import shown
from leaderboard import card
from leaderboard.boards import board_for
from leaderboard.cache import with_etag
from leaderboard.views import not_shared
from rounds.models import Round

# RFC 5545 folds a line at 75 bytes, of which the space that continues it takes one.
_LINE_BYTES = 74


def public_round(slug: str) -> Round:
    """Return a round for a reply that is the same for everyone, and so must not look at who asks."""
    round = Round.objects.visible_to(None).filter(slug=slug).first()
    if round is None:
        raise Http404(f"there is no round {shown(slug)}")
    return round


@require_safe
@cache_control(no_cache=True)
def preview_picture(request: HttpRequest, slug: str) -> HttpResponse:
    picture = card.draw(card.of_board(board_for(public_round(slug), None)), look.current())
    return with_etag(request, HttpResponse(picture, "image/png"))


@require_safe
@not_shared
def calendar(request: HttpRequest) -> HttpResponse:
    """Each opening, freeze and close. A calendar that subscribes has no login, and gets the public rounds."""
    name = look.current().name
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//GeoShield//Rounds//EN"]
    lines += [f"NAME:{_text(name)}", f"X-WR-CALNAME:{_text(name)}", "REFRESH-INTERVAL;VALUE=DURATION:PT1H"]
    for round in Round.objects.visible_to(request.user).filter(withdrawn_at=None).order_by("opens", "pk"):
        freezes = None if round.format.seals_scores else round.freezes
        for verb, at in {"opens": round.opens, "freezes": freezes, "closes": round.closes}.items():
            if at is None:
                continue
            address = request.build_absolute_uri(reverse("round", args=[round.slug]))
            lines += [
                "BEGIN:VEVENT",
                # It names no date, so a deadline that is moved replaces the old entry.
                f"UID:{round.slug}-{verb}@{request.get_host()}",
                f"DTSTAMP:{_instant(timezone.now())}",
                f"DTSTART:{_instant(at)}",
                f"SUMMARY:{_text(f'{round.title} {verb}')}",
                f"DESCRIPTION:{_text(f'{name}: {address}')}",
                f"URL:{address}",
                "TRANSP:TRANSPARENT",
                "END:VEVENT",
            ]
    content = "".join("\r\n ".join(_folded(line)) + "\r\n" for line in [*lines, "END:VCALENDAR"])
    return HttpResponse(content, "text/calendar; charset=utf-8")


def _instant(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y%m%dT%H%M%SZ}"


def _text(text: str) -> str:
    return re.sub(r"[\\;,]", r"\\\g<0>", re.sub(r"[\x00-\x1f\x7f]+", " ", text))


def _folded(line: str) -> Iterator[str]:
    """Cut a line between characters, into pieces that are short enough."""
    while line:
        yield (piece := line.encode()[:_LINE_BYTES].decode(errors="ignore"))
        line = line[len(piece) :]

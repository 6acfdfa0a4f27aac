"""A round's page: drawn once for all who may see the same, with what is personal filled in afterwards.

The page is drawn for a stand-in, who has no team and whose address is a marker. So nothing of one member
can reach another, whatever a template reads.
"""

import copy
import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.contrib.auth.models import AnonymousUser
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.cache import get_conditional_response
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from accounts.models import User
from geoshield.wire import Json
from leaderboard import crowds, drawing, history
from leaderboard.boards import Leaderboard
from leaderboard.comparison import entry_key
from leaderboard.copies import mark_baseline_copies
from leaderboard.featured import default_round
from leaderboard.views import not_shared, task_columns, viewers_board
from rounds.access import find_round
from rounds.models import Round

PAGE_SIZE = 50
_NEWS = 4
_NAMES_OFFERED = 200
_QUERY = ("sort", "page", "team", "public")
# Where what is personal goes. It is random, so that nobody's text can pass for it.
_GAP = secrets.token_hex(16)
_GAPS = {name: f"{_GAP}{name}{_GAP}" for name in ("email", "csrf_token", "own_notices", "own_rank")}
_STAND_IN = User(pk=0, email=_GAPS["email"])


@dataclass(frozen=True)
class _Page:
    """What all its viewers share."""

    pieces: list[bytes]
    """The HTML. Every second piece is the name of a gap."""
    digest: str
    round: Round
    places: dict[int, Json]
    disqualified: dict[int, str]
    """The reason, by team."""
    entrants: set[int] | None
    """The teams with a place, while places can still change."""


@require_safe
@not_shared
def featured(request: HttpRequest) -> HttpResponse:
    return _reply(request, partial(default_round, request.user))


@require_safe
@not_shared
def round_page(request: HttpRequest, slug: str) -> HttpResponse:
    return _reply(request, partial(find_round, request, slug))


@require_safe
@cache_control(no_cache=True)
def live(request: HttpRequest, slug: str) -> HttpResponse:
    """A visitor's page, whoever asks. Open boards poll it, and the gateway keeps it for a moment."""
    visitor = copy.copy(request)
    visitor.user = AnonymousUser()
    vars(visitor).pop("_messages", None)
    return _reply(visitor, partial(find_round, visitor, slug))


def _reply(request: HttpRequest, find: Callable[[], Round | None]) -> HttpResponse:
    viewer, rounds = request.user, crowds.visible_rounds(request)
    drawn_for = copy.copy(request)
    drawn_for.GET = _known_query(request.GET)  # type: ignore[assignment]

    def draw() -> _Page | None:
        round = find()
        if round and round.is_private and round.slug not in dict(rounds):
            raise Http404("The viewer was admitted just now, but not those who would share this page.")
        return _draw(drawn_for, round, rounds) if round else None

    if crowds.is_ordinary(viewer) and not len(messages.get_messages(request)):
        if viewer.is_authenticated:
            drawn_for.user = _STAND_IN
        address = request.scheme, request.get_host(), request.path, drawn_for.GET.urlencode()
        key = address, rounds, viewer.is_authenticated
        page = crowds.shared(request, key, draw, crowds.max_age(request))
    else:
        page = draw()
    return _fill_in(request, page) if page else render(request, "leaderboard/no_rounds.html")


def _known_query(query: QueryDict) -> QueryDict:
    """Leave out what the page does not read, like a tracker's parameters, since its links repeat the rest."""
    known = QueryDict(mutable=True)
    for name in _QUERY:
        if name in query:
            known.setlist(name, query.getlist(name)[-history.MOST_PICKED :])
    return known


def _fill_in(request: HttpRequest, page: _Page) -> HttpResponse:
    viewer, pieces = request.user, list(page.pieces)
    own, mine = dict.fromkeys(_GAPS, ""), None
    own["own_rank"] = '<span id="own-rank"></span>'
    if isinstance(viewer, User):
        own["email"] = escape(viewer.email)
        if team := viewer.team_id:
            mine = page.places.get(team)
            own.update(own_rank=_own_rank(page.round, viewer, mine), own_notices=_own_notices(page, team))
    # A token is masked anew each time, but holds for as long as its secret does.
    token = get_token(request) if viewer.is_authenticated else ""
    secret = request.META["CSRF_COOKIE"] if token else ""
    etag = f'"{hashlib.sha256(repr((page.digest, own, secret)).encode()).hexdigest()[:32]}"'
    own["csrf_token"] = token
    pieces[1::2] = [own[name.decode()].encode() for name in pieces[1::2]]
    content = b"".join(pieces)
    if mine:
        row = format_html('<tr data-team="{}"', mine["team_slug"]).encode()
        content = content.replace(row, row + b' class="mine"')
    reply = HttpResponse(content, headers={"ETag": etag})
    return get_conditional_response(request, etag, response=reply) or reply


def _own_rank(round: Round, member: User, mine: Json | None) -> str:
    """Return the link to the team's row. Without a row, the page still learns whose row to look out for."""
    slug = mine["team_slug"] if mine else getattr(member.team, "slug", "")
    address = reverse("round-team", args=[round.slug, slug])
    link = mine and format_html('<a class="own-rank" href="{}">Your team: rank {}</a>', address, mine["rank"])
    span = '<span id="own-rank" data-own data-team="{}" data-href="{}">{}</span>'
    return format_html(span, slug, address, link or "")


def _own_notices(page: _Page, team: int) -> str:
    if team not in page.disqualified and page.entrants is None:
        return ""
    context = {
        "round": page.round,
        "disqualified": team in page.disqualified,
        "reason": page.disqualified.get(team),
        "qualified": team in (page.entrants or ()),
    }
    return render_to_string("leaderboard/_own_notices.html", context)


def _draw(request: HttpRequest, round: Round, rounds: tuple[crowds.RoundLink, ...]) -> _Page:
    leaderboard = viewers_board(request, round)
    context = {**_context(request, leaderboard), "rounds": rounds, "gaps": _GAPS}
    context["csrf_token"] = _GAPS["csrf_token"]
    pieces = render_to_string("leaderboard/round.html", context, request).encode().split(_GAP.encode())
    digest = hashlib.sha256(b"".join(pieces)).hexdigest()
    if not request.user.is_authenticated:
        return _Page(pieces, digest, round, {}, {}, None)
    disqualified = dict(round.disqualifications.values_list("team", "reason"))
    qualifies = round.qualify_from and not round.published_at
    entrants = set(round.entrants.values_list("team", flat=True)) if qualifies else None
    return _Page(pieces, digest, round, leaderboard.places, disqualified, entrants)


def _context(request: HttpRequest, leaderboard: Leaderboard) -> Json:
    round, query = leaderboard.round, request.GET
    sort = query.get("sort", "")
    sort = sort if sort.removeprefix("-") in ("score", *leaderboard.columns) else "score"
    page = Paginator(range(leaderboard.count), PAGE_SIZE).get_page(query.get("page"))
    name = "table", sort, page.number, *(row["agent"] for row in leaderboard.baselines)
    table = leaderboard.cached(name, lambda: _table(leaderboard, sort, page.object_list))
    # One table serves every query, so its links to other orders learn the rest of this one here.
    if rest := urlencode([(name, each) for name in ("team", "public") for each in query.getlist(name)]):
        table = table.replace('<a href="?', f'<a href="?{escape(rest)}&amp;')
    is_public = not round.is_private and (crowds.is_ordinary(request.user) or "public" in query)
    source = reverse("round-live" if is_public else "round", args=[round.slug])
    return {
        "leaderboard": leaderboard,
        "round": round,
        "source": f"{source}?{query.urlencode()}".removesuffix("?"),
        "order": leaderboard.cached("order", lambda: _order(leaderboard)),
        "news": history.latest(leaderboard, _NEWS),
        "page": page,
        "table": mark_safe(table),
        "tasks": task_columns(round),
        "baselines_to_come": leaderboard.view == "live"
        and len(leaderboard.baselines) < len(round.baseline_agents),
        "unranked": leaderboard.unranked,
        "bundle": leaderboard.bundle,
        **_history(leaderboard, query),
        **round.format.board_context(leaderboard),
    }


def _order(leaderboard: Leaderboard) -> str:
    """Return the keys of all rows by rank, from which an open board works out moves between its pages."""
    rows = leaderboard.standings().values_list("team_slug", "agent")
    return " ".join(entry_key(*row) for row in rows)


def _history(leaderboard: Leaderboard, query: QueryDict) -> Json:
    asked = {text: history.find_team(leaderboard, text) for text in query.getlist("team") if text.strip()}
    picked = list(dict.fromkeys(filter(None, asked.values())))

    def names() -> str:
        teams = leaderboard.standings().values_list("team_name", flat=True)[:_NAMES_OFFERED]
        return "".join(format_html('<option value="{}"></option>', name) for name in dict.fromkeys(teams))

    chart = history.leaders_chart(leaderboard, picked)
    return {
        "chart": chart,
        "picked": picked,
        "not_found": [text for text, slug in asked.items() if not slug],
        "team_options": mark_safe(leaderboard.cached("names", names)) if chart else "",
    }


def _table(leaderboard: Leaderboard, sort: str, places: Any) -> str:
    """Render these places of the standings, the same for every viewer. It is empty if there is no row."""
    if leaderboard.board is None:
        return ""
    round = leaderboard.round
    shown = leaderboard.rows(leaderboard.standings(sort)[places.start : places.stop])
    shown = mark_baseline_copies(leaderboard, shown)
    columns = task_columns(round)
    if own := round.format.columns:
        columns = [{"name": name, "title": title, "weight": 1} for name, title in own.items()]
        for row in shown:
            row.update(tasks={name: row[name] for name in own})
            row.update(task_intervals={name: row[f"{name}_interval"] for name in own})
    rows, scale = drawing.table(_with_baselines(leaderboard, shown, sort), [each["name"] for each in columns])
    context = {
        "round": round,
        "rows": rows,
        "counts_runs": round.format.has_quota,
        "shows_live": leaderboard.is_published and round.scoring.held_out > 0,
        "scale": scale,
        "score_column": _column("score", sort),
        "tasks": [{**task, **_column(task["name"], sort)} for task in columns],
    }
    return render_to_string("leaderboard/_standings.html", context) if rows else ""


def _with_baselines(leaderboard: Leaderboard, rows: list[Json], sort: str) -> list[Json]:
    """Merge the baselines into a page's rows, each where its score would put it."""
    column = sort.removeprefix("-")
    if not leaderboard.baselines:
        return rows

    def score(row: Json) -> float:
        return float(row["score"] if column == "score" else row["tasks"][column])

    return sorted([*rows, *leaderboard.baselines], key=score, reverse=column == sort)


def _column(name: str, sort: str) -> Json:
    direction = {name: "descending", f"-{name}": "ascending"}.get(sort)
    return {"direction": direction, "sort": f"-{name}" if sort == name else name}

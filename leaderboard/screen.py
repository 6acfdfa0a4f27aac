"""The board for a projector, and for another site's frame. Both show what the public sees, whoever asks."""

from csp.decorators import csp_replace
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.cache import cache_control
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.http import require_safe

from geoshield.wire import Json
from leaderboard import crowds, drawing, history
from leaderboard.boards import Leaderboard, board_for
from leaderboard.cache import with_etag
from leaderboard.comparison import entry_key
from leaderboard.models import Board, Standing
from leaderboard.sharing import public_round
from leaderboard.views import not_shared
from rounds.access import find_round
from rounds.models import Round
from submissions.models import PlayedEpisode

MOST_ROWS = 1000
_ROWS_ON_SCREEN, _ROWS_IN_FRAME = 100, 10
# Anyone may ask for any number of rows, and a list for each number would fill the process's memory.
_ROWS_KEPT = (10, 30, 100, 300, MOST_ROWS)
_NEWS = 5
_ANNOUNCEMENTS = 3
_TEAMS_REPLAYED = 3


@require_safe
@not_shared
def screen(request: HttpRequest, slug: str) -> HttpResponse:
    """An organizer who is signed in on the hall's computer must not project a frozen or sealed board."""
    round = find_round(request, slug)

    def draw() -> str:
        leaderboard = board_for(round, None)
        context = {
            **_top_rows(request, leaderboard, _ROWS_ON_SCREEN),
            "news": history.latest(leaderboard, _NEWS),
            "announcements": round.announcements.all()[:_ANNOUNCEMENTS],
            "replays": [] if request.GET.get("replays") == "off" else _replays(leaderboard),
        }
        return render_to_string("leaderboard/screen.html", context, request)

    page = crowds.shared(request, request.build_absolute_uri(), draw, crowds.max_age(request))
    return with_etag(request, HttpResponse(page))


@require_safe
@cache_control(no_cache=True)
@xframe_options_exempt
@csp_replace({"frame-ancestors": ["*"], "form-action": ["'none'"]})  # type: ignore[arg-type]
def embed(request: HttpRequest, slug: str) -> HttpResponse:
    """The only page that may be framed. It reads no cookie, sets none, and has nothing to act on."""
    context = _top_rows(request, board_for(public_round(slug), None), _ROWS_IN_FRAME)
    return with_etag(request, render(request, "leaderboard/embed.html", context))


def _top_rows(request: HttpRequest, leaderboard: Leaderboard, default: int) -> Json:
    """Return the context of the first rows, as many as `?top=` asks for."""
    asked = request.GET.get("top", "")
    count = min(max(int(asked), 1), MOST_ROWS) if asked.isdecimal() and len(asked) < 10 else default
    kept = next(size for size in _ROWS_KEPT if size >= count)

    def find() -> list[Json]:
        standings = list(leaderboard.standings()[:kept])
        rows = drawing.table([leaderboard.row(each) for each in standings], [])[0]
        last_seen = _last_seen(leaderboard, standings)
        return [
            {**row, "key": entry_key(each.team_slug, each.agent_id), "last_seen": seen}
            for row, each, seen in zip(rows, standings, last_seen, strict=True)
        ]

    rows = leaderboard.cached(("top", kept), find)[:count]
    order = " ".join(row["key"] for row in rows)
    return {"leaderboard": leaderboard, "round": leaderboard.round, "rows": rows, "order": order}


def _last_seen(leaderboard: Leaderboard, rows: list[Standing]) -> list[Json | None]:
    """Return each published row's rank and score on the last board that the public saw, if it was on one."""
    round = leaderboard.round
    if not leaderboard.is_published or round.format.seals_scores:
        return [None] * len(rows)
    if frozen := round.boards.filter(kind=Board.Kind.FROZEN, as_of=round.freezes).only("pk").first():
        seen: dict[object, Json] = {
            (row["team"], row["agent"]): dict(row)
            for row in frozen.standings.values("team", "agent", "rank", "score")
        }
        return [seen.get((row.team_id, row.agent_id)) for row in rows]
    return [
        {"rank": row.figures.get("live_rank", row.rank), "score": row.figures.get("live_score", row.score)}
        for row in rows
    ]


def _replays(leaderboard: Leaderboard) -> list[Json]:
    """Return replays for between times: the round's own once published, or else the last public round's."""
    if not leaderboard.is_published:
        published = Round.objects.visible_to(None).exclude(published_at=None).filter(withdrawn_at=None)
        earlier = next(
            (each for each in published.order_by("-published_at") if not each.withheld_tasks), None
        )
        if earlier is None:
            return []
        leaderboard = board_for(earlier, None)
    if not leaderboard.is_published or leaderboard.round.withheld_tasks:
        return []
    return leaderboard.cached(("replays", leaderboard.round.title), lambda: _best_episodes(leaderboard))


def _best_episodes(leaderboard: Leaderboard) -> list[Json]:
    """Return each leading team's best episode of each task."""
    round, found = leaderboard.round, []
    for row in leaderboard.standings()[:_TEAMS_REPLAYED]:
        played = PlayedEpisode.objects.filter(submission=row.submission_id, failure="")
        for task in reversed(round.tasks):
            if (
                best := played.filter(task=task)
                .defer("actions", "record")
                .order_by("-score", "index")
                .first()
            ):
                about = f"Rank {row.rank} in {round.title}"
                found.append({"url": best.get_absolute_url(), "team": row.team_name, "about": about})
    return found

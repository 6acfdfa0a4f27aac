"""The pages of a round: its board, a team on it, and two entries side by side."""

from datetime import datetime
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import content_disposition_header
from django.utils.safestring import mark_safe
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from geoshield import RequestError
from geoshield.wire import Json
from leaderboard import analysis, comparison, drawing, runs, spreadsheet
from leaderboard.boards import Leaderboard, board_for
from leaderboard.cache import with_etag
from leaderboard.copies import mark_baseline_copies
from leaderboard.featured import default_round
from rounds.access import find_round
from rounds.models import Round

PAGE_SIZE = 50

_not_shared = cache_control(private=True, no_cache=True)


@require_safe
@_not_shared
def featured(request: HttpRequest) -> HttpResponse:
    round = default_round(request.user)
    return _board_page(request, round) if round else render(request, "leaderboard/no_rounds.html")


@require_safe
@_not_shared
def round_page(request: HttpRequest, slug: str) -> HttpResponse:
    return _board_page(request, find_round(request, slug))


@require_safe
@_not_shared
def team_page(request: HttpRequest, slug: str, team: str) -> HttpResponse:
    leaderboard = _leaderboard(request, find_round(request, slug))
    round = leaderboard.round
    # Where a team has a row for each agent, `?agent=ID` chooses one; the default is its best.
    rows, agent = list(leaderboard.standings().filter(team_slug=team)), request.GET.get("agent")
    standing = next((each for each in rows if agent in (None, str(each.agent_id))), None)
    if standing is None:
        raise Http404("There is no such row on this board.")
    assert leaderboard.board
    row = leaderboard.row(standing)
    if round.format.ranks_jointly:
        template, own = round.format.team_page(leaderboard, team)
        return render(request, template, {"leaderboard": leaderboard, "round": round, "row": row, **own})
    scale = drawing.Scale(0, 1, 0.2)
    own_runs = runs.counting(round, leaderboard.board.as_of).filter(team=standing.team_id)
    if standing.agent_id:
        own_runs = own_runs.filter(agent=standing.agent_id)
    context = {
        "row": row,
        "entry": comparison.entry_key(team, standing.agent_id),
        "other_agents": [each for each in rows if each is not standing],
        "tasks": [
            {
                **task,
                "bar": scale.bar(row["tasks"][task["name"]], row["task_intervals"][task["name"]]),
                "baselines": [baseline["tasks"][task["name"]] for baseline in leaderboard.baselines],
            }
            for task in _tasks(round)
        ],
        "chart": _chart(leaderboard, analysis.records(own_runs, [standing])),
    }
    return _render(request, "team", leaderboard, context)


@require_safe
@_not_shared
def comparison_page(request: HttpRequest, slug: str) -> HttpResponse:
    leaderboard = _leaderboard(request, find_round(request, slug))
    choices = comparison.choices(leaderboard)
    first = request.GET.get("first") or next((key for key, _ in choices), "")
    second = request.GET.get("second") or next((key for key, _ in choices if key != first), "")
    context: Json = {"choices": choices, "sides": {"first": first, "second": second}}
    if len(choices) < 2:
        return _render(request, "comparison", leaderboard, context)
    try:
        names, lines = comparison.between(leaderboard, first, second)
    except RequestError as error:
        return _render(request, "comparison", leaderboard, {**context, "error": error}, status=404)
    paired = [line for line in lines if "interval" in line]
    scale = drawing.Scale.around([0, *(end for line in paired for end in line["interval"])])
    for line in paired:
        line["bar"] = scale.bar(line["difference"], line["interval"], sign="+")
    # The verdict names the leader, so its margin is counted from the leader's side.
    difference, (low, high) = lines[0]["difference"], lines[0]["interval"]
    margin = (-difference, (-high, -low)) if high < 0 else (difference, (low, high))
    context["margin"] = scale.bar(*margin, sign="+")
    context.update(first=names[0], second=names[1], lines=lines, zero=f"{scale.percent(0)}%")
    return _render(request, "comparison", leaderboard, context)


@require_safe
@_not_shared
def spreadsheet_file(request: HttpRequest, slug: str) -> HttpResponse:
    """The board that the page shows, for a spreadsheet. The API's CSV knows no login, and has no BOM."""
    leaderboard = _leaderboard(request, find_round(request, slug))
    name = content_disposition_header(True, f"{slug}-{leaderboard.view}.csv") or ""
    content = leaderboard.cached(("csv", "score"), lambda: spreadsheet.to_csv(leaderboard, "score"))
    headers = {"Content-Disposition": name, "Content-Type": "text/csv; charset=utf-8"}
    return with_etag(request, HttpResponse(content.encode("utf-8-sig"), headers=headers))


def _board_page(request: HttpRequest, round: Round) -> HttpResponse:
    leaderboard = _leaderboard(request, round)
    sort = request.GET.get("sort", "")
    sort = sort if sort.removeprefix("-") in ("score", *leaderboard.columns) else "score"
    page = Paginator(range(leaderboard.count), PAGE_SIZE).get_page(request.GET.get("page"))
    team_id = getattr(request.user, "team_id", None)
    mine = leaderboard.place_of(team_id) if team_id else None
    # The table's links repeat the query.
    name = "table", request.GET.urlencode(), *(row["agent"] for row in leaderboard.baselines)
    table = leaderboard.cached(name, lambda: _table(request, leaderboard, sort, page.object_list))
    if mine:
        own_row = format_html('<tr data-team="{}">', mine["team_slug"])
        table = table.replace(own_row, '<tr class="mine">')
    board = leaderboard.board
    context: Json = {
        "rounds": Round.objects.visible_to(request.user)
        .order_by("-opens", "-pk")
        .values("pk", "slug", "title"),
        "page": page,
        "table": mark_safe(table),
        "tasks": _tasks(round),
        "mine": mine,
        "chart": _chart(leaderboard, leaderboard.cached("records", lambda: board.records)) if board else None,
        "baselines_to_come": leaderboard.view == "live"
        and len(leaderboard.baselines) < len(round.baseline_agents),
        "unranked": leaderboard.unranked,
        "bundle": leaderboard.bundle,
        "disqualification": round.disqualifications.filter(team=team_id).first() if team_id else None,
        "qualified": round.entrants.filter(team=team_id).exists()
        if team_id and round.qualify_from_id
        else None,
        **round.format.board_context(leaderboard),
    }
    reply = _render(request, "round", leaderboard, context)
    # A member's page has a new CSRF token each time.
    return reply if request.user.is_authenticated else with_etag(request, reply)


def _table(request: HttpRequest, leaderboard: Leaderboard, sort: str, places: Any) -> str:
    """Render these places of the standings, the same for every viewer. It is empty if there is no row."""
    if leaderboard.board is None:
        return ""
    round = leaderboard.round
    shown = leaderboard.rows(leaderboard.standings(sort)[places.start : places.stop])
    shown = mark_baseline_copies(leaderboard, shown)
    columns = _tasks(round)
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
    return render_to_string("leaderboard/_standings.html", context, request) if rows else ""


def _leaderboard(request: HttpRequest, round: Round) -> Leaderboard:
    """Return the viewer's board. With `?public` an organizer gets what everyone else does."""
    return board_for(round, None if "public" in request.GET else request.user)


def _render(
    request: HttpRequest, page: str, leaderboard: Leaderboard, context: Json, status: int = 200
) -> HttpResponse:
    shared = {"leaderboard": leaderboard, "round": leaderboard.round}
    return render(request, f"leaderboard/{page}.html", {**shared, **context}, status=status)


def _with_baselines(leaderboard: Leaderboard, rows: list[Json], sort: str) -> list[Json]:
    """Merge the baselines into a page's rows, each where its score would put it."""
    column = sort.removeprefix("-")
    if not leaderboard.baselines:
        return rows

    def score(row: Json) -> float:
        return float(row["score"] if column == "score" else row["tasks"][column])

    return sorted([*rows, *leaderboard.baselines], key=score, reverse=column == sort)


def _tasks(round: Round) -> list[Json]:
    facts = round.task_facts
    return [
        {"name": name, "title": facts[name]["title"], "weight": round.weights.get(name, 1)}
        for name in round.tasks
    ]


def _column(name: str, sort: str) -> Json:
    direction = {name: "descending", f"-{name}": "ascending"}.get(sort)
    return {"direction": direction, "sort": f"-{name}" if sort == name else name}


def _chart(leaderboard: Leaderboard, records: list[Json]) -> Json | None:
    """Return the chart of the best score, or None for a final, whose runs all finish together."""
    round, board = leaderboard.round, leaderboard.board
    if round.format.runs_at_close or board is None:
        return None
    ends: list[datetime | None] = [timezone.now(), round.closes, board.as_of]
    # The records are live scores, also once the held-out ones are out.
    levels = [{**row, "score": row.get("live_score", row["score"])} for row in leaderboard.baselines]
    return drawing.chart(records, levels, until=min(filter(None, ends)))

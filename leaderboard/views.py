"""The pages beside a round's own: a team in it, a team across rounds, and two entries side by side."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from geoshield import RequestError
from geoshield.wire import Json
from leaderboard import comparison, drawing, history, spreadsheet
from leaderboard.boards import Leaderboard, board_for
from leaderboard.cache import with_etag
from leaderboard.models import Standing
from rounds.access import find_round
from rounds.models import Round

not_shared = cache_control(private=True, no_cache=True)
_CHARTS_OF_TEAM = 6


@require_safe
@not_shared
def team_across_rounds(request: HttpRequest, team: str) -> HttpResponse:
    """A team's rows on all boards, as the public has them. Without such a row it does not exist."""
    entered = Standing.objects.filter(team_slug=team).values("board__round")
    scale = drawing.Scale(0, 1, 0.2)
    results: list[Json] = []
    for round in Round.objects.visible_to(request.user).filter(pk__in=entered).order_by("-opens", "-pk"):
        leaderboard = board_for(round, None)
        for standing in leaderboard.standings().filter(team_slug=team):
            row = leaderboard.row(standing)
            bar = scale.bar(row["score"], row["interval"])
            results.append({"leaderboard": leaderboard, "row": row, "bar": bar, "standing": standing})
    if not results:
        raise Http404("There is no such team on any board.")
    for result in results[:_CHARTS_OF_TEAM]:
        result["chart"] = history.row_chart(result["leaderboard"], result["standing"])
    context = {
        "name": results[0]["row"]["team"],
        "results": results,
        "round_count": len({result["leaderboard"].round.pk for result in results}),
        "best": min(results, key=lambda result: (result["row"]["rank"], -result["leaderboard"].count)),
    }
    return render(request, "leaderboard/across_rounds.html", context)


@require_safe
@not_shared
def team_page(request: HttpRequest, slug: str, team: str) -> HttpResponse:
    leaderboard = viewers_board(request, find_round(request, slug))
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
            for task in task_columns(round)
        ],
        "chart": history.row_chart(leaderboard, standing),
    }
    return _render(request, "team", leaderboard, context)


@require_safe
@not_shared
def comparison_page(request: HttpRequest, slug: str) -> HttpResponse:
    leaderboard = viewers_board(request, find_round(request, slug))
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
    context.update(first=names[0], second=names[1], lines=lines)
    return _render(request, "comparison", leaderboard, context)


@require_safe
@not_shared
def spreadsheet_file(request: HttpRequest, slug: str) -> HttpResponse:
    """The board that the page shows, for a spreadsheet. The API's CSV knows no login, and has no BOM."""
    leaderboard = viewers_board(request, find_round(request, slug))
    name = content_disposition_header(True, f"{slug}-{leaderboard.view}.csv") or ""
    content = leaderboard.cached(("csv", "score"), lambda: spreadsheet.to_csv(leaderboard, "score"))
    headers = {"Content-Disposition": name, "Content-Type": "text/csv; charset=utf-8"}
    return with_etag(request, HttpResponse(content.encode("utf-8-sig"), headers=headers))


def viewers_board(request: HttpRequest, round: Round) -> Leaderboard:
    """Return the viewer's board. With `?public` an organizer gets what everyone else does."""
    return board_for(round, None if "public" in request.GET else request.user)


def _render(
    request: HttpRequest, page: str, leaderboard: Leaderboard, context: Json, status: int = 200
) -> HttpResponse:
    shared = {"leaderboard": leaderboard, "round": leaderboard.round}
    return render(request, f"leaderboard/{page}.html", {**shared, **context}, status=status)


def task_columns(round: Round) -> list[Json]:
    facts = round.task_facts
    return [
        {"name": name, "title": facts[name]["title"], "weight": round.weights.get(name, 1)}
        for name in round.tasks
    ]

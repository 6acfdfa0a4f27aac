"""What opens when a duel is published: its replays by pair of teams, and its campaigns as a pack."""

from functools import partial

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.views import APIView

from environment.replays import render_replay
from geoshield import wire
from geoshield.formats.duel.plan import DEFENCE_TASK
from geoshield.wire import Json
from leaderboard.api import BUNDLE_TYPE
from leaderboard.boards import board_for
from rounds.access import find_round
from rounds.formats.duel.head_to_head import HeadToHead
from submissions.models import PlayedEpisode
from submissions.runs.episodes import replay_of

_MAX_ID_PREFIX = 50


@require_safe
@cache_control(private=True, no_cache=True)
def replay(request: HttpRequest, slug: str, blue: str, red: str, map: int) -> HttpResponse:
    """One team's defence against another's campaign, with the way to the pair's other maps."""
    round = find_round(request, slug)
    if not (round.campaigns_from_id and round.published_at):
        raise Http404("The replays of a duel open when it is published.")
    results = HeadToHead(board_for(round, None))
    defender, attacker = results.position(blue), results.position(red)
    if defender is None or attacker is None or defender == attacker or map >= results.plan.maps:
        raise Http404("The duel has no such episode.")
    context = _pairing(results, defender, attacker, map)
    index = results.plan.index(results.entries[attacker].duelist.seat, map)
    entry = results.entries[defender]
    episode = entry.run.episodes.filter(index=index).first() if entry.defended else None
    if episode is None:
        return render(request, "formats/duel/unplayed.html", context)
    if episode.cause:
        context["note"] = f"The defender's endpoint lost this episode, so it scores 0. {episode.cause.label}."
    env = DEFENCE_TASK.partition("/")[0]
    trajectory = partial(replay_of, episode)
    return render_replay(request, env, trajectory, episode.action_list, context, "formats/duel/replay.html")


def _pairing(results: HeadToHead, defender: int, attacker: int, map: int) -> Json:
    round, blue, red = results.round, results.rows[defender], results.rows[attacker]
    forfeited, duelist = results.forfeited(attacker), results.entries[attacker].duelist
    planning = PlayedEpisode.objects.filter(submission=duelist.campaign_run_id or 0, index=map)
    return {
        "round": round,
        "blue": blue,
        "red": red,
        "map": map,
        "maps": list(zip(results.table[defender, attacker].tolist(), forfeited, strict=True)),
        "forfeited": forfeited[map],
        "planning": planning.defer("actions").first(),
        "heading": f"{blue.team_name} against {red.team_name}, map {map}",
        "back_url": f"{reverse('round', args=[round.slug])}#head-to-head",
        "link_audience": "those who can see this round" if round.is_private else "",
    }


class CampaignsView(APIView):
    permission_classes = [AllowAny]

    @extend_schema(
        summary="A published duel's campaigns, as a case pack",
        responses={(200, BUNDLE_TYPE): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        round = find_round(request, slug).linked_rounds[-1]
        if not (round.campaigns_from_id and round.published_at):
            raise NotFound(f"the round {slug} is not a published duel, so it has no campaigns")
        results = HeadToHead(board_for(round, None))
        cases = results.plan.pack(
            round.slug[:_MAX_ID_PREFIX], [each.duelist.seat for each in results.entries]
        )
        headers = {
            "Content-Disposition": content_disposition_header(True, f"{round.slug}-pack.jsonl") or "",
            "Cache-Control": "private",
        }
        return HttpResponse("".join(f"{wire.dumps(case)}\n" for case in cases), BUNDLE_TYPE, headers=headers)

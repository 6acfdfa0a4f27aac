"""The leaderboard's routes of the platform API. An organizer's token shows the live board."""

from django.http import HttpResponse, StreamingHttpResponse
from django.utils.cache import patch_cache_control
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.pagination import PageNumberPagination
from rest_framework.permissions import AllowAny
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from geoshield.wire import Json
from leaderboard import bundling, crowds, spreadsheet
from leaderboard.boards import Leaderboard, board_for
from leaderboard.cache import with_etag
from leaderboard.copies import mark_baseline_copies
from leaderboard.models import Bundle
from leaderboard.serializers import LeaderboardSerializer
from rounds.access import find_round
from rounds.models import Round

BUNDLE_TYPE = "application/jsonl"

_SORT = OpenApiParameter(
    "sort", str, description="`score` or a task's name, best first; with a leading `-`, worst first."
)


class _RoundView(APIView):
    permission_classes = [AllowAny]

    def round(self, slug: str) -> Round:
        return find_round(self.request, slug)


class _BoardView(_RoundView):
    def make(self, leaderboard: Leaderboard) -> bytes:
        raise NotImplementedError

    def content(self, slug: str) -> bytes:
        """Return the caller's board. Those who get the public's and ask together share it."""
        request = self.request

        def own() -> bytes:
            return self.make(board_for(self.round(slug), request.user))

        if crowds.is_ordinary(request.user) and slug in dict(crowds.visible_rounds(request._request)):
            return crowds.shared(request._request, request.build_absolute_uri(), own)
        return own()


class LeaderboardView(_BoardView):
    @extend_schema(
        summary="A round's leaderboard",
        parameters=[_SORT, OpenApiParameter("page", int)],
        responses={200: LeaderboardSerializer},
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        return _revalidated(request, HttpResponse(self.content(slug), "application/json"))

    def make(self, leaderboard: Leaderboard) -> bytes:
        request, facts = self.request, _facts(leaderboard)

        def render() -> bytes:
            pages = PageNumberPagination()
            page = pages.paginate_queryset(leaderboard.standings(_sort(request)), request)
            shown = mark_baseline_copies(leaderboard, leaderboard.rows(page or []))
            rows = pages.get_paginated_response(shown).data
            rows.update(leaderboard.round.format.board_json(leaderboard))
            content: bytes = JSONRenderer().render({**facts, **rows, "baselines": leaderboard.baselines})
            return content

        # The links to other pages repeat the address.
        name = (
            "json",
            request.build_absolute_uri(),
            repr(facts),
            *(row["agent"] for row in leaderboard.baselines),
        )
        return leaderboard.cached(name, render)


class SpreadsheetView(_BoardView):
    @extend_schema(
        summary="A round's whole leaderboard as CSV",
        parameters=[_SORT],
        responses={(200, "text/csv"): OpenApiTypes.STR},
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        reply = HttpResponse(self.content(slug), "text/csv; charset=utf-8", headers=_download(f"{slug}.csv"))
        return _revalidated(request, reply)

    def make(self, leaderboard: Leaderboard) -> bytes:
        sort = _sort(self.request)
        return leaderboard.cached(("csv", sort), lambda: spreadsheet.to_csv(leaderboard, sort)).encode()


class BundleView(_RoundView):
    @extend_schema(
        summary="A published round's bundle, for `geoshield verify`",
        responses={(200, BUNDLE_TYPE): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        bundle = Bundle.objects.filter(round=self.round(slug)).first()
        if bundle is None:
            raise NotFound(f"the round {slug} is not published yet, so it has no bundle")
        headers = {
            "Content-Length": str(bundle.size),
            "ETag": f'"{bundle.digest}"',
            **({"Cache-Control": "private"} if bundle.round.is_private else {}),
            **_download(f"{slug}.jsonl"),
        }
        return StreamingHttpResponse(bundling.read(bundle), content_type=BUNDLE_TYPE, headers=headers)


def _revalidated(request: Request, reply: HttpResponse) -> HttpResponse:
    """Let only the caller keep the reply, and only if it asks each time whether that has changed."""
    patch_cache_control(reply, private=True, no_cache=True)
    return with_etag(request._request, reply)


def _sort(request: Request) -> str:
    return request.query_params.get("sort") or "score"


def _download(filename: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, filename) or ""}


def _facts(leaderboard: Leaderboard) -> Json:
    round = leaderboard.round
    return {
        "round": round.slug,
        "title": round.title,
        "kind": round.kind,
        "state": round.state,
        "view": leaderboard.view,
        "as_of": leaderboard.board.as_of if leaderboard.board else None,
        "provisional": leaderboard.provisional,
        "tasks": round.tasks,
        "weights": {task: float(round.weights.get(task, 1)) for task in round.tasks},
        "rank_by": round.rank_by,
        "episodes_per_task": round.episodes_per_task,
        "unranked": leaderboard.unranked,
        "bundle_digest": bundle.digest if (bundle := leaderboard.bundle) else None,
    }

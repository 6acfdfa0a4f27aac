"""The page that shows organizers which teams took the same actions as each other."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET

from accounts.access import organizer_required
from leaderboard import copies
from leaderboard.boards import board_for
from rounds.models import Round


@organizer_required
@require_GET
def matching_teams(request: HttpRequest, slug: str) -> HttpResponse:
    round = get_object_or_404(Round, slug=slug)
    groups = copies.matching_teams(board_for(round, request.user))
    context = {"round": round, "tasks": copies.comparable_tasks(round), "groups": groups}
    return render(request, "organize/copies.html", context)

"""The dashboard, which plays through the episode API from the browser, and replays of practice episodes."""

from contextlib import suppress
from functools import partial

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from environment.admission import share_refusal
from environment.episodes import history_for
from environment.replays import render_replay, seconds_over_share
from environment.sweep import expiry_of
from geoshield import runner
from geoshield.errors import EngineError, UnavailableError
from geoshield.isolation import calls
from geoshield.registry import get_engine


@require_safe
def dashboard(request: HttpRequest) -> HttpResponse:
    return render(request, "dashboard/dashboard.html")


@require_safe
@cache_control(no_cache=True)
def plugin_view(request: HttpRequest, env: str) -> HttpResponse:
    """Serve the JavaScript module that an environment's package ships."""
    try:
        if path := get_engine(env).dashboard_view:
            return HttpResponse(path.read_bytes(), content_type="text/javascript; charset=utf-8")
    except (UnavailableError, OSError):
        pass
    raise Http404("There is no such view.")


@require_safe
def explanation(request: HttpRequest, session_id: str) -> HttpResponse:
    """Say what decided a practice episode. Until it has finished, that would give its answer away."""
    if wait := seconds_over_share(request):
        return JsonResponse({"detail": share_refusal(wait)}, status=429, headers={"Retry-After": str(wait)})
    row, actions = history_for(request.user, session_id)
    text = ""
    # The dashboard still has the episode's feedback to show.
    with suppress(EngineError, UnavailableError):
        text = calls.run(runner.explanation, row.engine, row.case, actions) if row.done else ""
    return JsonResponse({"explanation": text})


@require_safe
def replay(request: HttpRequest, session_id: str) -> HttpResponse:
    row, actions = history_for(request.user, session_id)
    query = {"env": row.env.removesuffix("-v1"), "task": str(row.task_id)}
    # The dashboard has no token, which a team's episode needs.
    if row.team_id is None:
        query.update(seed=row.seed, episode=row.id)
    back_url = reverse("dashboard", query=query)
    context = {
        "heading": "Practice episode",
        "back_url": back_url,
        "link_expires": expiry_of(row.id),
        "link_audience": "" if row.team_id is None else "your team",
    }
    return render_replay(request, row.env, partial(row.trajectory, actions), actions, context)

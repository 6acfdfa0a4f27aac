"""The page that replays an episode, be it a practice one or a submission's."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from environment.admission import account_for, share_refusal
from environment.turns import TURNS
from geoshield import wire
from geoshield.errors import EngineError, UnavailableError
from geoshield.wire import Json

View = TypeVar("View", bound=Callable[..., HttpResponse])


def takes_turns(view: View) -> View:
    """Mark a page that replays an episode. The gateway then serves it as practice, in its caller's turn."""
    view.takes_turns = True  # type: ignore[attr-defined]
    return view


def seconds_over_share(request: HttpRequest) -> int:
    return TURNS.seconds_over_share(account_for(request))


def render_replay(
    request: HttpRequest,
    env: str,
    trajectory: Callable[[], Json],
    actions: list[Any],
    context: Json,
    template: str = "replay.html",
) -> HttpResponse:
    """Render the replay, for a view that `takes_turns`.

    If the environment is gone or broken, or the caller has had its share of time, the page says so and lists
    the stored `actions`.
    """
    if wait := seconds_over_share(request):
        response = _unavailable(request, share_refusal(wait), actions, context, status=429)
        response["Retry-After"] = wait
        return response
    try:
        replay = trajectory()
    except EngineError as error:
        return _unavailable(request, str(error), actions, context)
    except UnavailableError:
        return _unavailable(request, f"this site cannot load the environment {env}", actions, context)
    return render(request, template, {**context, "replay": replay})


def _unavailable(
    request: HttpRequest, cause: str, actions: list[Any], context: Json, status: int = 200
) -> HttpResponse:
    context = {**context, "cause": cause, "actions": map(wire.dumps, actions)}
    return render(request, "replay_unavailable.html", context, status=status)

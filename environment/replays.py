"""The page that replays an episode, be it a practice one or a submission's."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import ResolverMatch

from environment.admission import account_for, share_refusal
from environment.turns import TURNS
from geoshield import wire
from geoshield.errors import EngineError, UnavailableError
from geoshield.wire import Json


def takes_turns(route: ResolverMatch) -> bool:
    """Whether the page replays an episode, which its route says by a name that ends in `-replay`.

    The gateway serves such a page as practice, in its caller's turn.
    """
    return (route.url_name or "").endswith("-replay")


def seconds_over_share(request: HttpRequest) -> int:
    return TURNS.seconds_over_share(account_for(request))


def render_replay(
    request: HttpRequest,
    env: str,
    trajectory: Callable[[], Json | list[Json]],
    actions: list[Any],
    context: Json,
    template: str = "replay.html",
) -> HttpResponse:
    """Render the replay, for a page that `takes_turns`.

    If the environment is gone or broken, or the caller has had its share of time, the page says so and lists
    the stored `actions`. With `side_by_side` in the context, `trajectory` returns a list of named episodes.
    """
    assert request.resolver_match and takes_turns(request.resolver_match)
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

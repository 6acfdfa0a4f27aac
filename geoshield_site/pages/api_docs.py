"""The page /docs: commands to start with, and Swagger UI on one of the OpenAPI documents."""

import json
import shlex

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from environment.openapi.episode_api import request_examples
from event.look import shown_engines
from geoshield.engine import Engine
from geoshield.registry import DEFAULT_ENV, all_engines, short_name
from geoshield_site.api import agent_protocol
from submissions.pages.commands import site_url

_PLATFORM = "platform"


@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    site = site_url(request)
    engines = {short_name(engine): engine for engine in all_engines()}
    shown = [short_name(engine) for engine in shown_engines()]
    chosen = request.GET.get("api", DEFAULT_ENV if DEFAULT_ENV in shown else shown[0])
    if chosen == _PLATFORM:
        document, commands = reverse("platform-openapi"), _platform_commands(f"{site}/api/v1")
    elif chosen in engines:
        base = f"/envs/{chosen}"
        document, commands = f"{base}/openapi.json", _episode_commands(site + base, engines[chosen])
    else:
        raise Http404("There is no such API.")
    tabs = {name: engine.title for name, engine in engines.items() if name in (*shown, chosen)}
    tabs[_PLATFORM] = "Platform"
    context = {"tabs": tabs, "chosen": chosen, "document": document, "commands": commands}
    calls = [(name, *map(json.dumps, pair)) for name, pair in agent_protocol.examples().items()]
    return render(request, "environment/docs.html", {**context, "agent_calls": calls})


def _episode_commands(base: str, engine: Engine) -> dict[str, str]:
    examples = request_examples(engine)
    session_id = examples["StateRequest"]["session_id"]
    return {
        "Start an episode": _curl(f"{base}/reset", examples["ResetRequest"]),
        "Act": _curl(f"{base}/step", examples["StepRequest"]),
        "See the steps so far": _curl(f"{base}/trajectory?session_id={session_id}"),
        "Read the rules": _curl(f"{base}/info"),
    }


def _platform_commands(base: str) -> dict[str, str]:
    return {
        "List the rounds": _curl(f"{base}/rounds"),
        "Read a leaderboard": _curl(f"{base}/rounds/practice/leaderboard"),
        "See your team, with a token from the portal": (
            f'{_curl(f"{base}/team")} -H "Authorization: Bearer $GEOSHIELD_TOKEN"'
        ),
    }


def _curl(url: str, body: object = None) -> str:
    return shlex.join(["curl", url, *([] if body is None else ["-d", json.dumps(body)])])

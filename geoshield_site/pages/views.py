import shlex

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.models import Team
from environment.descriptions import listing
from event.look import shown_engines
from geoshield.engine import Engine
from geoshield.registry import DEFAULT_ENV, get_engine
from geoshield.wire import Json
from geoshield_site.pages.radar import contacts
from leaderboard import featured
from rounds.models import Round
from submissions.models import Submission
from submissions.pages.commands import first_commands

FEATURED_ENV = "watch"


def _newest_versions(engines: list[Engine]) -> list[Json]:
    """List each environment once, in its newest version, with the others under `older`."""
    versions: dict[str, list[Engine]] = {}
    for engine in engines:
        versions.setdefault(engine.name, []).append(engine)
    by_age = (sorted(family, key=lambda engine: -engine.version) for family in versions.values())
    return [{**listing(newest), "older": list(map(listing, older))} for newest, *older in by_age]


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    engines = shown_engines()
    environments = sorted(_newest_versions(engines), key=lambda each: each["name"] != FEATURED_ENV)
    shows_default = get_engine(DEFAULT_ENV) in engines
    reset = "/reset" if shows_default else f"/envs/{environments[0]['name']}/reset"
    context = {
        "environments": environments,
        "featured_env": FEATURED_ENV,
        "task_count": sum(len(environment["tasks"]) for environment in environments),
        "contacts": contacts(environments),
        "team_count": Team.objects.count(),
        "scored_count": Submission.objects.filter(
            status="finished", round__in=Round.objects.visible_to(request.user)
        ).count(),
        "top": featured.top(request.user),
        "commands": first_commands(request, None),
        "reset_command": shlex.join(["curl", "-X", "POST", request.build_absolute_uri(reset)]),
    }
    return render(request, "pages/home.html", context)

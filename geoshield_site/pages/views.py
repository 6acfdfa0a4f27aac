import shlex

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.models import Team
from environment.descriptions import listing
from event.look import shown_engines
from geoshield_site.pages.radar import contacts
from leaderboard import featured
from rounds.models import Round
from submissions.models import Submission
from submissions.pages.commands import first_commands

FEATURED_ENV = "watch"


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    environments = sorted(map(listing, shown_engines()), key=lambda each: each["name"] != FEATURED_ENV)
    shows_default = any(environment["default"] for environment in environments)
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

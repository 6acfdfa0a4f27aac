"""Template tags that say whether agents are connected, and give the commands that connect or check one."""

from django import template
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest

from accounts.models import Team
from submissions.links.socket import connections
from submissions.models import Agent, Submission
from submissions.pages import commands

register = template.Library()


@register.simple_tag
def connected_agents(team: Team) -> set[int]:
    return set(connections.live().filter(agent__team=team).values_list("agent", flat=True))


@register.simple_tag
def connect_command(request: HttpRequest, agent: Agent) -> str:
    return commands.connect(request, agent)


register.filter(commands.spec_of)


@register.simple_tag
def check_command(submission: Submission) -> str:
    return commands.check(submission)


@register.simple_tag
def late_starts(team: Team) -> QuerySet[Submission]:
    """Return the team's nominations whose final has closed, and which wait for their agent."""
    late = team.submissions.filter(status__in=Submission.UNFINISHED, cases_sent=False).exclude(error="")
    return late.select_related("round", "agent")


@register.simple_tag
def reconnect_seconds() -> int:
    return int(settings.GEOSHIELD_RECONNECT_SECONDS)

"""Commands for a team to copy."""

import re
import shlex

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from accounts.access import user_of
from accounts.models import Team
from accounts.trials import acting_team
from geoshield import __version__
from geoshield.agents.loading import AGENT_NAMES
from geoshield.registry import default_task_names
from geoshield.runner import DEFAULT_REPLY_SECONDS
from rounds.models import Round
from submissions.intake.accepting import contest_tasks
from submissions.models import Agent, AgentKind, Submission
from submissions.pages.starter import starter_agent
from submissions.runs.at_home import tasks_for_home

WHEEL_NAME = f"geoshield-{__version__}-py3-none-any.whl"

_STARTER_SPEC = "mine:act"
_DEFAULT_ROUND = "practice"


def site_url(request: HttpRequest) -> str:
    return settings.SITE_URL or request.build_absolute_uri("/").rstrip("/")


def install(request: HttpRequest) -> str:
    """Name the wheel itself, since pip tells a wheel by its URL and would take /kit for a source archive."""
    return shlex.join(["pip", "install", site_url(request) + reverse("kit-wheel", args=[WHEEL_NAME])])


def spec_of(agent: Agent) -> str:
    """Return the kit's `--agent` for this agent, or nothing if that is unknown.

    A kit of release 1.1.0 does not tell it, but by default names the agent after it.
    """
    is_spec = agent.name in AGENT_NAMES or re.fullmatch(r"\w[\w.]*:[\w.]+", agent.name)
    return agent.spec or (agent.name if is_spec else "")


def connect(request: HttpRequest, agent: Agent) -> str:
    """Return the command that connects this very agent, with a placeholder if its code is unknown."""
    # A spec can be any command, so it is not shown to an organizer who looks at another team's run.
    is_own = acting_team(user_of(request)) == agent.team
    words = [(is_own and spec_of(agent)) or "MODULE:FUNCTION", "--connect", "--name", agent.name]
    return shlex.join(["geoshield", "agent", *words, "--site", site_url(request)])


def first_commands(request: HttpRequest, round: Round | None, *options: str) -> dict[str, object]:
    """Return the way to a first score in the round, with the simplest kind of agent that it takes."""
    kinds = round.kinds if round else [AgentKind.CONNECTED]
    by_upload = AgentKind.CONNECTED not in kinds and AgentKind.UPLOAD in kinds
    by_url = kinds == [AgentKind.URL]
    agent = ["URL"] if by_url else ["--agent", _STARTER_SPEC, *(["--upload", "mine.py"] if by_upload else [])]
    chosen = ["--round", round.slug] if round and round.slug != _DEFAULT_ROUND else []
    return {
        "install": install(request),
        "starter": starter_agent(contest_tasks(round) if round else ()),
        "submit": shlex.join(["geoshield", "submit", *agent, *chosen, "--site", site_url(request), *options]),
        "by_upload": by_upload,
        "by_url": by_url,
    }


def trial(request: HttpRequest, round: Round) -> str:
    words = ["--agent", "random", "--round", round.slug, "--site", site_url(request), "--trial"]
    return shlex.join(["geoshield", "submit", *words])


def check(submission: Submission) -> str:
    """Return the command that calls a run's URL as the run did, or nothing if only the site has its tasks."""
    words = ["geoshield", "check", submission.url, "--team", submission.team.slug]
    if not (tasks := tasks_for_home(submission.tasks)):
        return ""
    if tasks != default_task_names():
        words += [word for task in tasks for word in ("--task", task)]
    if submission.reply_seconds != DEFAULT_REPLY_SECONDS:
        words += ["--reply-seconds", f"{submission.reply_seconds:g}"]
    return shlex.join(words)


def serve(team: Team, secret: str | None = None) -> str:
    words = ["geoshield", "agent", "rules", "--team", team.slug, "--port", "8000"]
    return shlex.join([*words, "--secret", secret] if secret else words)

"""Commands and a starter agent for a team to copy."""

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
from submissions.models import Agent

WHEEL_NAME = f"geoshield-{__version__}-py3-none-any.whl"

STARTER = """\
# mine.py
def act(request):
    observation = request["observation"]
    if request["env"] == "crisis":
        units = min(2, observation["idle_resources"]["fire_units"])
        return {"allocations": {"Downtown": {"dispatch_fire": units}}}
    if request["env"].startswith("triage"):
        return {"action": observation["available_actions"][0], "threat_level": 5}
    return {}  # The site's /docs has the actions of its other environments."""

_STARTER_SPEC = "mine:act"
_DEFAULT_ROUND = "practice"


def site_url(request: HttpRequest) -> str:
    return settings.SITE_URL or request.build_absolute_uri("/").rstrip("/")


def install(request: HttpRequest) -> str:
    """Name the wheel itself, since pip tells a wheel by its URL and would take /kit for a source archive."""
    return shlex.join(["pip", "install", site_url(request) + reverse("kit-wheel", args=[WHEEL_NAME])])


def submit(request: HttpRequest, round_slug: str | None, *options: str, spec: str = _STARTER_SPEC) -> str:
    chosen = ["--round", round_slug] if round_slug and round_slug != _DEFAULT_ROUND else []
    return shlex.join(
        ["geoshield", "submit", "--agent", spec, *chosen, "--site", site_url(request), *options]
    )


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


def first_commands(request: HttpRequest, round_slug: str | None, token: str = "") -> dict[str, str]:
    """Return the way to a first score. Without a token in it, the command asks for one."""
    options = ["--token", token] if token else []
    return {
        "install": install(request),
        "starter": STARTER,
        "submit": submit(request, round_slug, *options),
    }


def check(team: Team, url: str) -> str:
    return shlex.join(["geoshield", "check", url, "--team", team.slug])


def serve(team: Team, secret: str | None = None) -> str:
    words = ["geoshield", "agent", "rules", "--team", team.slug, "--port", "8000"]
    return shlex.join([*words, "--secret", secret] if secret else words)

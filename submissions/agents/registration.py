"""Registering, changing and retiring a team's agents."""

import base64
import secrets
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.encryption import encrypt
from accounts.models import Team
from accounts.names import clean_line, clean_name
from accounts.rosters import hold_team
from geoshield.agents.identity import free_name
from geoshield.errors import FieldError
from geoshield.protocol.causes import Cause
from geoshield.protocol.endpoints import DEFAULT_CONCURRENCY, MAX_CONCURRENCY, clean_token, clean_url
from geoshield.protocol.frames import MAX_SPEC_CHARS
from submissions.agents.addresses import is_allowed, networks_for
from submissions.models import MAX_LINK_CHARS, MAX_METHOD_CHARS, Agent, AgentKind, Submission
from submissions.refusals import NameTakenError, RefusalError

MAX_AGENTS = 100


def active_agents(team: Team) -> QuerySet[Agent]:
    return Agent.objects.filter(team=team, retired_at=None).order_by("-pk")


@transaction.atomic
def register_agent(
    team: Team,
    name: str,
    url: str,
    concurrency: int = DEFAULT_CONCURRENCY,
    auth_token: str = "",
    method: str = "",
    link: str = "",
    spec: str = "",
) -> tuple[Agent, str]:
    """Create an agent, and return it with its signing secret, which is never shown again.

    An empty `url` makes an agent that connects outward.
    """
    hold_team(team.pk)
    if active_agents(team).count() >= MAX_AGENTS:
        raise RefusalError(f"a team may have {MAX_AGENTS} agents; retire one first")
    kind, url = _kind_and_url(url, team)
    secret = _new_secret()
    agent = Agent.objects.create(
        team=team,
        name=_unused_name(team.pk, name),
        method=clean_line("method", method, MAX_METHOD_CHARS),
        link=_clean_link(link),
        spec=clean_line("spec", spec, MAX_SPEC_CHARS),
        kind=kind,
        url=url,
        concurrency=_clean_concurrency(concurrency),
        sealed_secret=encrypt(secret),
        sealed_token=encrypt(clean_token(auth_token)),
    )
    return agent, secret


@transaction.atomic
def change_agent(
    agent: Agent,
    name: str | None = None,
    url: str | None = None,
    concurrency: int | None = None,
    auth_token: str | None = None,
    method: str | None = None,
    link: str | None = None,
    spec: str | None = None,
) -> None:
    """Change an agent's settings. None leaves a value as it is; an empty token removes the token."""
    lock_active(agent)
    if name is not None:
        agent.name = _unused_name(agent.team_id, name, agent)
    if method is not None:
        agent.method = clean_line("method", method, MAX_METHOD_CHARS)
    if link is not None:
        agent.link = _clean_link(link)
    if spec is not None:
        agent.spec = clean_line("spec", spec, MAX_SPEC_CHARS)
    if url is not None:
        agent.kind, agent.url = _kind_and_url(url, agent.team)
        agent.code_sha256 = ""
    if concurrency is not None:
        agent.concurrency = _clean_concurrency(concurrency)
    if auth_token is not None:
        agent.sealed_token = encrypt(clean_token(auth_token))
        agent.submissions.filter(url=agent.url).update(sealed_token=agent.sealed_token)
    agent.save()


@transaction.atomic
def rotate_secret(agent: Agent) -> str:
    """Replace the signing secret and return the new one. A run under way goes on with the old one."""
    lock_active(agent)
    secret = _new_secret()
    agent.sealed_secret = encrypt(secret)
    agent.save()
    return secret


@transaction.atomic
def retire_agent(agent: Agent) -> None:
    """Retire an agent: keep its results, and erase its secrets."""
    lock_active(agent)
    if waiting := agent.submissions.filter(status__in=Submission.UNFINISHED).first():
        raise RefusalError(f"{waiting} still needs this agent; cancel it or let it end first")
    agent.retired_at = timezone.now()
    agent.sealed_secret = agent.sealed_token = ""
    agent.save()
    agent.submissions.update(sealed_token="")


def lock_active(agent: Agent) -> None:
    """Lock the agent's team and read the agent afresh."""
    hold_team(agent.team_id)
    agent.refresh_from_db()
    if agent.retired_at:
        raise RefusalError(f"the agent {agent.name!r} has been retired")


def free_agent_name(team: Team, name: str) -> str:
    """Return this name or, if one of the team's agents has it, the name with a number."""
    return free_name(name, active_agents(team).values_list("name", flat=True))


def _unused_name(team_id: int, text: str, renamed: Agent | None = None) -> str:
    """Commands find an agent by its name, so a team's agents must differ in more than letter case."""
    name = clean_name(text)
    others = Agent.objects.filter(team=team_id, retired_at=None).exclude(pk=renamed.pk if renamed else 0)
    if name.casefold() in map(str.casefold, others.values_list("name", flat=True)):
        raise NameTakenError("name", f"your team already has an agent called {name!r}; choose another name")
    return name


def _new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(33)).decode()


def _clean_concurrency(number: int) -> int:
    if not 1 <= number <= MAX_CONCURRENCY:
        raise FieldError("concurrency", f"it must be from 1 to {MAX_CONCURRENCY}")
    return number


def _clean_link(text: str) -> str:
    """An address for visitors to follow. The platform never calls it."""
    link = clean_line("link", text, MAX_LINK_CHARS)
    try:
        if link:
            URLValidator(schemes=["http", "https"])(link)
    except ValidationError:
        raise FieldError("link", "it must be a web address, like https://example.org/paper") from None
    if "@" in urlsplit(link).netloc:
        raise FieldError("link", "everyone sees it, so it must hold no user name or password")
    return link


def _kind_and_url(url: str, team: Team) -> tuple[AgentKind, str]:
    """Read the `url` of a request, where leaving it empty asks for an agent that connects outward."""
    return (AgentKind.URL, _callable_url(url, team)) if url else (AgentKind.CONNECTED, "")


def _callable_url(text: str, team: Team) -> str:
    """Validate a URL, refusing a forbidden IP literal early.

    The real guard is `submissions.links.url`, which also checks host names.
    """
    url = clean_url(text)
    try:
        address = ip_address(urlsplit(url).hostname or "")
    except ValueError:
        return url
    if not is_allowed(address, networks_for(team)):
        raise FieldError("url", f"{address} is not a public address. {Cause.FORBIDDEN_ADDRESS.advice}")
    return url

"""The database's record of which agents are connected, and to which web process."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Token
from accounts.trials import acting_team_ids
from geoshield.protocol.frames import SILENCE_SECONDS
from submissions.models import Agent, AgentConnection, Relay

_FORGET_AFTER = timedelta(hours=1)


class Reason(StrEnum):
    """Why the site closes an agent's socket. The values are part of the protocol."""

    REPLACED = "replaced"
    IN_USE = "in_use"
    UNAUTHORIZED = "unauthorized"
    UNKNOWN_AGENT = "unknown_agent"
    PROTOCOL = "protocol"
    TRY_LATER = "try_later"


class ClosingError(Exception):
    """The socket is to be closed, and its agent told why."""

    def __init__(self, reason: Reason, message: object) -> None:
        super().__init__(str(message))
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Admission:
    """What a socket was let in on. `key` tells it from the agent's earlier and later sockets."""

    key: str
    agent_id: int
    team_id: int
    token_digest: str


@dataclass(frozen=True, slots=True)
class Route:
    """The way to an agent's socket: a web process's address on the bus, and the socket's key there."""

    relay: str
    key: str


def replaced(temporarily: bool) -> ClosingError:
    """Return what a socket is told when the agent has another. It comes back after a temporary one."""
    if temporarily:
        return ClosingError(Reason.TRY_LATER, "another command is playing a run as this agent")
    return ClosingError(Reason.REPLACED, "another connection for the same agent has replaced this one")


def live() -> QuerySet[AgentConnection]:
    """Connections whose web process still reports. One that was killed leaves its rows behind."""
    return AgentConnection.objects.filter(relay__in=_live_relays().values("address"))


def count_connected() -> int:
    return live().count()


def is_connected(agent_id: int) -> bool:
    return live().filter(agent=agent_id).exists()


def find(agent_id: int) -> tuple[Route | None, set[str]]:
    """Return the route to the agent or, if there is none, the web processes that it could connect to."""
    found = live().filter(agent=agent_id).values_list("relay", "key").first()
    return (Route(*found), set()) if found else (None, set(_live_relays().values_list("address", flat=True)))


def forget(keys: Collection[str]) -> None:
    AgentConnection.objects.filter(key__in=keys).delete()


def report_alive(relay: str) -> None:
    now = timezone.now()
    if not Relay.objects.filter(address=relay).update(seen_at=now):
        Relay.objects.filter(seen_at__lt=now - _FORGET_AFTER).delete()
        Relay.objects.create(address=relay)
        AgentConnection.objects.exclude(relay__in=Relay.objects.values("address")).delete()


def report_stopped(relay: str) -> None:
    Relay.objects.filter(address=relay).delete()
    AgentConnection.objects.filter(relay=relay).delete()


def to_close(admissions: Collection[Admission]) -> dict[str, ClosingError]:
    """Return, by key, why each of these sockets may not stay. The number of queries does not grow."""
    agent_ids = {admission.agent_id for admission in admissions}
    current = {each.agent_id: each for each in AgentConnection.objects.filter(agent__in=agent_ids)}
    retired = set(
        Agent.objects.filter(pk__in=agent_ids).exclude(retired_at=None).values_list("pk", flat=True)
    )
    teams = acting_team_ids(Token.objects.filter(digest__in={each.token_digest for each in admissions}))
    closings = {}
    for each in admissions:
        if teams.get(each.token_digest) != each.team_id:
            message = "the token was revoked, or its owner may no longer act for the team"
            closings[each.key] = ClosingError(Reason.UNAUTHORIZED, message)
        elif each.agent_id in retired:
            closings[each.key] = ClosingError(Reason.UNKNOWN_AGENT, "the agent has been retired")
        elif each.agent_id not in current:
            closings[each.key] = ClosingError(Reason.TRY_LATER, "the site has lost its record of this socket")
        elif current[each.agent_id].key != each.key:
            closings[each.key] = replaced(current[each.agent_id].temporary)
    return closings


def _live_relays() -> QuerySet[Relay]:
    return Relay.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=SILENCE_SECONDS))

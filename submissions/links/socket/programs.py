"""Decides which program may play as a connected agent, so that one run is played by one program.

A program is a member together with a hash of the code that they run. The agent belongs to the program that
last connected as it. Another one gets it when it is idle, or by asking to take it over. The hash is the
program's own word, so this prevents mix-ups within a team and is no proof against a cheat.
"""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from accounts.rosters import hold_team
from submissions import notify_workers
from submissions.agents.registration import lock_active
from submissions.links.socket import connections
from submissions.links.socket.connections import Admission, ClosingError, Reason, Route
from submissions.models import Agent, AgentConnection, Submission
from submissions.refusals import RefusalError


@dataclass(frozen=True)
class Program:
    user_id: int
    code: str = ""
    """Empty for a program that does not say, as a kit of release 1.1.0."""


@dataclass(frozen=True)
class Handshake:
    """What a program says of itself when it opens an agent's socket."""

    program: Program
    instance: str = ""
    """Picked when the program starts, and kept when it connects again."""
    resuming: bool = False
    temporary: bool = False
    take_over: bool = False


@transaction.atomic
def claim(agent: Agent, program: Program) -> None:
    """Give the agent to a program that is about to use it. Raises `RefusalError` if it is in use."""
    lock_active(agent)
    if obstacle := _obstacle(agent, program):
        raise RefusalError(obstacle)
    _give(agent, program)


@transaction.atomic
def connect(admission: Admission, relay: str, handshake: Handshake) -> Route | None:
    """Make this the agent's connection, and return the route to the one that it replaces.

    Raises `ClosingError` if the program may not have the agent.
    """
    hold_team(admission.team_id)
    agent = Agent.objects.get(pk=admission.agent_id)
    earlier = connections.live().filter(agent=agent).first()
    # A laptop that has woken must not displace a program that was started meanwhile.
    if earlier and handshake.resuming and earlier.instance != handshake.instance:
        raise connections.replaced(earlier.temporary)
    if obstacle := _obstacle(agent, handshake.program):
        if handshake.resuming or not handshake.take_over:
            raise ClosingError(Reason.TRY_LATER if handshake.resuming else Reason.IN_USE, obstacle)
        begun = _unfinished(agent).filter(cases_sent=True, taken_over_after=None)
        begun.update(taken_over_after=F("episodes_done"))
    _give(agent, handshake.program)
    fields = {
        "instance": handshake.instance,
        "temporary": handshake.temporary,
        "connected_at": timezone.now(),
    }
    AgentConnection.objects.update_or_create(
        agent=agent, defaults={"relay": relay, "key": admission.key, **fields}
    )
    if agent.submissions.filter(status=Submission.Status.QUEUED).exclude(retry_at=None).update(retry_at=None):
        notify_workers.wake_after_commit()
    return Route(earlier.relay, earlier.key) if earlier else None


def _obstacle(agent: Agent, program: Program) -> str | None:
    """Return why the program may not have the agent unless it takes it over, and what it can do."""
    if agent.owner_id is None or Program(agent.owner_id, agent.code) == program:
        return None
    is_own = agent.owner_id == program.user_id
    whose = "other code of yours" if is_own else "a teammate's program"
    ways = "give this program another --name, or add --take-over"
    if connections.is_connected(agent.pk):
        return f"{whose} is connected as {agent.name!r}. Stop that, {ways}"
    runs = _unfinished(agent)
    if run := runs.filter(cases_sent=True).first():
        return (
            f"{whose} began {run} as {agent.name!r}, and resumes it if its command is repeated. "
            f"Otherwise cancel that run in the portal, {ways}"
        )
    # Until a case is sent, a member may still improve the code of their own nomination.
    if not is_own and (run := runs.exclude(submitted_by=program.user_id).first()):
        return f"{run} is waiting for {whose} to connect as {agent.name!r}. Leave it to that and {ways}"
    return None


def _unfinished(agent: Agent) -> QuerySet[Submission]:
    """Return the agent's runs that have yet to end, counting one that was stopped midway and may return."""
    may_return = Q(suspended=True, cases_sent=True, round__published_at=None)
    return agent.submissions.filter(Q(status__in=Submission.UNFINISHED) | may_return).order_by("pk")


def _give(agent: Agent, program: Program) -> None:
    agent.owner_id, agent.code = program.user_id, program.code
    agent.save(update_fields=["owner", "code"])

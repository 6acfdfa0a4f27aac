"""Chooses the `AgentLink` for a submission. The worker knows nothing else about the kinds of agent."""

from collections.abc import Callable

from geoshield.protocol.deadlines import Grace
from geoshield.protocol.latency import Latency
from geoshield.protocol.link import AgentLink
from submissions.links.socket import connections
from submissions.links.socket.link import SocketLink
from submissions.links.url import url_link
from submissions.models import AgentKind, Submission

_LINKS: dict[str, Callable[[Submission, Grace, Latency], AgentLink]] = {
    AgentKind.URL: url_link,
    AgentKind.CONNECTED: SocketLink,
}


def link_for(submission: Submission, grace: Grace, latency: Latency) -> AgentLink:
    """Return the link to the submission's agent, not yet opened. It is made where queries are allowed."""
    return _LINKS[submission.kind](submission, grace, latency)


def awaits_connection(submission: Submission) -> bool:
    """Return whether calling the agent is pointless, because it must connect to the site and has not."""
    return submission.kind == AgentKind.CONNECTED and not connections.is_connected(submission.agent_id)

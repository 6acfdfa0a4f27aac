"""Chooses the `AgentLink` for a submission. The worker knows nothing else about the kinds of agent."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from django.db import connection

from geoshield.protocol.deadlines import Grace
from geoshield.protocol.latency import Latency
from geoshield.protocol.link import AgentLink
from submissions.agents import storage
from submissions.links.sandbox.capacity import Place
from submissions.links.sandbox.limits import Limits
from submissions.links.sandbox.link import SandboxLink, Upload
from submissions.links.socket import connections
from submissions.links.socket.link import SocketLink
from submissions.links.url import url_link
from submissions.models import AgentKind, Submission

_LINKS: dict[str, Callable[[Submission, Grace, Latency], AgentLink]] = {
    AgentKind.URL: url_link,
    AgentKind.CONNECTED: SocketLink,
}
# Each holds a connection to the database for as long as it takes.
_unpacking = threading.Semaphore(2)


def link_for(submission: Submission, grace: Grace, latency: Latency, place: Place | None = None) -> AgentLink:
    """Return the link to the submission's agent, not yet opened. It is made where queries are allowed.

    An upload needs the `place` that was reserved when it was claimed.
    """
    if place is None:
        return _LINKS[submission.kind](submission, grace, latency)
    upload = Upload(
        partial(_unpack, submission.code_sha256),
        submission.spec,
        Limits(submission.cpus, submission.memory_mb),
        submission.model,
        submission.tokens_per_run,
    )
    earlier = (submission.log, submission.tokens_used)
    return SandboxLink(upload, place, submission.concurrency, submission.reply_seconds, latency, *earlier)


def progress_of(link: AgentLink) -> dict[str, Any]:
    """Return the fields of the submission that only this kind of link keeps up to date."""
    return {"log": link.log.text(), "tokens_used": link.model.used} if isinstance(link, SandboxLink) else {}


def awaits_connection(submission: Submission) -> bool:
    """Return whether calling the agent is pointless, because it must connect to the site and has not."""
    return submission.kind == AgentKind.CONNECTED and not connections.is_connected(submission.agent_id)


def _unpack(code_sha256: str, folder: Path) -> None:
    """This runs on the link's own thread, since a large upload must not hold up the renewal of leases."""
    with _unpacking:
        try:
            storage.unpack(code_sha256, folder)
        finally:
            connection.close()

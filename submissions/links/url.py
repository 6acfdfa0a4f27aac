"""The link to an agent at a URL. All of the platform's outbound HTTP passes the address check here."""

import socket
from functools import partial
from ipaddress import ip_address

from aiohttp import AddrInfoType

from accounts.encryption import decrypt
from geoshield.protocol.causes import ForbiddenAddressError
from geoshield.protocol.deadlines import Grace
from geoshield.protocol.endpoints import Endpoint
from geoshield.protocol.latency import Latency
from geoshield.protocol.link import AgentLink
from geoshield.protocol.pausing import PausingLink
from submissions.agents.addresses import Network, is_allowed, networks_for
from submissions.models import Submission


def url_link(submission: Submission, grace: Grace, latency: Latency) -> AgentLink:
    endpoint = Endpoint(
        url=submission.url,
        secret=decrypt(submission.agent.sealed_secret),
        token=decrypt(submission.sealed_token),
        concurrency=submission.concurrency,
        reply_seconds=submission.reply_seconds,
    )
    guard = partial(guarded_socket, networks_for(submission.team))
    return PausingLink(endpoint, grace, guard, latency, resumed=submission.cases_sent)


def guarded_socket(networks: list[Network], target: AddrInfoType) -> socket.socket:
    """Open a socket if its address is allowed. Checking here, after the lookup, defeats DNS rebinding."""
    family, kind, protocol, _, address = target
    if not is_allowed(ip_address(address[0]), networks):
        # The same words for every address: the client passes the error on only if all of a name's agree.
        raise ForbiddenAddressError("not a public address")
    return socket.socket(family, kind, protocol)

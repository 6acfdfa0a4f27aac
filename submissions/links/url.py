"""Opens HTTP links to agents. All of the platform's outbound HTTP passes the address check here."""

import socket
from ipaddress import ip_address

from aiohttp import AddrInfoType
from django.conf import settings

from geoshield.protocol.causes import ForbiddenAddressError
from geoshield.protocol.endpoints import Endpoint
from geoshield.protocol.grace import Grace
from geoshield.protocol.latency import Latency
from geoshield.protocol.link import AgentLink
from geoshield.protocol.pausing import PausingLink
from submissions.agents.addresses import is_allowed


def link_for(
    endpoint: Endpoint, grace: Grace | None = None, latency: Latency | None = None, resumed: bool = False
) -> AgentLink:
    return PausingLink(endpoint, grace or Grace(0), _guarded_socket, latency, resumed)


def _guarded_socket(target: AddrInfoType) -> socket.socket:
    """Open a socket if its address is allowed. Checking here, after the lookup, defeats DNS rebinding."""
    family, kind, protocol, _, address = target
    if not is_allowed(ip_address(address[0]), settings.GEOSHIELD_AGENT_NETWORKS):
        # The same words for every address: the client passes the error on only if all of a name's agree.
        raise ForbiddenAddressError("not a public address")
    return socket.socket(family, kind, protocol)

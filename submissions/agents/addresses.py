"""Decides which addresses the platform may call."""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

from django.conf import settings

from accounts.models import Team

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_LOOPBACK = (IPv4Network("127.0.0.0/8"), IPv6Network("::1/128"))
# Reserved for documentation, so no machine has them.
_NOBODYS: dict[int, Address] = {4: IPv4Address("203.0.113.113"), 6: IPv6Address("2001:db8::113")}
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_ISATAP_MARKS = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")
# `is_global` lets these through, on some versions of Python or on all.
_NOT_PUBLIC = (
    IPv4Network("168.63.129.16/32"),  # Azure's host agent
    IPv4Network("192.0.0.0/24"),  # protocol assignments
    IPv4Network("192.88.99.0/24"),  # 6to4 relays
    IPv6Network("2001::/23"),  # protocol assignments, Teredo among them
    IPv6Network("2002::/16"),  # 6to4
    IPv6Network("3fff::/20"),  # documentation
)


def networks_for(team: Team) -> list[Network]:
    """Return the networks, besides public addresses, on which this team's agents may be.

    A site on somebody's own machine calls loopback, but only for the operator's own teams. A tunnel can bring
    anyone to such a site, and nothing in a request says reliably that it came through one.
    """
    is_own = team.made_by_operator or team.for_trials
    return networks_for_organizers() if is_own else [*settings.GEOSHIELD_AGENT_NETWORKS]


def networks_for_organizers() -> list[Network]:
    """Return the networks, besides public addresses, on which the organizers' own servers may be."""
    return [*settings.GEOSHIELD_AGENT_NETWORKS, *(_LOOPBACK if settings.GEOSHIELD_LOCAL_AGENTS else ())]


def is_allowed(address: Address, networks: Iterable[Network]) -> bool:
    """Return whether `address` is on one of `networks`, or is the public address of another machine."""
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return any(address in network for network in networks) or (_is_public(address) and not _is_own(address))


def _is_own(address: Address) -> bool:
    """Whether this machine has the address. A call to it would reach our own services, past a firewall."""
    # A machine that is set to bind any address cannot tell in this way.
    return _can_bind(address) and not _can_bind(_NOBODYS[address.version])


def _can_bind(address: Address) -> bool:
    try:
        with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return False
    return True


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        embedded = IPv4Address(address.packed[12:])
        if address in _NAT64:
            return _is_public(embedded)
        if address not in _GLOBAL_UNICAST or address.scope_id:
            return False
        if address.packed[8:12] in _ISATAP_MARKS and not _is_public(embedded):
            return False
    special = address.is_multicast or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not special

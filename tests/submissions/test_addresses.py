from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accounts.organizers import add_team
from accounts.trials import trial_team
from geoshield.errors import FieldError
from organize.team_removal import remove_team
from submissions.agents import addresses
from submissions.agents.addresses import is_allowed
from submissions.agents.registration import register_agent
from tests.factories import make_team, signed_in

NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 127.9.9.9 168.63.129.16 169.254.169.254
    172.16.0.1 192.0.0.9 192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 224.0.0.1 233.1.1.1
    240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::8.8.8.8 ::ffff:127.0.0.1 ::ffff:0:127.0.0.1
    64:ff9b::7f00:1 64:ff9b:1::808:808 100::1 2001::1 2001:db8::1 2002:7f00:1:: 2606:4700::5efe:10.0.0.1
    3fff::1 fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 ff0e::1
""".split()  # noqa: SIM905
PUBLIC = ["8.8.8.8", "100.128.0.1", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"]


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_an_address_that_is_not_public_is_refused(address):
    assert not is_allowed(ip_address(address), [])


@pytest.mark.parametrize("address", PUBLIC)
def test_a_public_address_is_allowed(address):
    assert is_allowed(ip_address(address), [])


def test_the_operators_networks_are_allowed_and_no_more():
    networks = [ip_network("10.1.0.0/16"), ip_network("fd00::/64")]
    allowed = ["10.1.2.3", "::ffff:10.1.2.3", "fd00::5"]
    refused = ["10.2.0.1", "127.0.0.1", "fd00:0:0:1::5", "64:ff9b::a01:203"]
    assert [text for text in allowed + refused if is_allowed(ip_address(text), networks)] == allowed


@given(st.ip_addresses(v=4), st.sampled_from(["::", "::ffff:", "::ffff:0:", "64:ff9b::", "2600::5efe:"]))
def test_embedding_never_makes_a_refused_address_allowed(address: IPv4Address, prefix):
    assert is_allowed(address, []) or not is_allowed(IPv6Address(f"{prefix}{address}"), [])


def test_this_machines_own_address_is_refused_even_if_it_is_public(monkeypatch):
    monkeypatch.setattr(addresses, "_is_public", lambda address: True)
    assert not is_allowed(ip_address("127.0.0.1"), [])
    assert is_allowed(ip_address("127.0.0.1"), [ip_network("127.0.0.1/32")])


@pytest.mark.django_db
def test_a_team_that_took_the_slug_of_the_operators_gets_no_loopback(settings):
    settings.GEOSHIELD_AGENT_NETWORKS, settings.GEOSHIELD_LOCAL_AGENTS = [], True
    own = add_team("Owls", "own@example.org")[0]
    for team in (own, trial_team()):
        register_agent(team, "local", "http://127.0.0.1:8000")
    remove_team(own, None, "a test")
    with pytest.raises(FieldError, match="not a public address"):
        register_agent(make_team("Owls"), "local", "http://127.0.0.1:8000")


@pytest.mark.django_db
def test_the_portal_offers_loopback_to_the_teams_that_may_use_it(settings):
    settings.GEOSHIELD_AGENT_NETWORKS, settings.GEOSHIELD_LOCAL_AGENTS = [], True
    teams = add_team("Owls", "own@example.org")[0], make_team()
    offered = ["http://127.0.0.1:8000" in signed_in(team.members.get()).get("/portal").text for team in teams]
    assert offered == [True, False]

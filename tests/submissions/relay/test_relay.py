"""A web process's sockets and a worker, in this process, with a bus that a test can interfere with."""

import asyncio
import json
import random
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from accounts.models import Token
from accounts.teams import leave_team
from accounts.trials import acting_team
from geoshield.agents.calls import Calls
from geoshield.protocol.frames import SUBPROTOCOL, decode_frame
from submissions.agents import registration
from submissions.api import sockets as api_sockets
from submissions.api.sockets import AgentSockets
from submissions.links.socket import bus, connections, programs
from submissions.links.socket.programs import Handshake, Program
from tests.factories import api_client, make_round, make_user
from tests.submissions.rows import connect, enter, fresh, make_agent, undisturbed_score
from tests.submissions.stub import rules

pytestmark = pytest.mark.django_db(transaction=True)


@asynccontextmanager
async def web_process_with(agent_id, token, function):
    """Serve one socket, whose other end is the kit's `Calls`."""
    sockets, inbox = AgentSockets(), asyncio.Queue()

    def reply(frame):
        inbox.put_nowait({"type": "websocket.receive", "bytes": frame})

    async def send(event):
        header, body = decode_frame(event.get("text", '{"type": "none"}').encode())
        if header["type"] == "ping":
            reply(b'{"type": "pong"}')
        elif header["type"] == "act":
            calls.answer(header["id"], body)

    calls = Calls(function, reply, print)
    scope = {
        "path": "/",
        "headers": [(b"authorization", f"Bearer {token}".encode())],
        "subprotocols": [SUBPROTOCOL],
    }
    inbox.put_nowait({"type": "websocket.connect"})
    await sockets.start()
    serving = asyncio.create_task(sockets.serve(scope, inbox.get, send, agent_id))
    try:
        yield serving
    finally:
        inbox.put_nowait({"type": "websocket.disconnect"})
        await serving
        await sockets.stop()


def test_a_bus_that_loses_messages_costs_the_agent_nothing_and_carries_no_case_in_the_clear(
    team, api, start_worker, monkeypatch
):
    kind, luck, carried, seen = type(bus.new_bus(print)), random.Random(1), [], []
    transmit = kind._transmit

    def lossy(self, address, data):
        carried.append(data)
        if luck.random() > 0.1:
            transmit(self, address, data)

    def act(request):
        seen.append(json.dumps(request))
        return rules(request)

    async def evaluate():
        async with web_process_with(submission.agent_id, api.token, act):
            await asyncio.wait_for(asyncio.wrap_future(start_worker()), 120)

    monkeypatch.setattr(kind, "_transmit", lossy)
    round = make_round(episodes_per_task=20, reply_seconds=3)
    submission = enter(team, round, "")
    asyncio.run(evaluate())

    submission = fresh(submission)
    assert (submission.episodes_failed, submission.score) == (0, undisturbed_score(round.plan()))
    assert len(set(seen)) == len(seen)
    assert not any(b"observation" in message for message in carried)


def test_a_web_process_that_is_cut_off_lets_its_agents_go_to_another(team, api, monkeypatch):
    def cut_off(relay):
        raise OperationalError

    async def hold():
        async with web_process_with(agent.pk, api.token, rules) as serving:
            assert not (await asyncio.wait([serving], timeout=0.3))[0]
            monkeypatch.setattr(connections, "report_alive", cut_off)
            monkeypatch.setattr(api_sockets, "_CUT_OFF_SECONDS", 0.1)
            assert (await asyncio.wait([serving], timeout=30))[0]

    monkeypatch.setattr(api_sockets, "PING_SECONDS", 0.05)
    agent = make_agent(team, "")
    asyncio.run(hold())


def test_a_message_under_another_key_is_not_delivered(settings):
    received = []

    async def exchange():
        ours = bus.new_bus(lambda header, body: received.append(header["type"]))
        friend = bus.new_bus(print)
        settings.SECRET_KEY = "another site's"
        stranger = bus.new_bus(print)
        for end in (ours, friend, stranger):
            await end.open()
        stranger.send(ours.address, {"type": "forged"})
        async with asyncio.timeout(60):
            while len(received) < 3:
                friend.send(ours.address, {"type": "ours"})
                await asyncio.sleep(0.05)
        for end in (ours, friend, stranger):
            await end.close()

    asyncio.run(exchange())
    assert set(received) == {"ours"}


def change(row, **fields):
    type(row).objects.filter(pk=row.pk).update(**fields)


@pytest.mark.parametrize(
    ("in_team", "event", "reason"),
    [
        (True, lambda user, agent: leave_team(user), "unauthorized"),
        (True, lambda user, agent: change(user, team=None, is_captain=False), "unauthorized"),
        (True, lambda user, agent: change(user, is_active=False), "unauthorized"),
        (True, lambda user, agent: change(agent.team, ban_reason="Cheating"), "unauthorized"),
        (True, lambda user, agent: registration.retire_agent(agent), "unknown_agent"),
        (False, lambda user, agent: change(user, is_staff=False), "unauthorized"),
    ],
)
def test_a_socket_stays_only_while_its_owner_may_act_for_the_team(team, in_team, event, reason):
    user = team.captain if in_team else make_user(is_staff=True)
    api_client(user)
    agent = make_agent(acting_team(user), "")
    admission = connections.Admission("key", agent.pk, agent.team_id, Token.objects.get().digest)
    connections.report_alive("relay")
    programs.connect(admission, "relay", Handshake(Program(user.pk)))
    assert (connections.to_close([admission]), connections.count_connected()) == ({}, 1)
    event(user, agent)
    assert connections.to_close([admission])["key"].reason == reason


def test_the_agents_of_a_web_process_that_has_stopped_reporting_are_not_connected(team, time_machine):
    agent = make_agent(team, "")
    connections.report_alive("relay")
    connect(agent, team.captain)
    assert connections.is_connected(agent.pk)
    time_machine.move_to(timezone.now() + timedelta(seconds=16))
    assert connections.find(agent.pk) == (None, set())

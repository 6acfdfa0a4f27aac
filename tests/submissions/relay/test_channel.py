"""Whose time an outage is, on a clock that the test moves."""

import asyncio
from types import SimpleNamespace

import pytest

from geoshield.protocol.deadlines import DeadlineClock, Grace
from submissions.links.socket import channel
from submissions.links.socket.connections import Route

ROUTE = Route("relay", "key")


@pytest.mark.parametrize(
    ("relay_says", "database_says", "grace_used", "is_late"),
    [
        pytest.param(None, (ROUTE, set()), 0, False, id="the web process is frozen, or Redis is down"),
        pytest.param(None, (None, set()), 0, False, id="no web process is left"),
        pytest.param(None, (None, {"other"}), 0, False, id="the agent has yet to find another web process"),
        pytest.param("ack", (ROUTE, set()), 3, True, id="the agent is silent"),
        pytest.param("gone", (None, {"relay"}), 3, True, id="the agent has left"),
    ],
)
def test_only_the_agents_own_absence_uses_its_grace_and_deadline(
    monkeypatch, relay_says, database_says, grace_used, is_late
):
    world = SimpleNamespace(seconds=0.0, relay_says="pong", database_says=(ROUTE, set()))
    grace = Grace(3)
    clock = DeadlineClock(4, grace, wall=lambda: world.seconds)

    def new_bus(receiver):
        def send(address, header, body):
            if world.relay_says:
                asyncio.get_running_loop().call_soon(receiver, {**header, "type": world.relay_says}, b"")

        return SimpleNamespace(address="worker", send=send)

    async def look_up(*query):
        return world.database_says

    async def let_pass(way, seconds):
        for _ in range(round(seconds / clock.period)):
            world.seconds += clock.period
            way.tick()
            for _ in range(3):
                await asyncio.sleep(0)

    async def outage():
        listener = SimpleNamespace(
            session_began=lambda: None,
            agent_sent=lambda header, body: clock.agent_heard(),
            agent_silent=clock.agent_silent,
            platform_down=clock.platform_down,
        )
        way = channel.Channel(1, 1, listener)
        following = asyncio.create_task(way.follow_agent())
        await let_pass(way, 1)
        assert not clock.away
        call = asyncio.create_task(clock.within(clock.deadline(4), asyncio.Event().wait()))
        world.relay_says, world.database_says = relay_says, database_says
        await let_pass(way, 15)
        following.cancel()
        return call.done() and isinstance(call.exception(), TimeoutError)

    monkeypatch.setattr(channel, "time", SimpleNamespace(monotonic=lambda: world.seconds))
    monkeypatch.setattr(channel, "new_bus", new_bus)
    monkeypatch.setattr(channel, "database", SimpleNamespace(call=look_up))
    monkeypatch.setattr(channel, "_LOOKUP_SECONDS", 0)
    assert (asyncio.run(outage()), grace.used) == (is_late, pytest.approx(grace_used))

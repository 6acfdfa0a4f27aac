"""The bus over a real Redis. A run ends only once its bus has closed."""

import asyncio
from contextlib import closing

import pytest

from submissions.links.socket.bus import RedisBus
from tests.harness import servers
from tests.harness.needs import need

MOMENTS = range(40)


@pytest.fixture(scope="module")
def redis_url():
    need(servers.installed(), "needs Redis")
    with closing(servers.Redis()) as redis:
        yield redis.url


async def let_the_loop_turn(times):
    for _ in range(times):
        await asyncio.sleep(0)


def leftovers_after(act, redis_url):
    """Return the moments at which `act` hangs, or leaves a task running."""

    async def leaves_tasks(moment):
        acting = asyncio.create_task(act(RedisBus(print, redis_url), moment))
        await asyncio.wait([acting], timeout=10)
        if acting.done():
            acting.result()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        return bool(left)

    return [moment for moment in MOMENTS if asyncio.run(leaves_tasks(moment))]


def test_it_closes_at_any_moment_of_a_send(redis_url):
    async def send_and_close(bus, moment):
        await bus.open()
        bus.send("nobody", {"type": "ping"})
        await let_the_loop_turn(moment)
        await bus.close()

    assert leftovers_after(send_and_close, redis_url) == []


def test_it_leaves_nothing_running_when_its_opening_is_cancelled(redis_url):
    async def open_and_cancel(bus, moment):
        opening = asyncio.create_task(bus.open())
        await let_the_loop_turn(moment)
        was_open = not opening.cancel()
        await asyncio.wait([opening])
        if was_open:
            await bus.close()

    assert leftovers_after(open_and_cancel, redis_url) == []

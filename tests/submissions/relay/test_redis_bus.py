"""The bus over a real Redis. A run ends only once its bus has closed."""

import asyncio
from contextlib import closing

import pytest
import redis
import trustme

from geoshield_site.monitoring import readiness
from submissions.links.socket.bus import RedisBus, relay_problem
from tests.harness import servers
from tests.harness.needs import need
from tests.harness.processes import Process, free_port, listening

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


def relayed(url, meanwhile=lambda: None):
    """Return whether a bus gets its own message, and else what /ready would say."""

    async def try_it():
        received = asyncio.Queue()
        bus = RedisBus(lambda header, body: received.put_nowait(body), url)
        await bus.open()
        try:
            if relay_problem():
                return await asyncio.to_thread(meanwhile) or relay_problem()
            bus.send(bus.address, {"type": "ping"}, b"hello")
            return await asyncio.wait_for(received.get(), 30) == b"hello"
        finally:
            await bus.close()

    return asyncio.run(try_it())


def test_it_takes_celerys_spelling_of_the_certificate_check(redis_url, tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "redis.pem")
    tls = ["--tls-cert-file", "redis.pem", "--tls-key-file", "redis.pem", "--tls-auth-clients", "no"]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", 0, "--tls-port", port, *tls, "--save", ""]
    with closing(Process(command, tmp_path / "log", cwd=tmp_path)) as server:
        server.wait_for(lambda: listening(port), "Redis listened")
        url = f"rediss://127.0.0.1:{port}/0?ssl_cert_reqs="
        for spelling in ("CERT_REQUIRED", "required"):
            assert relayed(f"{url}{spelling}&ssl_ca_certs={tmp_path}/ca.pem") is True
        assert relayed(f"{url}CERT_NONE") is True
        assert relayed(f"{url}CERT_REQUIRED") == "Redis cannot be reached"


@pytest.mark.parametrize("rights", ["resetchannels", "&* -publish", "&* -subscribe"])
def test_a_user_without_rights_to_the_channels_makes_the_site_not_ready(redis_url, rights, monkeypatch):
    def allow(rights):
        with redis.Redis.from_url(redis_url) as admin:
            admin.execute_command("ACL", "SETUSER", "site", "reset", "on", ">pw", "+@all", *rights.split())

    monkeypatch.setattr(readiness, "_stoppages", list)
    url = redis_url.replace("//", "//site:pw@")
    allow(rights)
    detail = relayed(url, lambda: readiness.problems()[-1])
    assert detail.startswith("connected agents cannot play: Redis's user may not publish and subscribe")
    assert relay_problem() == ""
    allow("&geoshield-relay-*")
    assert relayed(url) is True

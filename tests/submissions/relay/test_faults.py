"""A connected agent's run, while the network, the laptop or a part of the site fails."""

import signal

import pytest

from tests.harness.laptop import Laptop, new_round
from tests.harness.network import Network
from tests.harness.processes import free_port, wait_for
from tests.harness.site import Site

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def own_site(on_servers):
    with Site(on_servers, GEOSHIELD_GRACE_SECONDS="3", GEOSHIELD_RECONNECT_SECONDS="45") as site:
        yield site.start()


def assert_whole(kit, laptop):
    assert kit.popen.wait(120) == 0, kit.output()
    run = laptop.result()
    assert (run["status"], run["episodes_done"], run["episodes_failed"]) == ("finished", 12, 0)
    assert len(set(laptop.calls())) == len(laptop.calls())


def test_a_half_open_socket_is_noticed_and_loses_no_episode(site, tmp_path):
    """The silence is longer than the deadline, and the replies are sent into it."""
    with Laptop(site, tmp_path) as laptop, Network(site.port) as network:
        kit = laptop.start_held_run(new_round(site, reply_seconds=8), GEOSHIELD_URL=network.url)
        network.go_silent()
        laptop.release()
        assert laptop.result()["episodes_failed"] == 0
        assert "the site is silent" in kit.output()
        assert_whole(kit, laptop)


def test_the_site_notices_a_closed_lid_and_the_run_goes_on_after_it(site, tmp_path):
    with Laptop(site, tmp_path) as laptop:
        kit = laptop.start_held_run(new_round(site, reply_seconds=8))
        kit.send(signal.SIGSTOP)
        agent = f"/agents/{laptop.latest()['agent']}"
        wait_for(lambda: not laptop.api.get(agent).json()["connected"], "the site to notice")
        laptop.release()
        kit.send(signal.SIGCONT)
        assert_whole(kit, laptop)


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_lost_web_process_loses_no_episode(own_site, tmp_path, ending):
    """The agent comes back to another process. test_channel.py shows that the outage may last long."""
    with Laptop(own_site, tmp_path) as laptop, Network(free_port()) as network:
        other = own_site.start_web(port=network.target)
        kit = laptop.start_held_run(new_round(own_site, reply_seconds=4), GEOSHIELD_URL=network.url)
        getattr(other, ending)()
        laptop.release()
        kit.wait_for(lambda: "Connecting again" in kit.output(), "it noticed")
        network.target = own_site.port
        assert_whole(kit, laptop)


def test_past_the_grace_only_the_cases_already_sent_are_lost(own_site, tmp_path):
    with Laptop(own_site, tmp_path) as laptop:
        laptop.start_held_run(new_round(own_site, episodes=40, reply_seconds=8)).kill()
        wait_for(lambda: laptop.latest()["episodes_failed"] == 4, "the calls in flight to be lost")
        laptop.release()
        laptop.connect()
        run = laptop.result()
    assert (run["status"], run["episodes_done"]) == ("finished", 40)
    assert [(group["cause"], group["count"]) for group in run["failures"]] == [("offline", 4)]


def test_a_restart_of_redis_loses_no_episode(own_site, tmp_path):
    if own_site.redis is None:
        pytest.skip("the embedded default has no Redis")
    with Laptop(own_site, tmp_path) as laptop:
        kit = laptop.start_held_run(new_round(own_site, reply_seconds=4))
        own_site.redis.stop()
        laptop.release()
        wait_for(lambda: "runs of connected agents wait" in own_site.worker.output(), "the worker to notice")
        own_site.redis.start()
        assert_whole(kit, laptop)

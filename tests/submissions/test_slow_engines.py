"""Leases, deadlines and handshakes go on while an engine's work does not. Real processes show it."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import get_engine
from tests.harness.laptop import Laptop, new_round
from tests.harness.processes import suspended, wait_for
from tests.harness.site import ended
from tests.submissions.relay.test_sockets import new_agent, next_frame, open_socket, play

pytestmark = pytest.mark.slow


def test_a_run_of_24_campaigns_at_once_renews_its_lease_while_they_wait_to_be_scored(site, tmp_path):
    with Laptop(site, tmp_path) as laptop:
        laptop.start_held_run(new_round(site, ["watch/4"], 30, reply_seconds=300), concurrency=24)
        run = laptop.latest()["id"]
        read = f"from submissions.models import *; print(Submission.objects.get(pk={run}).lease_expires_at)"

        with suspended(psutil.Process(site.worker.pid).children()):
            laptop.release()
            expiries = set()
            wait_for(lambda: expiries.add(site.python(read)) or len(expiries) > 3, "three renewals")
            assert laptop.latest()["episodes_done"] < 30

        result = ended(laptop.api, run)
    assert (result["status"], result["episodes_failed"]) == ("finished", 0)


def test_a_handshake_and_a_deadline_do_not_wait_for_practice(site):
    api, watch = site.add_team("Beside practice"), get_engine("watch")
    agent, slug = new_agent(api), new_round(site, episodes=2, reply_seconds=2)
    [campaign] = runner.play(watch, Case(4, 1), watch.agents()["rules"]).actions
    session = f"{site.url}/envs/watch/sessions/dear"
    with httpx.Client(timeout=120, trust_env=False) as http, ThreadPoolExecutor(40) as callers:
        http.post(f"{session}/reset", json={"task_id": 4, "seed": 1}).raise_for_status()
        http.post(f"{session}/step", json=campaign).raise_for_status()
        [web] = psutil.Process(site.web.pid).children()

        with suspended(web.children()):
            reads = [callers.submit(http.get, f"{session}/trajectory") for _ in range(40)]
            wait_for(lambda: all(read.running() or read.done() for read in reads), "the reads to begin")
            with open_socket(site, api.token, agent) as socket:
                assert next_frame(socket)[0]["type"] == "welcome"
                run = api.post(f"/rounds/{slug}/submissions", json={"agent": agent}).json()
                run = play(socket, api, run["id"], lambda request: None)
            assert not all(read.done() for read in reads)

    assert [(group["cause"], group["count"]) for group in run["failures"]] == [("timeout", 2)]

"""Callers take turns by what they cost, and practice holds up nothing else."""

import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import httpx
import psutil
import pytest
from websockets.sync.client import connect

from environment import turns
from environment.admission import account_for
from environment.turns import TURNS, Lane, Turns, pause
from geoshield.isolation import process
from geoshield.registry import get_engine
from tests.environment.playing import exchange, expected_episode, result_of, start
from tests.factories import api_client, make_team
from tests.harness.processes import suspended, wait_for

SINGLE, BATCH = Lane("one"), Lane("one", bulk=True)


@pytest.fixture
def fresh_turns():
    """The site's own `TURNS`, which has seen nobody before the test, and forgets it afterwards."""
    TURNS.__init__()
    yield TURNS
    TURNS.__init__()


def heavy_and_light(queue):
    heavy, light = queue.account("heavy"), queue.account("light")
    heavy.charge(1000)
    return heavy, light


def test_the_caller_who_has_cost_least_goes_first_however_long_the_others_queue():
    async def main():
        queue, order = Turns(), []
        heavy, light = heavy_and_light(queue)
        jobs = [queue.on_loop(heavy, order.append, number) for number in range(100)]
        await asyncio.gather(*jobs, queue.on_loop(light, order.append, "light"))
        return order

    assert asyncio.run(main()) == ["light", *range(100)]


def test_the_event_loop_goes_on_between_slices_of_a_long_queue():
    async def main():
        queue = Turns()
        jobs = [queue.on_loop(queue.account("a"), time.sleep, 0.002) for _ in range(10)]
        await jobs[0]
        done = sum(job.done() for job in jobs)
        await asyncio.gather(*jobs)
        return done

    assert asyncio.run(main()) <= 2


def test_a_batch_stands_still_while_a_cheaper_caller_is_served(monkeypatch):
    monkeypatch.setattr(turns, "_LAPSE_SECONDS", 600)
    served, began = threading.Event(), threading.Event()

    def batch():
        began.set()
        while not served.is_set():
            pause()

    async def main():
        queue = Turns()
        heavy, light = heavy_and_light(queue)
        running = queue.in_thread(heavy, BATCH, batch)
        await asyncio.to_thread(began.wait)
        try:
            await queue.in_thread(
                light, SINGLE, wait_for, lambda: heavy in queue._paused, "the batch to pause"
            )
        finally:
            served.set()
        await running

    asyncio.run(main())


@pytest.mark.parametrize("page", [False, True])
def test_a_heavy_caller_rests_after_work_that_could_not_pause_but_only_for_somebody(page):
    async def main():
        queue = Turns()
        heavy, light = heavy_and_light(queue)
        if page:
            with queue.ahead_of_practice():
                pass
        queue._count(heavy, 100)
        job = queue.on_loop(heavy, int)
        for _ in range(5):
            await asyncio.sleep(0)
        rested = not job.done()
        await queue.on_loop(light, int)
        return rested

    assert asyncio.run(main()) == page


def test_requests_that_wait_for_an_engine_hold_up_no_other_lane_or_caller():
    gate, arrived = threading.Event(), []

    def wait_for_engine():
        with process.waiting():
            arrived.append(1)
            assert gate.wait(60)

    async def main():
        queue = Turns()
        heavy, light = heavy_and_light(queue)
        stuck = [queue.in_thread(light, SINGLE, wait_for_engine) for _ in range(50)]
        await asyncio.to_thread(wait_for, lambda: len(arrived) >= SINGLE.threads_a_caller)
        await queue.in_thread(light, Lane("other"), int)
        await queue.in_thread(heavy, SINGLE, int)
        assert len(arrived) == SINGLE.threads_a_caller
        gate.set()
        await asyncio.gather(*stuck)

    asyncio.run(main())


def test_one_caller_never_holds_every_child_process():
    pool, gate, holders = process.Pool(60), threading.Event(), []

    def hold(name):
        with pool.borrow():
            holders.append(name)
            assert name == "light" or gate.wait(60)

    async def main():
        queue = Turns()
        heavy, light = heavy_and_light(queue)
        stuck = [queue.in_thread(heavy, SINGLE, hold, "heavy") for _ in range(8)]
        await asyncio.to_thread(wait_for, lambda: len(pool._waiters) + len(holders) == 8)
        await queue.in_thread(light, SINGLE, hold, "light")
        gate.set()
        await asyncio.gather(*stuck)

    asyncio.run(main())
    assert holders.index("light") == process.PROCESSES - 1


def test_a_token_has_its_teams_turns_and_made_up_ones_gain_none(db, rf, fresh_turns):
    def account(token):
        return account_for(rf.get("/", headers={"Authorization": f"Bearer {token}"}))

    team = make_team()
    first, second = api_client(team.captain), api_client(team.captain)
    start(first), start(second)
    assert account(first.token) is account(second.token) is not account_for(rf.get("/"))
    assert account("made up") is account("another") is not account(first.token)


def test_a_caller_over_its_share_is_refused_only_while_others_practise(
    fresh_turns, web, settings, monkeypatch
):
    monkeypatch.setattr(turns, "_COMPANY_SECONDS", 600)
    base, arguments, [campaign], _ = expected_episode("watch/4")
    team = {"Authorization": f"Bearer {api_client(make_team().captain).token}"}
    settings.GEOSHIELD_PRACTICE_SECONDS = 0.001
    with (
        httpx.Client(base_url=web, timeout=60) as http,
        connect(f"ws{web[4:]}/ws", proxy=None, open_timeout=60) as socket,
    ):
        for _ in range(2):
            assert http.post(f"{base}/sessions/a/reset", json=arguments).status_code == 200
            assert http.post(f"{base}/sessions/a/step", json=campaign).json()["done"]
            assert http.get("/").status_code == 200

        assert http.post("/reset", headers=team).status_code == 200
        for path in (f"{base}/sessions/a/trajectory", "/replays/a", "/dashboard/explanations/a"):
            refused = http.get(path)
            assert (refused.status_code, "had its share" in refused.text) == (429, True)
            assert 0 < int(refused.headers["Retry-After"]) <= 60
        assert 0 < exchange(socket, "reset")["data"]["retry_after"] <= 60
        assert [http.get(path).status_code for path in ("/", "/health", "/api/v1/rounds")] == [200] * 3


def test_the_web_process_itself_never_scores_a_campaign_or_replays_an_episode(web, monkeypatch):
    base, arguments, [campaign], expected = expected_episode("watch/4")
    triage = expected_episode("triage/1")
    start(api_client(), session_id="done", **triage[1])
    for action in triage[2]:
        api_client().post("/sessions/done/step", action)
    for env in ("watch", "triage"):
        monkeypatch.setattr(type(get_engine(env)), "start", None)

    with httpx.Client(base_url=web + base, timeout=120) as http:
        with connect(f"ws{web[4:]}{base}/ws", proxy=None, open_timeout=60) as socket:
            frames = [exchange(socket, "reset", arguments), exchange(socket, "step", campaign)]
        assert [result_of(frame["data"], "metadata") for frame in frames] == expected

        http.post("/batch/reset", json={"episodes": [{**arguments, "session_id": key} for key in "abc"]})
        assert http.post("/sessions/a/suggest", json={"agent": "rules"}).json()["action"]
        padded = {**campaign, "unknown": "x" * 1000}
        single = http.post("/sessions/a/step", json=padded).json()
        [batch] = http.post("/batch/step", json={"steps": [{"session_id": "b", **campaign}]}).json()[
            "results"
        ]
        repeated = http.post("/sessions/b/step?expected_step=0", json=campaign).json()
        call = {"name": "step", "arguments": {"session_id": "c", "action": campaign}}
        mcp = http.post(
            "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        ).json()
        [replayed] = http.get("/sessions/a/trajectory").json()["steps"]
        replies = [single, batch, repeated, mcp["result"]["structuredContent"], replayed]
        assert [result_of(reply) for reply in replies] == [expected[1]] * 5
        assert "cannot be replayed" not in http.get(f"{web}/replays/a").raise_for_status().text
        assert http.get(f"{web}/dashboard/explanations/done").json()["explanation"]


def test_a_real_site_answers_everyone_else_before_it_has_scored_a_strangers_campaigns(site):
    base, arguments, [campaign], expected = expected_episode("watch/4")
    api, url = site.add_team("Turns"), f"ws{site.url[4:]}{base}/ws"
    with ExitStack() as stack, httpx.Client(base_url=site.url, timeout=120, trust_env=False) as http:
        sockets = [stack.enter_context(connect(url, proxy=None, open_timeout=120)) for _ in range(24)]
        team = {"Authorization": f"Bearer {api.token}"}

        def visit():
            paths = ("/health", "/accounts/login/", "/api/v1/rounds")
            replies = [*map(http.get, paths), http.post("/envs/crisis/reset", headers=team)]
            assert [reply.status_code for reply in replies] == [200] * 4

        def reset():
            for socket in sockets:
                exchange(socket, "reset", arguments)

        def send_campaigns():
            for socket in sockets:
                socket.send(json.dumps({"type": "step", "data": campaign}))
            return [threads.submit(socket.recv, 300) for socket in sockets]

        threads = stack.enter_context(ThreadPoolExecutor(len(sockets)))
        visit()
        # A first wave starts all the child processes that one caller can get.
        reset()
        wait(send_campaigns())
        reset()
        [web] = psutil.Process(site.web.pid).children()
        with suspended(web.children()):
            scored = send_campaigns()
            visit()
            assert sum(each.done() for each in scored) < len(sockets) / 2
        assert all(result_of(json.loads(each.result())["data"], "metadata") == expected[1] for each in scored)

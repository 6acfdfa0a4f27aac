"""A real site with sound and broken plug-ins installed."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime

import httpx
import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from tests.browser.checks import assert_usable
from tests.browser.chromium import NOT_FOUND, chromium, find_chromium, new_page
from tests.browser.playing import button, expect_step
from tests.harness.processes import wait_for
from tests.harness.site import Site, ended
from tests.plugins.installing import MOODY, TAXI, install, moody_as

pytestmark = pytest.mark.slow

VIEW = """export default ({ html }) => ({
  situation: ({ number }) => html("p", { id: "own" }, `The number ${number}`),
  summary() { throw new Error("a slip of the author's"); },
});"""
DRIVER = """
from collections import deque

STEPS = {"south": (1, 0), "north": (-1, 0), "east": (0, 1), "west": (0, -1)}

def act(request):
    seen = request["observation"]
    riding = seen["passenger"] == "in the taxi"
    goal, queue = seen["destination" if riding else "passenger"], deque([(seen["taxi"], None)])
    for _ in range(10**6):
        (row, column), first = queue.popleft()
        if [row, column] == goal:
            return {"move": first or ("dropoff" if riding else "pickup")}
        for move, (down, right) in STEPS.items():
            if seen["map"][row + 1 + down][2 * column + 1 + right] not in "|-":
                queue.append(([row + down, column + right], first or move))
"""


@pytest.fixture(scope="module")
def site(on_servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site-packages")
    install(folder, "moody", MOODY)
    install(folder, "taxi", TAXI)
    install(folder, "drawn", moody_as("drawn", "ENGINE.dashboard_view = Path(__file__).with_name('view.js')"))
    (folder / "view.js").write_text(VIEW)
    install(folder, "faulty", "raise RuntimeError('a private detail')")
    with Site(on_servers, PYTHONPATH=str(folder), GEOSHIELD_PLUGIN_SECONDS="300") as site:
        site.manage("prepare")
        site.start()
        with httpx.Client(base_url=site.url, timeout=120, trust_env=False) as site.http:
            wait_for(lambda: all(name in site.http.get("/envs").text for name in ("moody", "taxi", "drawn")))
            yield site


@pytest.fixture
def page(site):
    if find_chromium() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NOT_FOUND)
    with chromium() as browser:
        yield new_page(browser, site.url)


def load_round(site, slug, task, more='kind = "open"'):
    keys = f'slug = "{slug}"\ntitle = "{slug}"\ntasks = ["{task}"]\nepisodes_per_task = 8'
    site.load_round(f"{keys}\nopens = 2020-01-01T00:00:00Z\n{more}")


def submit(site, team, slug, code):
    (site.folder / f"{team}.py").write_text(code)
    api, url = site.add_team(team), site.start_agent(f"{team}:act", team)
    agent = api.post("/agents", json={"name": "agent", "url": url, "concurrency": 4}).json()
    return api, api.post(f"/rounds/{slug}/submissions", json={"agent": agent["id"]}).json()["id"]


def socket_to(site, env):
    return connect(f"ws{site.url[4:]}/envs/{env}/ws", open_timeout=120, proxy=None)


def send(socket, kind, data):
    socket.send(json.dumps({"type": kind, "data": data}))
    return lambda: json.loads(socket.recv(120))


def test_a_plugin_that_fails_to_import_breaks_no_page(site):
    paths = [
        "/",
        "/envs",
        "/docs",
        "/docs?api=moody",
        "/dashboard",
        "/leaderboard",
        "/envs/moody/openapi.json",
    ]
    assert {path: site.http.get(path).status_code for path in paths} == dict.fromkeys(paths, 200)
    own = site.http.post("/envs/faulty/reset")
    assert own.status_code == 404
    assert "failed to load" in own.text and "private" not in own.text


def test_a_step_that_raises_fails_alone(site):
    resets = site.http.post("/envs/moody/batch/reset", json={"episodes": [{}, {}]}).json()["results"]
    first, second = ({"session_id": reset["session_id"], "even": True} for reset in resets)
    steps = site.http.post("/envs/moody/batch/step", json={"steps": [first | {"mood": "raise"}, second]})
    failed, stepped = steps.json()["results"]
    assert failed == {"error": "the environment moody-v1 failed: it raised OSError", "status": 500}
    assert len(stepped["observation"]["hits"]) == 1
    assert len(site.http.post("/envs/moody/step", json=first).json()["observation"]["hits"]) == 1
    assert "even" in site.http.post("/envs/moody/suggest", json=first).json()["action"]
    with socket_to(site, "moody") as socket:
        send(socket, "reset", {})()
        assert send(socket, "step", {"mood": "crash"})()["data"]["code"] == "EXECUTION_ERROR"
        assert send(socket, "step", {"even": True})()["type"] == "observation"


def test_slow_steps_hold_up_no_other_socket_request_page_or_run(site, tmp_path):
    waiting = {"even": True, "mood": "wait", "gate": str(tmp_path)}
    load_round(site, "slow", "moody/1")
    load_round(site, "quick", "drawn/1")
    ids = [site.http.post("/envs/moody/reset").json()["session_id"] for _ in range(16)]
    with ThreadPoolExecutor(len(ids)) as threads, ExitStack() as stack:
        sockets = [stack.enter_context(socket_to(site, "moody")) for _ in range(4)]
        stack.callback((tmp_path / "open").touch)
        for socket in sockets:
            send(socket, "reset", {})()
        replies = [send(socket, "step", waiting) for socket in sockets]
        posts = [
            threads.submit(site.http.post, f"/envs/moody/sessions/{id}/step", json=waiting) for id in ids
        ]
        slow_api, slow = submit(site, "slow", "slow", f"def act(request): return {waiting}")
        # The web server has four processes for the plug-in, so a fifth is the worker's.
        wait_for(lambda: len(list(tmp_path.glob("arrived-*"))) > 4, "steps to be stuck in both")

        for env in ("triage", "drawn"):
            assert site.http.post(f"/envs/{env}/reset").status_code == 200
            with socket_to(site, env) as other:
                assert send(other, "reset", {})()["type"] == "observation"
        assert site.http.get("/").status_code == site.http.get("/rounds/slow").status_code == 200
        assert (
            ended(*submit(site, "quick", "quick", "def act(request): return {'even': True}"))["status"]
            == "finished"
        )
        assert not any(post.done() for post in posts)

        (tmp_path / "open").touch()
        assert {reply()["type"] for reply in replies} == {"observation"}
        assert {post.result().status_code for post in posts} == {200}
    assert ended(slow_api, slow)["status"] == "finished"


def test_gymnasiums_taxi_goes_through_a_final_to_a_bundle_that_verifies(site):
    assert site.run("geoshield", "check-env", "taxi").returncode == 0
    load_round(site, "cabs", "taxi/1", 'kind = "final"\ncloses = 2999-01-01T00:00:00Z')
    driver = submit(site, "driver", "cabs", DRIVER)
    idler = submit(site, "idler", "cabs", "def act(request): return {'move': 'north'}")
    load_round(site, "cabs", "taxi/1", f'kind = "final"\ncloses = {datetime.now(UTC).isoformat()}')
    assert ended(*driver)["status"] == ended(*idler)["status"] == "finished"
    site.manage("publishround", "cabs")

    board = site.api().get("/rounds/cabs/leaderboard").json()
    first, second = board["results"]
    assert (first["team"], second["team"]) == ("driver", "idler")
    assert first["score"] > 0.85 and second["score"] == pytest.approx(50 / 115)
    (site.folder / "cabs.jsonl").write_bytes(site.api().get("/rounds/cabs/bundle").content)
    assert "Verified: replayed 24 episodes" in site.run("geoshield", "verify", "cabs.jsonl").stdout
    elsewhere = site.run("geoshield", "verify", "cabs.jsonl", PYTHONPATH="")
    assert "organizers for geoshield-taxi 1.0" in elsewhere.stderr


def test_the_dashboard_makes_a_form_from_the_action_schema(page):
    page.goto("/dashboard?env=moody&seed=1")
    expect(page.locator("#doctrine")).to_contain_text("Say whether number is even.")
    expect(page.locator("#agent option")).to_have_text(["random"])
    assert_usable(page)
    page.get_by_label("Even", exact=True).select_option(label="false")
    button(page, "Send").click()
    expect(page.locator("#log")).to_contain_text('{"even":false}')
    page.get_by_label("Confidence").fill("4")
    page.get_by_label("Text", exact=True).fill("<b>odd</b>")
    page.get_by_label("Sure").check()
    page.get_by_label("Extra, as JSON").fill("[1]")
    button(page, "Send").click()
    sent = '{"even":false,"confidence":4,"note":{"text":"<b>odd</b>"},"tags":["sure"],"extra":[1]}'
    expect(page.locator("#log")).to_contain_text(sent)
    page.get_by_label("Type the action as JSON").check()
    page.get_by_label("Action, as JSON", exact=True).fill('{"even": "no"}')
    button(page, "Send").click()
    expect(page.locator("#last-step")).to_contain_text("even must be true or false")
    page.get_by_role("link", name="Replay").click()
    expect(page.locator("#clock")).to_have_text("Step 1 of 3")

    page.goto("/dashboard?env=taxi&seed=1")
    button(page, "South").click()
    expect_step(page, 1)
    assert_usable(page)


def test_a_plugins_own_view_is_used_as_far_as_it_works(page):
    page.goto("/dashboard?env=drawn&seed=1")
    expect(page.locator("#own")).to_contain_text("The number")
    button(page, "Let it play").click()
    expect(page.locator("#log")).to_contain_text("END")
    expect(page.locator("#log")).to_contain_text('{"even":')

"""Organizers' OpenEnv servers: the real library's, and scripted ones for what it would never send."""

import itertools
import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from io import StringIO
from types import SimpleNamespace

import pytest
from aiohttp import web
from django.core.cache import cache
from django.core.management import CommandError, call_command
from websockets.sync.server import serve as serve_sockets

from geoshield.engine import Case
from geoshield.errors import EngineBusyError, EngineError
from geoshield.isolation import calls
from geoshield.isolation.process import REQUESTER
from geoshield.openenv import engine as openenv_engine
from geoshield.openenv import session
from geoshield.registry import get_engine
from leaderboard import baselines, bundling
from leaderboard.publishing import publish
from rounds.editing import close_now
from rounds.models import Benchmark
from submissions.pages.starter import starter_agent
from tests.factories import make_team, make_user, signed_in
from tests.harness.model import FakeModel
from tests.harness.processes import wait_for
from tests.harness.site import Site
from tests.plugins.test_rounds import load, verify
from tests.submissions.rows import enter, fresh
from tests.submissions.test_starter import agent_in

pytestmark = pytest.mark.django_db(transaction=True)
TOKEN = "open-sesame"


@pytest.fixture
def add(servers, monkeypatch):
    def add(name, *options, url=None, token=TOKEN):
        monkeypatch.setenv("OPENENV_TOKEN", token)
        options = options or ("--returns", 0, 3)
        call_command(
            "addopenenv", name, url or servers[name], *map(str, options), stdout=(said := StringIO())
        )
        # An earlier test, or the trial itself, may have waited for a place and so claimed the server.
        cache.clear()
        return said.getvalue()

    return add


@contextmanager
def as_practice():
    token = REQUESTER.set(SimpleNamespace(waiting=nullcontext))
    try:
        yield
    finally:
        REQUESTER.reset(token)


@contextmanager
def with_file(servers, name):
    (path := servers["folder"] / name).touch()
    try:
        yield
    finally:
        path.unlink()


async def repeat(message, request):
    assert message["observation"]["case_id"] == "TICKET-7"
    return web.json_response({"digit": message["observation"]["digit"]})


def test_the_environment_that_openenv_init_writes_is_practised_over_http(add, client):
    said = add("echo", "--max-steps", 2, "--returns", 0, 2)
    assert "the task echo/1" in said and "Every seed began with the same observation" in said
    episode = client.post("/envs/echo/reset", {}, "application/json").json()["session_id"]
    step = {"session_id": episode, "action": {"message": "hello"}}
    replies = [client.post("/envs/echo/step", step, "application/json").json() for _ in range(2)]
    assert [(reply["reward"], reply["done"]) for reply in replies] == [(0.5, False), (0.5, True)]
    assert (replies[1]["observation"]["echoed_message"], replies[1]["info"]["score"]) == ("hello", 0.5)


def test_the_starter_plays_a_server_with_an_action_that_it_takes(add, client):
    add("echo", "--max-steps", 2, "--returns", 0, 2)
    action = agent_in(starter_agent(["echo/1"]))({"env": "echo", "task_id": 1, "observation": {}})
    episode = client.post("/envs/echo/reset", {}, "application/json").json()["session_id"]
    reply = client.post("/envs/echo/step", {"session_id": episode, "action": action}, "application/json")
    assert (reply.json()["done"], reply.json()["info"].get("error")) == (False, None)


def test_the_kit_plays_a_server_and_a_question_set_that_only_the_site_has(servers, on_servers):
    def answer(messages):
        shown = re.search(r'Observation: .*"digit":(\d)', messages[1]["content"])
        knows_action = '"trick"' in messages[0]["content"]
        return json.dumps({"digit": int(shown[1])} if knows_action else {"answer": "tin"})

    with Site(on_servers) as site, FakeModel(answer) as model:
        (site.folder / "quiz.csv").write_text("question,answer\nSn?,tin\nStannum?,tin\n")
        site.manage("loadquestions", "quiz", "quiz.csv", "--practice", "0.5")
        site.manage("addopenenv", "digits", servers["roomy"], "--returns", "0", "3")
        site.load_round("""
            slug = "own"
            title = "Own"
            kind = "open"
            opens = 2020-01-01T00:00:00Z
            tasks = ["digits/1", "quiz/1"]
            episodes_per_task = 1
        """)
        token = site.start().add_team("Red").token

        def kit(*words):
            done = site.run(
                "geoshield", *words, GEOSHIELD_URL=site.url, GEOSHIELD_TOKEN=token, **model.settings
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        for task in ["digits/1", "quiz/1"]:
            assert "score=1.00" in kit("play", "--agent", "llm", "--url", site.url, "--task", task)
        played = kit("play", "--agent", "random", "--url", f"{site.url}/envs/digits")
        assert played.count("error=null") == 3
        assert json.loads(kit("submit", "--agent", "llm", "--round", "own", "--json"))["score"] == 1


@pytest.mark.parametrize(("refusals", "status"), [(2, "finished"), (10**6, "failed")])
def test_a_run_gives_a_sleeping_server_time_to_wake(add, team, serve, work, monkeypatch, refusals, status):
    add("digits")
    run = enter(team, load(tasks=["digits/1"]), serve(act=repeat).url, concurrency=1)
    tries, connect = itertools.count(), session._connected_socket

    def sleepy(server, url):
        if next(tries) < refusals:
            raise ConnectionRefusedError
        return connect(server, url)

    monkeypatch.setattr(session, "_connected_socket", sleepy)
    monkeypatch.setattr(calls, "WAKE_SECONDS", 60 if status == "finished" else 0.5)
    work()
    assert (fresh(run).status, fresh(run).charge == "refunded") == (status, status == "failed")


def test_more_lanes_than_places_wait_and_the_round_verifies_without_the_server(
    add, servers, team, serve, start_worker, client, tmp_path, monkeypatch
):
    assert "honours seeds: the same seed" in add("digits")
    round = load(tasks=["digits/1"], episodes_per_task=20)
    teams = {"red": team, "blue": make_team("Blue")}
    runs = [enter(teams[slug], round, serve(slug, act=repeat).url, concurrency=20) for slug in teams]
    # Only for the runs, which try again. A trial or a baseline gives up after one wait.
    with monkeypatch.context() as patch:
        patch.setattr(session, "WAIT_SECONDS", 0.1)
        for worker in [start_worker(), start_worker()]:
            worker.result(120)
    assert [(fresh(run).status, fresh(run).score) for run in runs] == [("finished", 1)] * 2

    close_now("cup", None)
    baselines.play_all(fresh(round), jobs=2)
    bundle = tmp_path / "cup.jsonl"
    bundle.write_bytes(b"".join(bundling.read(publish(round, None))))
    pages = ["/rounds/cup", "/api/v1/rounds/cup", "/envs/digits/info", "/envs/digits/schema"]
    replies = [client.get(page) for page in [*pages, runs[0].episodes.first().get_absolute_url()]]
    assert [reply.status_code for reply in replies] == [200] * 5
    public = bundle.read_text() + "".join(reply.text for reply in replies)
    assert TOKEN not in public + Benchmark.objects.get().private
    assert servers["digits"].removeprefix("http://") not in public

    monkeypatch.setattr(openenv_engine, "_server_of", None)
    said = verify(bundle).output
    assert "Verified: added up 60 episodes" in said and "Only added up: digits/1." in said


def test_an_action_is_blamed_for_its_own_errors_and_never_for_the_servers(add, servers):
    add("digits")
    engine = get_engine("digits")
    for action in [
        "text",
        {"digit": 12},
        {"digit": 1, "trick": "illegal"},
        {"digit": 1, "trick": "unheard of"},
    ]:
        episode = engine.start(Case(1, 7))
        assert episode.step({"digit": episode.observe()["digit"]}).reward == 1
        result = episode.step(action)
        assert (result.done, episode.score) == (True, 0)
        assert result.info["error"] and "the answer" not in json.dumps(result.info)

    episode = engine.start(Case(1, 7))
    with with_file(servers, "down"), pytest.raises(EngineError, match=r"server raised an error$"):
        episode.step({"digit": 1})
    assert episode.steps == 0


def test_a_late_reply_fails_the_run_for_the_platform_and_answers_no_later_step(
    add, servers, team, serve, work, monkeypatch
):
    add("digits")
    episode = get_engine("digits").start(Case(1, 7))
    shown, exchange = episode.observe()["digit"], session.Session._exchange

    def impatient(self, message):
        monkeypatch.setattr(session, "REPLY_SECONDS", 0.01 if "slow" in message else 120)
        return exchange(self, message)

    async def stall(message, request):
        return web.json_response({"digit": 1, "trick": "slow"})

    monkeypatch.setattr(session.Session, "_exchange", impatient)
    with with_file(servers, "held"), pytest.raises(EngineError, match="did not answer"):
        episode.step({"digit": (shown + 1) % 10, "trick": "slow"})
    assert episode.step({"digit": shown}).reward == 1
    episode.close()

    run = enter(team, load(tasks=["digits/1"]), serve(act=stall).url, concurrency=1)
    with with_file(servers, "held"):
        work()
    assert (fresh(run).status, fresh(run).charge) == ("failed", "refunded")
    assert "not of your agent" in fresh(run).error


def test_practice_that_holds_every_place_gives_way_to_a_waiting_run(add, client, monkeypatch):
    add("digits")
    monkeypatch.setattr(openenv_engine, "IDLE_SECONDS", 600)
    engine = get_engine("digits")
    with as_practice():
        visitors = [engine.start(Case(1, seed)) for seed in range(2)]
    with ThreadPoolExecutor() as threads:
        ranked = threads.submit(engine.start, Case(1, 3))
        wait_for(engine.server().is_claimed)
        for visitor in visitors:
            with pytest.raises(EngineBusyError):
                visitor.step({"digit": 0})
        ranked.result().close()
    with as_practice():
        refused = client.post("/envs/digits/reset", {}, "application/json")
    assert refused.status_code == 503 and "runs need every place" in refused.text

    cache.clear()
    assert visitors[0].step({"digit": visitors[0].observe()["digit"]}).reward == 1
    visitors[0].close()


@pytest.mark.parametrize("name", ["digits", "unseeded"])
def test_idle_practice_gives_up_its_place_and_goes_on_only_where_episodes_repeat(add, name, monkeypatch):
    assert ("ignores seeds" in add(name)) == (name == "unseeded")
    monkeypatch.setattr(openenv_engine, "IDLE_SECONDS", 0.01)
    monkeypatch.setattr(openenv_engine, "LONG_IDLE_SECONDS", 0.01)
    engine = get_engine(name)
    with as_practice():
        idle = [engine.start(Case(1, seed)) for seed in range(2)]
    ranked = [engine.start(Case(1, seed)) for seed in range(2)]
    with monkeypatch.context() as patch, pytest.raises(EngineBusyError):
        patch.setattr(session, "WAIT_SECONDS", 0)
        engine.start(Case(1, 3))
    for episode in ranked:
        episode.close()
    cache.clear()

    with pytest.raises(EngineError, match="lost its place") if name == "unseeded" else nullcontext():
        assert idle[0].step({"digit": idle[0].observe()["digit"]}).reward == 1
    idle[0].close()


@pytest.mark.parametrize(
    "reply",
    [
        "<html>",
        "[]",
        '{"type": "observation", "data": {"observation": [], "reward": 1, "done": false}}',
        '{"type": "observation", "data": {"observation": {}, "reward": NaN, "done": false}}',
        '{"type": "observation", "data": {"observation": {}, "reward": "1", "done": false}}',
        '{"type": "observation", "data": {"observation": {}, "reward": 1, "done": "no"}}',
    ],
)
def test_a_malformed_reply_is_the_servers_fault(reply):
    def answer(connection):
        connection.recv()
        connection.send(reply)

    with serve_sockets(answer, "127.0.0.1", 0) as scripted:
        threading.Thread(target=scripted.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{scripted.socket.getsockname()[1]}"
        with pytest.raises(EngineError, match="malformed"):
            session.open_session(session.Server(url, "", lambda target: socket.socket(*target[:3])), 1)


def test_the_address_is_guarded_when_it_is_added_and_at_every_episode(add, settings):
    add("digits")
    settings.GEOSHIELD_AGENT_NETWORKS, settings.GEOSHIELD_LOCAL_AGENTS = [], False
    with pytest.raises(CommandError, match="not at a public address"):
        add("echo")
    with pytest.raises(EngineError, match="not at a public address"):
        get_engine("digits").start(Case(1, 1))


def test_an_open_round_follows_a_new_address_or_key_but_not_new_settings(add, servers, settings):
    add("digits")
    round = load(tasks=["digits/1"])
    moved = servers["digits"].replace("127.0.0.1", "localhost")
    assert "now use this address" in add("digits", url=moved.replace("http", "ws") + "/ws")
    assert get_engine("digits").server().url == moved
    assert fresh(round).current_terms() == round.terms()
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "new", [settings.SECRET_KEY]
    call_command("resealsecrets", stdout=StringIO())
    settings.SECRET_KEY_FALLBACKS = []
    assert get_engine("digits").server().token == TOKEN
    assert "digits-v2/1" in add("digits", "--returns", 0, 2)


def test_the_form_shows_an_episode_or_why_there_is_none_and_saves_only_when_asked(servers, team):
    page, organizer = "/organize/benchmarks/openenv", signed_in(make_user(is_staff=True))
    sent = {"act": "server", "name": "digits", "url": servers["digits"], "low": 0, "high": 3, "max_steps": 9}
    assert "check the bearer token" in organizer.post(page, sent).text
    sent["auth_token"] = TOKEN
    assert "must be below the highest" in organizer.post(page, sent | {"low": 3}).text
    assert "<dt>Step 3</dt>" in organizer.post(page, sent).text
    signed_in(team.captain).post(page, sent | {"add": ""})
    assert not Benchmark.objects.exists()
    assert "digits/1" in organizer.post(page, sent | {"add": ""}, follow=True).text

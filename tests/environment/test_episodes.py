import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import AnonymousUser
from django.db import connection
from django.http import Http404

import geoshield
from environment import cache, store
from environment.budget import BUDGET
from environment.episodes import history_for
from geoshield.registry import all_task_names
from tests.environment.playing import ASK, expected_episode, result_of, start, steps_taken
from tests.factories import api_client, make_team, make_user


def raw(api, path, body, content_type="application/json"):
    return api.generic("POST", path, body, content_type=content_type)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", all_task_names())
@pytest.mark.parametrize("remembered", [True, False])
def test_an_episode_equals_one_in_process(api, name, remembered):
    base, arguments, actions, expected = expected_episode(name)
    replies = [api.post(f"{base}/reset", arguments).json()]
    named = {"session_id": replies[0]["session_id"]}
    for number, action in enumerate(actions):
        if not remembered:
            cache.take(named.values())
        replies.append(
            api.post(f"{base}/step", {**named, **({"action": action} if number % 2 else action)}).json()
        )

    assert [result_of(reply) for reply in replies] == expected
    assert [result_of(reply, "metadata") for reply in replies] == expected
    state = api.post(f"{base}/state", named).json()
    assert (state["completed"], state["total_score"]) == (True, expected[-1].info["score"])
    record = api.get(f"{base}/trajectory", named).json()
    assert [step["action"] for step in record["steps"]] == actions
    assert [result_of(step) for step in record["steps"]] == expected[1:]


def test_a_crisis_reset_has_its_observation_at_the_top_too(api):
    reply = api.post("/envs/crisis-v1/reset").json()
    assert reply["observation"].items() <= reply.items()
    assert "report" not in api.post("/reset").json()


@pytest.mark.parametrize("body", ["", "null", " \n", "{}", "\ufeff{}\r\n"])
@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain"])
def test_a_bare_reset_tells_the_seed_that_it_drew(api, body, content_type):
    reply = raw(api, "/reset", body, content_type).json()
    assert result_of(reply) == geoshield.make().reset(seed=reply["seed"])


@pytest.mark.parametrize("seed", [0, -5, 2**64 + 1, 10**4299], ids=["0", "-5", "65 bits", "4300 digits"])
@pytest.mark.parametrize("form", [int, str])
def test_any_integer_is_a_seed(api, seed, form):
    session_id = start(api, seed=form(seed))
    record = api.get("/trajectory", {"session_id": session_id}).json()
    assert record["seed"] == seed
    assert record["initial_observation"] == geoshield.make().reset(4, seed).observation


def test_a_caller_cannot_supply_the_case(api):
    reply = api.post("/reset", {"seed": 1, "content": {"id": "x", "task": 1, "report": "mine"}}).json()
    assert result_of(reply) == geoshield.make().reset(seed=1)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/reset", '{"task_id": 9}', 400, "unknown task_id 9"),
        ("/reset", '{"seed": "abc"}', 400, "seed must be an integer"),
        ("/reset", '{"split": "test"}', 400, "unknown split"),
        ("/reset", '{"session_id": "a\\u0000"}', 400, "printable"),
        ("/reset", '{"session_id": ["a"]}', 400, "session_id must be"),
        ("/reset", "[]", 400, "JSON object"),
        ("/reset", "task_id=1", 400, "not valid JSON"),
        ("/reset", '{"seed": NaN}', 400, "not valid JSON"),
        ("/step", "{broken", 400, "not valid JSON"),
        ("/step", '{"action": "ignore"}', 400, "session_id is missing"),
        ("/step", '{"session_id": "nope"}', 404, "unknown episode 'nope'"),
        ("/step", '{"session_id": "mine", "expected_step": -1}', 400, "expected_step must be"),
        ("/step", '{"session_id": "mine", "expected_step": 2}', 409, "has taken 0 steps"),
        ("/step", json.dumps({"session_id": "mine", "reasoning": "x" * 8001}), 413, "8,000"),
        ("/sessions/mine/step", "[" * 5000, 413, "32 levels"),
        ("/sessions/mine/step", " " * (2**20 + 1), 413, "1 MiB"),
        ("/sessions/mine/step", " " * (2**22 + 1), 413, "1 MiB"),
        ("/step?" + "a=1&" * 1001, "", 400, "1,000 parameters"),
        ("/sessions/a%00/state", "", 400, "printable"),
        ("/envs/crisis/step", '{"session_id": "mine"}', 404, "/envs/triage"),
        ("/envs/chess/reset", "{}", 404, "unknown environment 'chess'"),
        ("/envs/triage/reset/", "{}", 404, "no such route"),
        ("/suggest", '{"session_id": "mine", "agent": "os:getcwd"}', 400, "unknown agent"),
        ("/batch/reset", '{"steps": []}', 400, '"episodes"'),
        ("/batch/reset", json.dumps({"episodes": [{}] * 257}), 413, "256"),
        ("/batch/step", " " * (2**22 + 1), 413, "4 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_names_its_cause_and_takes_no_step(api, path, body, status, cause):
    start(api, session_id="mine")
    response = raw(api, path, body)
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert steps_taken(api, "mine") == 0


@pytest.mark.parametrize("body", [b"{broken", b"\xff\xfe", b"", b"[1]", b'{"action": "dance"}', b'"\\ud800"'])
def test_what_is_not_understood_is_a_penalised_step_where_the_url_names_the_episode(api, body):
    api.post("/sessions/mine/reset", {"task_id": 4})
    reply = raw(api, "/sessions/mine/step", body).json()
    assert reply["info"]["error"]
    assert result_of(api.get("/sessions/mine/trajectory").json()["steps"][0]) == result_of(reply)


def test_an_action_is_stored_exactly(api):
    action = {"z": "\0\n\u2028%s'\\", "a": [2**70, 0.1], **ASK}
    session_id = start(api, episode_id="%s' ü/x")
    api.post("/step", {"session_id": session_id, **action})
    [step] = api.get("/trajectory", {"session_id": "%s' ü/x"}).json()["steps"]
    assert list(step["action"].items()) == list(action.items())


def test_a_repeated_step_gets_its_first_reply_even_after_the_end(api):
    named = {"session_id": start(api)}
    bodies = [{**named, **ASK, "expected_step": number} for number in range(4)]
    first = [api.post("/step", body).content for body in bodies]

    assert json.loads(first[-1])["done"]
    assert [api.post("/step", body).content for body in bodies] == first
    finished = api.post("/step", {**named, **ASK})
    assert (finished.status_code, "finished" in finished.json()["detail"]) == (409, True)


@pytest.mark.parametrize("guard", [{}, {"expected_step": 0}])
def test_of_steps_that_meet_the_same_state_only_one_applies(transactional_db, monkeypatch, guard):
    session_id = start(api_client())
    together, update = threading.Barrier(4), store.update

    def update_together(episodes):
        if episodes:
            together.wait(60)
        return update(episodes)

    def step(number):
        try:
            return api_client().post("/step", {"session_id": session_id, "action": f"try {number}", **guard})
        finally:
            connection.close()

    cache.take([session_id])
    monkeypatch.setattr(store, "update", update_together)
    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(step, range(4)))

    [stored] = api_client().get("/trajectory", {"session_id": session_id}).json()["steps"]
    answered = [result_of(response.json()) for response in responses if response.status_code != 409]
    assert answered == [result_of(stored)] * (4 if guard else 1)


@pytest.mark.parametrize("meanwhile", ["step", "reset", "delete"])
def test_what_this_process_remembers_yields_to_the_database(api, meanwhile):
    start(api, session_id="mine")
    outdated = cache.take(["mine"])
    if meanwhile == "delete":
        api.delete("/session/mine")
    else:
        api.post(f"/sessions/mine/{meanwhile}", {"task_id": 2, **ASK})
    cache.remember(outdated.values())

    response = api.post("/sessions/mine/step", ASK)
    if meanwhile == "delete":
        assert response.status_code == 404
    else:
        seen = response.json()["observation"]
        assert (seen["task_id"], seen["step"]) == {"step": (4, 2), "reset": (2, 1)}[meanwhile]


def test_a_reset_starts_an_id_afresh(api):
    start(api, session_id=7)
    api.post("/step", {"session_id": 7, **ASK})
    start(api, episode_id="7", task_id=2)
    record = api.get("/sessions/7/trajectory").json()
    assert (record["task_id"], record["steps"]) == (2, [])


def test_a_teams_episode_answers_only_to_that_team(api):
    team, other = make_team(), make_team()
    start(api_client(team.captain), session_id="ours")
    for stranger in (api, api_client(other.captain)):
        responses = [
            stranger.post(f"/sessions/ours/{route}") for route in ("step", "state", "suggest", "reset")
        ]
        responses += [stranger.get("/sessions/ours/trajectory"), stranger.delete("/session/ours")]
        assert [response.status_code for response in responses] == [403] * 6
    for viewer in (AnonymousUser(), other.captain):
        with pytest.raises(Http404):
            history_for(viewer, "ours")

    teammate = make_user(team=team)
    assert api_client(teammate).post("/sessions/ours/step", ASK).json()["observation"]["step"] == 1
    assert len(history_for(teammate, "ours")[1]) == 1


def test_a_bad_item_spoils_nothing_else_in_its_batch(api):
    episodes = [
        {"task_id": 4, "session_id": "a"},
        {"task_id": 9},
        5,
        {"session_id": "b"},
        {"session_id": "b"},
    ]
    started = api.post("/batch/reset", {"episodes": episodes}).json()["results"]
    assert [item.get("session_id", item.get("status")) for item in started] == ["a", 400, 400, "b", "b"]
    assert api.get("/sessions/b/state").json() == started[-1]["state"]

    first = {"session_id": "a", "expected_step": 0, **ASK}
    steps = [first, {"session_id": "gone"}, first, None, {"session_id": "a", **ASK}]
    results = api.post("/batch/step", {"steps": steps}).json()["results"]
    assert [item.get("status") for item in results] == [None, 404, None, 400, None]
    assert "gone" in results[1]["error"]
    assert results[0] == results[2]
    assert steps_taken(api, "a") == 2


def test_a_full_batch_takes_one_write_and_at_most_one_read(api, django_assert_num_queries, monkeypatch):
    # What earlier tests have stored could make a report to the budget due.
    monkeypatch.setattr(BUDGET, "_tallies", {})
    with django_assert_num_queries(1):
        started = api.post("/batch/reset", {"episodes": [{}] * 256}).json()["results"]
    ids = [item["session_id"] for item in started]
    cache.take(ids)
    with django_assert_num_queries(2):
        reply = api.post("/batch/step", {"steps": [{"session_id": id, "action": "ignore"} for id in ids]})
    assert [(item["session_id"], item["done"]) for item in reply.json()["results"]] == [
        (id, True) for id in ids
    ]


def test_suggestions_play_an_episode_as_the_agent_would(api):
    base, arguments, actions, _ = expected_episode("crisis/2", agent="rules")
    base += "/sessions/watched"
    api.post(f"{base}/reset", arguments)
    for action in actions:
        suggestion = api.post(f"{base}/suggest", {"agent": "rules"}).json()
        assert suggestion == {"action": action}
        api.post(f"{base}/step", suggestion)
    assert api.post(f"{base}/suggest", {"agent": "rules"}).status_code == 409

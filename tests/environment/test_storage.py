"""What practice may store: trimmed actions, within a caller's budget and the site's."""

import shutil

import pytest
from django.db.models import Sum
from websockets.sync.client import connect

import geoshield
from environment import budget
from environment.budget import BUDGET, MB
from environment.models import PracticeEpisode
from tests.environment.playing import ASK, exchange, result_of, start
from tests.factories import api_client, make_team

JUNK = {f"junk{number}": "x" * 8000 for number in range(100)}
LIST = ["x" * 8000] * 100


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("env", "action"),
    [
        ("triage", {"action": "flag_for_review", "reasoning": "The convoy has no permit. " * 20, **JUNK}),
        ("triage", JUNK),
        ("triage", {"action": LIST}),
        ("triage", {**ASK, "reasoning": LIST}),
        ("triage", LIST),
        ("crisis", {"Allocations": {}, "public_broadcast_message": "Fire downtown.", **JUNK}),
        ("crisis", JUNK),
        ("crisis", {"allocations": JUNK}),
        ("crisis", {"allocations": {}, "metadata": JUNK}),
    ],
)
def test_what_an_engine_ignores_is_not_stored_and_the_replay_is_the_same(api, env, action):
    arguments = {"task_id": 4 if env == "triage" else 1, "seed": 3}
    local = geoshield.make(env)
    local.reset(**arguments)
    expected = local.step({"action": action} if isinstance(action, dict) else action)
    base = f"/envs/{env}/sessions/a"
    api.post(f"{base}/reset", arguments)

    reply = api.post(f"{base}/step", {"action": action} if isinstance(action, dict) else action)

    [replayed] = api.get(f"{base}/trajectory").json()["steps"]
    assert result_of(reply.json()) == result_of(replayed) == expected
    assert len(PracticeEpisode.objects.get().actions) < 1500


@pytest.fixture
def small(settings, monkeypatch):
    settings.GEOSHIELD_PRACTICE_CALLER_MB, settings.GEOSHIELD_PRACTICE_SITE_MB = 1, 2
    monkeypatch.setattr(BUDGET, "_tallies", {})
    monkeypatch.setattr(BUDGET, "_disk_low", False)
    monkeypatch.setattr(BUDGET, "_due", lambda account, due=BUDGET._due: _at_once(account, due))


def _at_once(account, due):
    if tally := BUDGET._tallies.get(account):
        tally.recheck_at = 0
    return due(account)


def reset_many(api):
    """Sixteen episodes of about 4.6 kB each, by their seeds."""
    return api.post("/batch/reset", {"episodes": [{"task_id": 1, "seed": "9" * 4000}] * 16}).json()["results"]


def fill(api):
    """Reset until refused. Returns the ids started, and the refusal."""
    ids = []
    for _ in range(100):
        replies = reset_many(api)
        if "error" in replies[0]:
            return ids, replies[0]
        ids += [reply["session_id"] for reply in replies]
    raise AssertionError("never refused")


def finish(api, ids):
    steps = [{"session_id": key, "action": "ignore"} for key in ids]
    assert all(reply["done"] for reply in api.post("/batch/step", {"steps": steps}).json()["results"])


def stored():
    return PracticeEpisode.objects.aggregate(size=Sum("size"))["size"]


def test_a_trainer_that_finishes_its_episodes_is_never_refused_and_loses_only_finished_ones(api, small):
    other = api_client(make_team().captain)
    others, unfinished = start(other, task_id=1), start(api)
    finish(other, [others])
    for _ in range(45):
        finish(api, ids := [reply["session_id"] for reply in reset_many(api)])

    assert 0.8 * MB < stored() < 1.1 * MB
    assert PracticeEpisode.objects.filter(id__in=[others, unfinished, ids[-1]]).count() == 3


def test_unfinished_episodes_past_the_budget_are_refused_until_some_are_finished(api, small):
    ids, refusal = fill(api)

    assert (refusal["status"], "budget of 1 MB" in refusal["error"]) == (429, True)
    assert api.post("/reset").status_code == 429
    assert MB <= stored() < 1.1 * MB
    start(api_client(make_team().captain))
    finish(api, ids[:50])
    start(api)


def test_steps_cannot_grow_episodes_without_end(api, small):
    ids = [api.post("/envs/crisis/reset", {"task_id": 3}).json()["session_id"] for _ in range(40)]
    steps = [{"session_id": key, "public_broadcast_message": "x" * 8000} for key in ids]
    for _ in range(6):
        replies = api.post("/envs/crisis/batch/step", {"steps": steps}).json()["results"]
    assert {reply["status"] for reply in replies} == {429}
    assert stored() < 1.7 * MB


def test_the_sites_budget_holds_over_many_callers(db, small):
    first, second, third = (api_client(make_team().captain) for _ in range(3))
    ids, _ = fill(first)
    fill(second)
    assert "site's storage budget of 2 MB" in fill(third)[1]["error"]
    assert stored() < 2.2 * MB
    finish(first, ids[:100])
    start(third)


def test_the_websocket_has_the_same_budget(web, small):
    with connect(web.replace("http", "ws") + "/ws", open_timeout=60) as socket:
        for number in range(400):
            reply = exchange(socket, "reset", {"seed": "9" * 4000, "session_id": f"e{number}"})
    assert reply["data"]["code"] == "EXECUTION_ERROR"
    assert "budget of 1 MB" in reply["data"]["message"]


def test_practice_leaves_the_last_of_the_disk_alone(api, small, monkeypatch, on_servers):
    if on_servers:
        pytest.skip("a server's disk cannot be seen")
    usage = shutil.disk_usage("/")._replace(total=50_000 * MB, free=900 * MB)
    monkeypatch.setattr(budget.shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr(BUDGET, "_disk_checked_at", 0)
    refused = api.post("/reset")
    assert (refused.status_code, "disk is nearly full" in refused.json()["detail"]) == (429, True)

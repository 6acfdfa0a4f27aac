"""A repeated step gets its first reply, without the work of playing the episode again."""

import pytest

from environment import repeats
from geoshield.engine import Episode
from tests.environment.playing import expected_episode, result_of


@pytest.fixture
def engine_steps(monkeypatch):
    """A list that grows with every step that an engine takes."""
    taken, step = [], Episode.step
    monkeypatch.setattr(Episode, "step", lambda self, action: taken.append(action) or step(self, action))
    repeats._results.clear()
    return taken


def batch(api, base, steps):
    items = [{"session_id": key, "expected_step": number, "action": action} for key, number, action in steps]
    return [result_of(reply) for reply in api.post(f"{base}/batch/step", {"steps": items}).json()["results"]]


def test_repeats_of_the_latest_request_play_nothing(api, engine_steps):
    base, arguments, actions, results = expected_episode("crisis/3")
    api.post(f"{base}/batch/reset", {"episodes": [{**arguments, "session_id": key} for key in "ab"]})
    for number, action in enumerate(actions[:-3]):
        batch(api, base, [(key, number, action) for key in "ab"])
    last = [(key, number, actions[number]) for key in "ab" for number in range(len(actions))[-3:]]
    assert batch(api, base, last) == results[-3:] * 2
    engine_steps.clear()
    repeats._results.clear()

    assert batch(api, base, [(key, number, {}) for key, number, _ in last] * 40) == results[-3:] * 80
    assert not engine_steps


def test_earlier_steps_that_this_process_took_are_not_played_again(api, engine_steps):
    base, arguments, actions, results = expected_episode("crisis/3")
    api.post(f"{base}/sessions/a/reset", arguments)
    for number, action in enumerate(actions):
        batch(api, base, [("a", number, action)])
    engine_steps.clear()

    assert batch(api, base, [("a", number, {}) for number in range(len(actions))]) == results[1:]
    assert not engine_steps


def test_another_process_replays_earlier_steps_once_however_often_they_are_repeated(api, engine_steps):
    base, arguments, actions, results = expected_episode("crisis/3")
    api.post(f"{base}/sessions/a/reset", arguments)
    for action in actions:
        api.post(f"{base}/sessions/a/step", action)
    engine_steps.clear()
    repeats._results.clear()

    for _ in range(3):
        assert batch(api, base, [("a", number, {}) for number in range(len(actions))] * 4) == results[1:] * 4
    assert len(engine_steps) == len(actions)


def test_a_repeat_follows_the_episode_that_has_the_id_now(api):
    for agent in ("rules", "random"):
        base, arguments, actions, results = expected_episode("crisis/3", agent=agent)
        api.post(f"{base}/sessions/a/reset", arguments)
        for number in range(4):
            batch(api, base, [("a", number, actions[number])])
        assert batch(api, base, [("a", 2, {})]) + batch(api, base, [("a", 3, {})]) == results[3:5]


def test_a_batch_that_mixes_steps_with_and_without_expected_step_is_repeated_rightly(api):
    base, arguments, actions, results = expected_episode("crisis/3")
    api.post(f"{base}/sessions/a/reset", arguments)
    batch(api, base, [("a", 0, actions[0]), ("a", None, actions[1]), ("a", 2, actions[2])])
    assert batch(api, base, [("a", number, {}) for number in range(3)]) == results[1:4]


def test_a_step_twice_in_one_batch_is_taken_once(api):
    base, arguments, actions, results = expected_episode("crisis/3")
    api.post(f"{base}/sessions/a/reset", arguments)
    steps = [("a", 0, actions[0]), ("a", 0, {}), ("a", 1, actions[1])]
    assert batch(api, base, steps) == [results[1], results[1], results[2]]


def test_a_repeated_reply_is_marked_as_such(api):
    base, arguments, actions, _ = expected_episode("crisis/3")
    api.post(f"{base}/reset", {**arguments, "session_id": "a"})
    step = {"session_id": "a", "expected_step": 0, "action": actions[0]}
    marks = [api.post(f"{base}/step", step).headers.get("Idempotent-Replayed") for _ in range(2)]
    assert marks == [None, "true"]

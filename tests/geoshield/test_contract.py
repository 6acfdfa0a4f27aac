"""What every registered environment must do."""

import copy
import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import geoshield
from geoshield import runner, wire
from geoshield.engine import Case
from geoshield.registry import all_task_names, get_task

pytestmark = pytest.mark.parametrize("name", all_task_names())

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=8,
)


def played(name, agent="random", seed=5):
    engine, task = get_task(name)
    case = Case(task.task_id, seed)
    return engine, case, runner.play(engine, case, engine.agents()[agent])


@pytest.mark.parametrize("agent", ["random", "rules", "reference"])
def test_built_in_agents_play_legal_repeatable_episodes(name, agent):
    engine, case, run = played(name, agent)
    task = engine.task(case.task_id)
    steps = runner.trajectory(engine, case, run.actions)["steps"]

    assert run == played(name, agent)[2]
    assert task.lowest_score <= run.score <= 1
    assert len(steps) <= task.max_steps
    assert [step["info"].get("error") for step in steps] == [None] * len(steps)
    assert [step["reward"] for step in steps] == run.rewards
    last = steps[-1]["info"]
    assert last["score"] == last["episode_reward"] == last["total_score"] == run.score
    assert last["feedback"] and last["breakdown"]


@pytest.mark.exhaustive
def test_observations_and_actions_fit_the_schemas(name):
    engine, case, run = played(name, "rules")
    schemas = engine.schemas()
    record = runner.trajectory(engine, case, run.actions)

    jsonschema.validate(record["initial_observation"], schemas["observation"])
    for step in record["steps"]:
        merged = {**step["observation"], "reward": step["reward"], "done": step["done"]}
        jsonschema.validate(merged, schemas["observation"])
        jsonschema.validate(step["action"], schemas["action"])
    for example in schemas["action"]["examples"]:
        jsonschema.validate(example, schemas["action"])
    assert json.loads(json.dumps(record, allow_nan=False)) == record


def test_a_snapshot_continues_like_the_episode_itself(name):
    engine, case, run = played(name)
    episode = engine.start(case)
    for action in run.actions:
        resumed = engine.resume(case, wire.loads(wire.dumps(episode.snapshot())))
        assert resumed.observe() == episode.observe()
        assert resumed.step(action) == episode.step(action)
    assert engine.resume(case, episode.snapshot()).state("x") == episode.state("x")


def test_changing_what_an_episode_returned_does_not_change_it(name):
    def scribble(value):
        if isinstance(value, dict | list):
            for inner in value.values() if isinstance(value, dict) else value:
                scribble(inner)
            value.clear()

    engine, case, run = played(name)
    expected = copy.deepcopy(runner.trajectory(engine, case, run.actions)["steps"])
    episode = engine.start(case)
    scribble(episode.observe())
    for step in expected:
        result = episode.step(step["action"])
        assert (result.observation, result.info) == (step["observation"], step["info"])
        scribble([result.observation, result.info])


@pytest.mark.exhaustive
def test_every_bit_of_a_seed_counts(name):
    def fingerprint(seed):
        engine, case, run = played(name, "rules", seed)
        steps = runner.trajectory(engine, case, run.actions)["steps"]
        return [{**step["observation"], "case_id": None} for step in steps]

    for offset in (2**128, -(2**64)):
        assert any(fingerprint(seed) != fingerprint(seed + offset) for seed in range(12))


def test_a_finished_episode_refuses_a_step(name):
    engine, case, run = played(name)
    with pytest.raises(geoshield.RequestError, match="finished"):
        runner.replay(engine, case, [*run.actions, {}])


def test_nonsense_on_every_step_gets_the_lowest_score(name):
    engine, task = get_task(name)
    run = runner.play(engine, Case(task.task_id, 1), lambda request: "nonsense")
    assert run.score == task.lowest_score


@pytest.mark.exhaustive
@settings(max_examples=25, derandomize=True, deadline=None)
@given(data=st.data(), seed=st.integers())
def test_no_json_value_raises(name, data, seed):
    engine, task = get_task(name)
    fields = st.sampled_from(sorted(engine.schemas()["action"]["properties"]))
    actions = data.draw(st.lists(json_values | st.dictionaries(fields, json_values), min_size=1, max_size=3))
    episode = engine.start(Case(task.task_id, seed))
    while not episode.done:
        result = episode.step(actions[episode.steps % len(actions)])
        json.dumps(result.info, allow_nan=False, ensure_ascii=False).encode()
        wire.dumps(result.observation)
    assert task.lowest_score <= episode.score <= 1
    assert episode.steps <= task.max_steps

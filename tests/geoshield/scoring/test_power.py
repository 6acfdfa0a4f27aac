import numpy as np
import pytest

from geoshield import runner
from geoshield.engine import Case, Task
from geoshield.registry import all_task_names, get_task
from geoshield.scoring.paired_statistics import difference_interval
from geoshield.scoring.power import assumed_deviation, detectable_lead
from geoshield.scoring.statistics import weight_shares


def test_even_agents_without_noise_need_a_lead():
    assert detectable_lead({"a": 0}, {}, 20) == pytest.approx(0.16, abs=0.005)
    assert detectable_lead(dict.fromkeys("abcd", 0), {}, 20) == pytest.approx(0.04, abs=0.005)


def test_one_episode_detects_nothing():
    assert detectable_lead({"a": 0.1}, {}, 1) is None


@pytest.mark.parametrize(
    ("deviations", "weights", "episodes"),
    [({"a": 0.2}, {}, 20), ({"a": 0.3, "b": 0.05, "c": 0.2}, {"a": 3}, 100), ({"a": 0.1, "b": 0.1}, {}, 500)],
)
def test_the_board_shows_that_lead_four_times_in_five(deviations, weights, episodes):
    lead = detectable_lead(deviations, weights, episodes)
    shares = list(weight_shares(deviations, weights).values())
    spreads, generator = np.array(list(deviations.values()))[:, None], np.random.default_rng(0)
    second = np.zeros((len(shares), episodes))
    shown = [
        difference_interval(generator.normal(lead, spreads, second.shape), second, shares)[0] > 0
        for _ in range(1000)
    ]
    assert 0.75 < np.mean(shown) < 0.88


def test_a_mixed_round_shows_its_lead_four_times_in_five():
    own, shared, episodes = 0.1, 0.2, 100
    noise = {"paired_deviation": own * 2**0.5, "unpaired_deviation": np.hypot(own, shared) * 2**0.5}
    task = Task(1, "", "", "", 1, 0.0, **noise)
    deviations = {"fixed": assumed_deviation(task, True), "fresh": assumed_deviation(task, False)}
    lead, dice = detectable_lead(deviations, {}, episodes), np.random.default_rng(0)
    cases = dice.normal(0, shared, (1000, 2, 2, episodes))
    cases[:, 1, 0] = cases[:, 0, 0]
    rounds = cases + dice.normal(0, own, cases.shape)
    shown = [difference_interval(a + lead, b, [0.5, 0.5], [True, False])[0] > 0 for a, b in rounds]
    assert 0.75 < np.mean(shown) < 0.88


@pytest.mark.slow
@pytest.mark.parametrize("name", all_task_names())
def test_each_task_states_the_deviation_that_its_agents_show(name):
    engine, task = get_task(name)
    rules, reference = (
        np.array([runner.play(engine, Case(task.task_id, seed, "eval"), agent).score for seed in range(100)])
        for agent in (engine.agents()["rules"], engine.agents()["reference"])
    )
    assert task.paired_deviation == pytest.approx(np.std(reference - rules, ddof=1), abs=0.006)
    apart = np.hypot(np.std(reference, ddof=1), np.std(rules, ddof=1))
    assert task.unpaired_deviation == pytest.approx(apart, abs=0.006)

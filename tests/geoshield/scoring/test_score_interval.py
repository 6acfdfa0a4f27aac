import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoshield.scoring.statistics import Summary, score_interval, summarize


def interval(scores):
    return score_interval({"task": summarize(scores)}, {})


@pytest.mark.parametrize("count", [*range(1, 21), 50, 100])
def test_right_or_wrong_scores_are_covered_whatever_the_chance(count):
    """Exact. With whole counts, coverage jumps as the chance varies: its lowest is 93.4%, at five."""
    chances, covered = np.linspace(0.001, 0.999, 999), 0
    for right in range(count + 1):
        low, high = interval([1.0] * right + [0.0] * (count - right))
        likelihood = float(math.comb(count, right)) * chances**right * (1 - chances) ** (count - right)
        covered += ((low <= chances) & (chances <= high)) * likelihood
    assert covered.min() >= 0.93
    assert covered.mean() >= 0.95


def test_weighted_skewed_tasks_are_covered_about_95_times_in_100():
    dice, shapes, weights = np.random.default_rng(0), {"a": (5, 1), "b": (0.3, 2), "c": (2, 2)}, {"b": 4}
    truth = (5 / 6 + 4 * 0.3 / 2.3 + 0.5) / 6
    hits = 0
    for _ in range(1500):
        sample = {task: dice.beta(*shape, 300) for task, shape in shapes.items()}
        low, high = score_interval(
            {t: Summary(300, s.mean(), s.std(ddof=1)) for t, s in sample.items()}, weights
        )
        hits += low <= truth <= high
    assert 0.94 <= hits / 1500 <= 0.98


def test_a_flawless_run_still_allows_for_three_unseen_failures():
    assert interval([1.0] * 300) == pytest.approx((1 - 3 / 300, 1), abs=3e-4)


def test_a_few_scores_cannot_be_told_from_their_interval():
    assert interval([0.125, 0.875]) == interval([0.5, 0.5])
    assert interval([0.0, 0.25, 0.25, 1.0]) == interval([0.375] * 4)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_the_interval_holds_the_score_and_stays_in_range(scores):
    low, high = interval(scores)
    assert 0 <= low <= summarize(scores).mean <= high <= 1


@pytest.mark.parametrize("submissions", [2, 10, 70, 1000])
@pytest.mark.parametrize("episodes", [5, 20, 50])
def test_the_best_of_many_right_or_wrong_runs_is_covered(episodes, submissions):
    """Computed exactly, from the distribution of the greatest of several binomial counts."""
    samples = ([1.0] * right + [0.0] * (episodes - right) for right in range(episodes + 1))
    low, high = np.array([score_interval({"a": summarize(each)}, {}, submissions) for each in samples]).T
    rights = np.arange(episodes + 1)
    ways = np.array([math.comb(episodes, right) for right in rights], float)
    for truth in np.linspace(0.01, 0.99, 99):
        one_run = ways * truth**rights * (1 - truth) ** (episodes - rights)
        best_run = np.diff(np.cumsum(one_run) ** submissions, prepend=0)
        assert best_run[(low <= truth) & (truth <= high)].sum() >= 0.93, truth

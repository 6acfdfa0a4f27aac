"""A team with 70 submissions against its equal with one, by the benchmark's simulation on made-up scores."""

import numpy as np
import pytest

from benchmarks import resubmitting

TASKS = ("triage/3", "watch/1")


@pytest.fixture
def pools():
    """One task has fixed cases and one has fresh ones. Both are about as noisy as their tasks say."""
    return np.random.default_rng(0).normal([[0.6], [0.4]], 0.12, (len(TASKS), 2, 100)).clip(0, 1)


def test_submitting_again_wins_the_live_board_and_not_the_published_one(pools):
    live, published = resubmitting.simulate(TASKS, pools, resubmitting.finishing_all, trials=500)
    assert live.first > 0.9 and live.surely_first <= 0.025
    assert published.first <= 0.55
    assert min(live.covered, published.covered) >= 0.93


@pytest.mark.parametrize("strategy", [resubmitting.cancelling, resubmitting.foreseeing])
def test_cancelling_unlucky_runs_gains_less_than_the_lead_that_the_round_detects(pools, strategy):
    _, published = resubmitting.simulate(TASKS, pools, strategy, trials=100)
    assert 0.01 < published.gain < resubmitting.claimed_lead(TASKS)

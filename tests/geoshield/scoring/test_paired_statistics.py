import numpy as np
import pytest

from geoshield.scoring import paired_statistics
from geoshield.scoring.paired_statistics import difference_interval, rank_ranges

SHARES = [0.25, 0.75]


def field(dice, skills, episodes):
    """Right-or-wrong scores. Half the cases are as hard for every team; a skill is the chance to be right."""
    shape = (len(skills), 2, episodes)
    luck = np.where(dice.random(shape[1:]) < 0.5, dice.random(shape[1:]), dice.random(shape))
    return list((luck < np.array(skills)[:, None, None]).astype(float))


@pytest.mark.parametrize("episodes", [2, 10, 200])
def test_a_difference_is_covered(episodes):
    dice = np.random.default_rng(episodes)
    intervals = [difference_interval(*field(dice, [0.97, 0.85], episodes), SHARES) for _ in range(600)]
    covered = np.mean([low <= 0.12 <= high for low, high in intervals])
    assert 0.94 <= covered <= (0.985 if episodes == 200 else 1)


@pytest.mark.parametrize("episodes", [2, 10, 100])
def test_a_level_field_is_seldom_told_apart(episodes):
    dice = np.random.default_rng(episodes)
    ranges = [places for _ in range(100) for places in rank_ranges(field(dice, [0.8] * 20, episodes), SHARES)]
    assert ranges.count((1, 20)) / len(ranges) >= 0.95


def test_clear_gaps_are_found_in_any_block_and_the_scores_are_left_alone(monkeypatch):
    monkeypatch.setattr(paired_statistics, "_BLOCK", 2)
    runs = field(np.random.default_rng(0), [0.9, 0.6, 0.6, 0.3, 0.1], 200)
    before = np.array(runs)
    assert rank_ranges(runs, SHARES) == [(1, 1), (2, 3), (2, 3), (4, 4), (5, 5)]
    assert (before == runs).all()


def test_equal_runs_share_their_places():
    run = np.full((2, 50), 0.7)
    assert [rank_ranges([run] * size, SHARES) for size in range(3)] == [[], [(1, 1)], [(1, 2), (1, 2)]]


def test_the_method_of_version_1_bundles_does_not_move():
    first = np.tile([[0.02, 0.95, 0.95], [0.4, 0.5, 0.6]], 10)
    assert difference_interval(first, first**2, SHARES) == (0.1084, 0.2435)
    assert rank_ranges([first - 0.02 * step for step in range(12)], SHARES)[:2] == [(1, 5), (1, 6)]


def test_an_unpaired_task_does_not_depend_on_the_order_of_its_episodes():
    first, second = field(np.random.default_rng(0), [0.7, 0.6], 200)
    turned = np.array([second[0], second[1, ::-1]])
    mixed = difference_interval(first, second, SHARES, [True, False])
    assert mixed == difference_interval(first, turned, SHARES, [True, False])
    assert mixed != difference_interval(first, second, SHARES)
    assert mixed != difference_interval(first, second, SHARES, [False, False])


@pytest.mark.parametrize("paired", [[False, False], [True, False]])
def test_a_difference_is_covered_where_cases_differ(paired):
    dice = np.random.default_rng(0)

    def interval():
        (first, second), (_, elsewhere) = (field(dice, [0.97, 0.85], 200) for _ in range(2))
        return difference_interval(first, np.where(np.c_[paired], second, elsewhere), SHARES, paired)

    assert 0.94 <= np.mean([low <= 0.12 <= high for low, high in (interval() for _ in range(600))]) <= 0.985


def test_the_best_of_many_runs_is_seldom_surely_ahead_of_its_equal():
    dice = np.random.default_rng(0)
    fields = [field(dice, [0.8] * 71, 50) for _ in range(300)]
    pairs = [[max(runs[1:], key=lambda run: run.mean(axis=1) @ SHARES), runs[0]] for runs in fields]

    def surely_first(submissions):
        return np.mean([rank_ranges(pair, SHARES, submissions=submissions)[0] == (1, 1) for pair in pairs])

    assert surely_first([70, 1]) <= 0.025 < 0.15 < surely_first([1, 1])
    assert surely_first([1, 70]) == surely_first(None)


def test_only_a_runs_own_lead_allows_for_its_submissions(monkeypatch):
    monkeypatch.setattr(paired_statistics, "_BLOCK", 1)
    runs = [np.full((2, 50), score) for score in (0.9, 0.84, 0.78)]
    assert rank_ranges(runs, SHARES) == [(1, 1), (2, 2), (3, 3)]
    assert rank_ranges(runs, SHARES, submissions=[1, 70, 1]) == [(1, 1), (2, 3), (2, 3)]
    plain, allowing = (difference_interval(*runs[:2], SHARES, submissions=each) for each in (None, [70, 1]))
    assert allowing[0] < plain[0] and allowing[1] == plain[1]


@pytest.mark.parametrize("episodes", [1, 4, 5, 60])
@pytest.mark.parametrize("paired", [[True, True], [True, False], [False, False]])
def test_ranges_count_the_rivals_whose_own_bounds_are_positive(monkeypatch, episodes, paired):
    monkeypatch.setattr(paired_statistics, "_BLOCK", 7)
    dice = np.random.default_rng(episodes)
    runs = field(dice, [0, 0, 1, 1, *dice.random(60)], episodes) + list(dice.random((60, 2, episodes)) ** 2)
    runs = [np.tile(run, (6, 1)) for run in runs + runs[:9]]
    shares, submissions = dice.dirichlet([4] * 12), dice.choice([1, 1, 3, 70], len(runs)).tolist()
    leads = paired_statistics._Field(np.stack(runs), shares, paired * 6, submissions).least_leads() > 0
    expected = zip(1 + leads.sum(axis=0), len(runs) - leads.sum(axis=1), strict=True)
    assert leads.any()
    assert rank_ranges(runs, shares, paired * 6, submissions) == list(expected)

"""Summaries of episode scores."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

_Z = 1.959964
# Student's t at 97.5% where the series in `t_critical` is not yet good to two decimals.
_SMALL_T = {1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764}

FEW_EPISODES = 5
"""With fewer a task, a measured spread is worthless, and with the mean it would give the scores away."""


@dataclass(frozen=True)
class Summary:
    count: int
    mean: float
    deviation: float

    @property
    def interval(self) -> tuple[float, float]:
        """The mean's 95% interval, within the range of scores. One score says nothing of the spread."""
        if self.count < 2:
            return 0.0, 1.0
        margin = t_critical(self.count - 1) * self.deviation / math.sqrt(self.count)
        return max(0.0, self.mean - margin), min(1.0, self.mean + margin)


def mean(values: Sequence[float]) -> float:
    """Return the exactly rounded mean, which is the same in any order and on every version of Python."""
    return math.fsum(values) / len(values)


def summarize(scores: Sequence[float]) -> Summary:
    """Summarize scores. A run that had nothing to play has none, and the mean 0."""
    centre = mean(scores) if scores else 0.0
    squares = math.fsum((score - centre) ** 2 for score in scores)
    return Summary(len(scores), centre, math.sqrt(squares / max(1, len(scores) - 1)))


def cohens_d(better: Summary, worse: Summary) -> float:
    """Return the difference of two means in pooled deviations; infinite if they differ and neither varies."""
    pooled = math.sqrt((better.deviation**2 + worse.deviation**2) / 2)
    difference = better.mean - worse.mean
    if pooled == 0:
        return math.copysign(math.inf, difference) if difference else 0.0
    return difference / pooled


def t_critical(freedom: float) -> float:
    """Return student's t for a two-sided 95% interval, by the Cornish–Fisher series."""
    if freedom < 5:
        return _SMALL_T[max(1, int(freedom))]
    first = (_Z**3 + _Z) / 4
    second = (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96
    third = (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384
    return _Z + first / freedom + second / freedom**2 + third / freedom**3


def overall_score(task_means: Mapping[str, float], weights: Mapping[str, float]) -> float:
    """Return the weighted mean over tasks. A task with no weight has 1."""
    total = math.fsum(weights.get(task, 1) for task in task_means)
    return math.fsum(weights.get(task, 1) * score for task, score in task_means.items()) / total


def weight_shares(tasks: Iterable[str], weights: Mapping[str, float]) -> dict[str, float]:
    """Return each task's part of the overall score; together they make 1."""
    given = {task: weights.get(task, 1) for task in tasks}
    total = math.fsum(given.values())
    return {task: weight / total for task, weight in given.items()}


def normal_critical(chances: int) -> float:
    """Return the normal bound that is passed at most 2.5% of the time in this many tries (Bonferroni)."""
    return NormalDist().inv_cdf(1 - 0.025 / max(1, chances))


def best_of(submissions: int) -> float:
    """Return how much further a lower bound must reach for the best of this many runs than for one run."""
    return normal_critical(submissions) / normal_critical(1)


def score_interval(
    summaries: Mapping[str, Summary], weights: Mapping[str, float], submissions: int = 1
) -> tuple[float, float]:
    """Return the 95% interval that boards show for one task's score or several's, rounded outwards.

    Unlike `Summary.interval`, it holds for an agent whose rare failures are missing from the sample.
    If these scores picked the run as the best of several `submissions`, it has probably been lucky, so the
    lower end reaches further. The upper end stays, since picking the best never favours bad luck.
    """
    shares = weight_shares(summaries, weights)
    score = overall_score({task: summary.mean for task, summary in summaries.items()}, weights)
    count = min(summary.count for summary in summaries.values())
    strata = [
        (shares[task], summary.mean, summary.deviation**2 if count >= FEW_EPISODES else score * (1 - score))
        for task, summary in summaries.items()
    ]
    reach = best_of(submissions)
    low = lower_bound(strata, count, worst=0, critical=_Z * reach, imagined=reach**2)
    high = -lower_bound([(share, -centre, variance) for share, centre, variance in strata], count, worst=-1)
    return rounded_outwards(max(0.0, low), min(1.0, high))


def lower_bound(
    strata: Sequence[tuple[float, Any, Any]], count: int, worst: float, critical: Any = _Z, imagined: Any = 1
) -> Any:
    """Return a one-sided bound on a weighted mean, from strata's share, mean and variance of `count` values.

    It is the normal bound after `imagined` more values, each the `worst` possible, are added to the sample.
    They stand for rare failures that the sample has missed, and are spread over the strata as their shares
    of the variance are. Means, variances, `critical` and `imagined` may be arrays.
    """
    squared_shares = math.fsum(share * share for share, _, _ in strata)
    centre = spread = 0
    for share, stratum_mean, variance in strata:
        added = imagined * share * share / squared_shares
        size = count + added
        gap = stratum_mean - worst
        centre += share * (stratum_mean - gap * (added / size))
        spread += (variance + gap * gap * (added / size)) * (share * share * count / size**2)
    return centre - critical * spread**0.5


def rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """Widen an interval to four decimals. More digits would give away single episodes' scores."""
    return math.floor(low * 10_000) / 10_000, math.ceil(high * 10_000) / 10_000

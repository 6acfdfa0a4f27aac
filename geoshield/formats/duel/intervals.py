"""Intervals for a duel's means.

A team's episodes are not independent: they share maps, and each opponent is met on every map. The opponents
are the whole field and no sample, so what varies from one duel to the next is the map, with all that is
planned and played on it. Each map therefore counts as one observation.
"""

import math
from functools import cache

import numpy as np

from geoshield.scoring.paired_statistics import Scores
from geoshield.scoring.statistics import rounded_outwards


def mean_interval(scores: Scores) -> list[float]:
    """Return the 95% interval of the mean of `scores`, an array of opponents by maps."""
    centre, reach = float(scores.mean()), margin(scores.mean(axis=0), episode_noise(scores))
    return list(rounded_outwards(max(0.0, centre - reach), min(1.0, centre + reach)))


def rank_ranges(shares: list[Scores]) -> list[list[int]]:
    """Return each team's best and worst rank, from its scores by opponent and map.

    Teams are compared map by map, and the 5% of error is divided among a team's rivals (Bonferroni).
    """
    size = len(shares)
    by_map, noise = [each.mean(axis=0) for each in shares], [episode_noise(each) for each in shares]
    ranges = [[1, size] for _ in shares]
    for ahead in range(size):
        for behind in range(size):
            leads = by_map[ahead] - by_map[behind]
            if leads.mean() > margin(leads, noise[ahead] + noise[behind], rivals=size - 1):
                ranges[ahead][1] -= 1
                ranges[behind][0] += 1
    return ranges


def margin(by_map: Scores, least_variance: float, rivals: int = 1) -> float:
    """Return half the width of Student's interval for the mean over maps. One map shows no spread."""
    maps = len(by_map)
    if maps < 2:
        return math.inf
    variance = max(float(by_map.var(ddof=1)), least_variance)
    return t_quantile(0.05 / rivals, maps - 1) * math.sqrt(variance / maps)


def episode_noise(scores: Scores) -> float:
    """Return the variance that single episodes' luck gives a map's mean, from opponents by maps.

    A few maps may agree by chance, so their variance is never taken to be less than this.
    """
    opponents, maps = scores.shape
    if min(opponents, maps) < 2:
        return 0.0
    residuals = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
    return float(np.square(residuals).sum() / ((opponents - 1) * (maps - 1) * opponents))


@cache
def t_quantile(tails: float, freedom: int) -> float:
    """Return the t that leaves the probability `tails` in both tails together."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _t_within(angle, freedom) < 1 - tails else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _t_within(angle: float, freedom: int) -> float:
    """Return the probability that |t| is below sqrt(freedom) × tan(angle), by its finite series."""
    odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine**odd
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return (angle + series) * 2 / math.pi if odd else series

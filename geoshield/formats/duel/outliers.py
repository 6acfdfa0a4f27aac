"""Finds the pairs of teams whose results against each other do not fit their results against the rest."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geoshield.formats.duel.intervals import t_quantile
from geoshield.scoring.paired_statistics import Scores

MIN_TEAMS = 4
_FALSE_ALARMS = 0.05
# Styles do differ, so with many maps a small surprise is real and innocent.
_LEAST_SURPRISE = 0.15
_LEAST_DEVIATION = 0.05
_FITS = 12
_TINY = 1e-9
_SUSPECTS = 10

_Mask = NDArray[np.bool_]


class Outlier(NamedTuple):
    """`gainer` and `giver` are positions in the table. A surprise is a mean less the expected one."""

    gainer: int
    giver: int
    gainer_surprise: float
    """Of the gainer's defence against the giver's campaigns."""
    giver_surprise: float
    strength: float
    """In standard errors."""


def outlying_pairs(played: Scores) -> list[Outlier]:
    """Return the pairs that stand out. `played` is a results table with NaN for no episode.

    An episode is expected to score its defender's level times its campaign's ease, both fitted without
    the pair. A sum would not do: a strong campaign can take little from a defender that saves little anyway.
    Three things are tested: each team's defence against the other, and the two leaning the same team's way.
    """
    if len(played) < MIN_TEAMS:
        return []
    played, found = played.copy(), []
    tests = 3 * math.comb(len(played), 2)
    while judged := list(filter(None, (_judge(played, *pair, tests) for pair in _suspects(played)))):
        # A pair that is far out bends the fit, and makes its teams' other results look odd.
        found.append(worst := max(judged, key=lambda outlier: outlier.strength))
        played[worst.gainer, worst.giver] = played[worst.giver, worst.gainer] = np.nan
    return found


def _suspects(played: Scores) -> list[tuple[int, int]]:
    """Return the pairs that one fit of the whole table explains least, since each then needs its own fit."""
    known = ~np.isnan(played)
    levels, ease = _fit(played, known)
    sums = np.where(known, played - levels[:, None, None] * ease, 0).sum(axis=2)
    misfit = sums**2 / np.maximum(1, known.sum(axis=2))
    pairs = itertools.combinations(range(len(played)), 2)
    return sorted(pairs, key=lambda pair: -misfit[pair] - misfit[pair[::-1]])[:_SUSPECTS]


def _judge(played: Scores, first: int, second: int, tests: int) -> Outlier | None:
    known = ~np.isnan(played)
    known[first, second] = known[second, first] = False
    levels, ease = _fit(played, known)
    residuals = played - levels[:, None, None] * ease
    freedom = int(known.sum() - known.any(axis=0).sum() - known.any(axis=(1, 2)).sum() + 1)
    if freedom < 2:
        return None
    squares = np.where(known, residuals, 0) ** 2 * known.sum() / freedom
    ours, our_variance = _surprise(residuals, levels, squares, known, first, second)
    theirs, their_variance = _surprise(residuals, levels, squares, known, second, first)
    signs = [
        (abs(ours), our_variance),
        (abs(theirs), their_variance),
        (abs(ours - theirs) / 2, (our_variance + their_variance) / 4),
    ]
    strength = max((size / math.sqrt(noise) for size, noise in signs if size >= _LEAST_SURPRISE), default=0)
    if strength < t_quantile(_FALSE_ALARMS / tests, min(freedom, 200)):
        return None
    if ours >= theirs:
        return Outlier(first, second, ours, theirs, strength)
    return Outlier(second, first, theirs, ours, strength)


def _fit(played: Scores, known: _Mask) -> tuple[Scores, Scores]:
    """Return each defender's level and each campaign's ease, by least squares over the `known` episodes."""
    scores, weights = np.where(known, played, 0), known.astype(float)
    ease = np.ones(played.shape[1:])
    for _ in range(_FITS):
        levels = np.einsum("dam,am->d", scores, ease) / (np.einsum("dam,am->d", weights, ease**2) + _TINY)
        ease = np.einsum("dam,d->am", scores, levels) / (np.einsum("dam,d->am", weights, levels**2) + _TINY)
    return levels, ease


def _surprise(
    residuals: Scores, levels: Scores, squares: Scores, known: _Mask, defender: int, attacker: int
) -> tuple[float, float]:
    """Return the mean residual of one defender against one attacker, and that mean's variance."""
    # What the other defenders show of each campaign. Weak ones show little.
    evidence = levels**2 @ known[:, attacker]
    usable = ~np.isnan(residuals[defender, attacker]) & (evidence > _TINY)
    if not (usable.any() and known[defender].any()):
        return 0.0, math.inf
    # A defender that varies more than the field is judged by its own spread.
    own = squares[defender].sum() / known[defender].sum()
    variance = max(own, squares.sum() / known.sum(), _LEAST_DEVIATION**2)
    # The expected score is itself an estimate, from other defenders and from this one's other episodes.
    spread = (1 + levels[defender] ** 2 / evidence[usable]).mean() / usable.sum() + 1.5 / known[
        defender
    ].sum()
    return float(residuals[defender, attacker][usable].mean()), float(variance * spread)

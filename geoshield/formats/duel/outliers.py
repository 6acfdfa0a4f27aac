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
_USUAL_LUCK, _KNOWN_FREEDOM = 0.14, 20
"""How far luck moves an episode of the less steady defenders, and as how many episodes that counts."""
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
    freedom = int(known.sum() - known.any(axis=0).sum() - known.any(axis=(1, 2)).sum() + 1)
    if freedom < 2:
        return None
    rest = _Rest(played, known)
    ours, theirs = rest.surprise(first, second), rest.surprise(second, first)
    signs = [each for each in (ours, theirs) if each]
    if ours and theirs:
        signs.append(_lean(ours, theirs))
    large = [sign for sign in signs if abs(sign.size) >= _LEAST_SURPRISE]
    strength = max((abs(sign.size) / rest.error(sign) for sign in large), default=0)
    if strength < t_quantile(_FALSE_ALARMS / tests, min(freedom + _KNOWN_FREEDOM, 200)):
        return None
    our_size, their_size = (each.size if each else 0.0 for each in (ours, theirs))
    if our_size >= their_size:
        return Outlier(first, second, our_size, their_size, strength)
    return Outlier(second, first, their_size, our_size, strength)


def _fit(played: Scores, known: _Mask) -> tuple[Scores, Scores]:
    """Return each defender's level and each campaign's ease, by least squares over the `known` episodes."""
    scores, weights = np.where(known, played, 0), known.astype(float)
    ease = np.ones(played.shape[1:])
    for _ in range(_FITS):
        levels = np.einsum("dam,am->d", scores, ease) / (np.einsum("dam,am->d", weights, ease**2) + _TINY)
        ease = np.einsum("dam,d->am", scores, levels) / (np.einsum("dam,d->am", weights, levels**2) + _TINY)
    return levels, ease


class _Surprise(NamedTuple):
    size: float
    variance: float
    """What luck gives it if the defenders' levels are right."""
    slopes: Scores
    """How far an error in each defender's level moves it."""


def _lean(ours: _Surprise, theirs: _Surprise) -> _Surprise:
    """Return how far both results of a pair lean the first team's way."""
    variance = (ours.variance + theirs.variance) / 4
    return _Surprise((ours.size - theirs.size) / 2, variance, (ours.slopes - theirs.slopes) / 2)


class _Rest:
    """What the `known` episodes predict for the others, and how surely.

    A very weak defender scores little whatever it meets. It tells little of a campaign, of the other
    defenders' levels, or of how much luck moves a score. So a defender counts by its level squared.
    """

    def __init__(self, played: Scores, known: _Mask) -> None:
        self.levels, self.ease = _fit(played, known)
        self.residuals = played - self.levels[:, None, None] * self.ease
        seen = self.levels[:, None, None] * known
        self.evidence = (seen**2).sum(axis=0) + _TINY
        """How much the defenders show of each campaign."""
        self.pull = seen / self.evidence
        """How far each episode's score moves the fitted ease of its campaign."""
        # The covariance of the levels, by least squares with the campaigns' ease eliminated.
        information = np.diag(np.einsum("dam,am->d", known, self.ease**2))
        information -= np.einsum("dam,eam->de", seen * self.ease**2, self.pull)
        self.level_doubt = np.linalg.pinv(information, rcond=_TINY, hermitian=True)
        # An episode that decides its campaign's ease is fitted exactly, and shows none of its luck.
        shown = (known - seen * self.pull).sum(axis=(1, 2))
        squares = (np.where(known, self.residuals, 0) ** 2).sum(axis=(1, 2))
        weights = self.levels**2 / (self.levels.max() ** 2 + _TINY)
        self.luck = (weights @ squares + _KNOWN_FREEDOM * _USUAL_LUCK**2) / (weights @ shown + _KNOWN_FREEDOM)
        """The variance of one episode's score. A defender that varies more is judged by its own."""
        self.own_luck = np.maximum(self.luck, (squares + self.luck) / (shown + 1))

    def surprise(self, defender: int, attacker: int) -> _Surprise | None:
        """Return the mean residual of one defender against one attacker, if the rest predict any of it."""
        usable = ~np.isnan(self.residuals[defender, attacker]) & (self.evidence[attacker] > 2 * _TINY)
        if not (usable.any() and self.pull[defender].any()):
            return None
        level, ease = self.levels[defender], self.ease[attacker, usable]
        misjudged = self.luck * level**2 / self.evidence[attacker, usable]
        slopes = -level * (self.pull[:, attacker, usable] * ease).mean(axis=1)
        slopes[defender] += ease.mean()
        variance = (self.own_luck[defender] + misjudged).mean() / usable.sum()
        return _Surprise(float(self.residuals[defender, attacker, usable].mean()), float(variance), slopes)

    def error(self, surprise: _Surprise) -> float:
        return math.sqrt(surprise.variance + self.luck * surprise.slopes @ self.level_doubt @ surprise.slopes)

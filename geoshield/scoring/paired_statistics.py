"""Comparing runs: how far one leads another, and which places each might have on endless cases.

A run's scores are an array of tasks by episodes; `shares` are the tasks' parts of the overall score.

`paired` says for each task whether all runs played the same cases, as they do by default. Such a task is
compared case by case, so that the luck of the draw cancels out. On any other, the two runs' luck adds up.

`submissions` says for each run among how many runs these very scores picked it as the best, by default one.
The best of many has probably been lucky, so it needs a greater lead to be surely ahead.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from geoshield.scoring.statistics import FEW_EPISODES, best_of, lower_bound, normal_critical, rounded_outwards

Scores = NDArray[np.float64]

# Runs are compared with all others in blocks, so that memory does not grow with the square of them.
_BLOCK = 256


def difference_interval(
    first: Scores,
    second: Scores,
    shares: Sequence[float],
    paired: Sequence[bool] | None = None,
    submissions: Sequence[int] | None = None,
) -> tuple[float, float]:
    """Return the 95% interval of the first run's score less the second's, rounded outwards."""
    leads = _Field(np.stack([first, second]), shares, paired, submissions).least_leads()
    return rounded_outwards(max(-1.0, leads[0, 1]), min(1.0, -leads[1, 0]))


def rank_ranges(
    runs: Sequence[Scores],
    shares: Sequence[float],
    paired: Sequence[bool] | None = None,
    submissions: Sequence[int] | None = None,
) -> list[tuple[int, int]]:
    """For each run, the best and worst place that it might have on endless cases, with 95% confidence.

    A run gives up a place for each rival that surely leads it, and is spared one for each that it surely
    leads. The 5% of error is divided among its rivals (Bonferroni), so it does not grow with the field.
    """
    size = len(runs)
    if size < 2:
        return [(1, 1)] * size
    # Best first, so that the rivals whom a block of runs may lead lie together.
    order = np.argsort([-run.mean(axis=1) @ shares for run in runs])
    tries = None if submissions is None else [submissions[at] for at in order]
    field = _Field(np.stack([runs[at] for at in order]), shares, paired, tries)
    best, worst = np.full(size, 1), np.full(size, size)
    for block, rivals, surely_leads in field.sure_leads():
        best[order[rivals]] += surely_leads.sum(axis=0, dtype=np.int32)
        worst[order[block]] -= surely_leads.sum(axis=1, dtype=np.int32)
    return list(zip(best.tolist(), worst.tolist(), strict=True))


class _Field:
    def __init__(
        self,
        scores: Scores,
        shares: Sequence[float],
        paired: Sequence[bool] | None,
        submissions: Sequence[int] | None,
    ) -> None:
        """Centre `scores`, an array of runs by tasks by episodes, in place."""
        runs, tasks, self.count = scores.shape
        self.shares = shares
        self.paired = [True] * tasks if paired is None else paired
        tries = [1] * runs if submissions is None else submissions
        self.critical = np.array([[normal_critical((runs - 1) * max(1, each))] for each in tries])
        self.imagined = np.array([[best_of(each) ** 2] for each in tries])
        self.means = scores.mean(axis=2)
        scores -= self.means[:, :, None]
        self.centred = scores
        self.squares = np.einsum("rte,rte->rt", scores, scores)

    def least_leads(self) -> Scores:
        """Return a lower bound on the lead of each run (rows) over each run (columns)."""
        strata = [
            (share, self.means[:, task, None] - self.means[:, task], self._variances(task))
            for task, share in enumerate(self.shares)
        ]
        bounds: Scores = lower_bound(
            strata, self.count, worst=-1, critical=self.critical, imagined=self.imagined
        )
        return bounds

    def sure_leads(self) -> Iterator[tuple[slice, slice, NDArray[np.bool_]]]:
        """Yield blocks of runs, the rivals that they may lead, and where `least_leads` is positive for these.

        It is `lower_bound` multiplied out, so that its centre and its spread are sums of a run's factor times
        a rival's. Matrix products then add up all tasks at once, which is ten times as fast in a large field.
        """
        shares, means, ones = np.asarray(self.shares), self.means, np.ones((len(self.means), 1))
        added = self.imagined * shares**2 / (shares @ shares)
        pull = added / (self.count + added)
        weight = self.critical**2 * shares**2 * self.count / (self.count + added) ** 2

        def total(terms: Scores) -> Scores:
            return np.asarray(terms.sum(axis=1, keepdims=True))

        centre = np.hstack([total(shares * (means - (means + 1) * pull)), shares * (pull - 1)])
        centre_by = np.hstack([ones, means])
        gaps = weight * pull
        spread = np.hstack([total(gaps * (means + 1) ** 2), -2 * gaps * (means + 1), gaps])
        spread_by = np.hstack([ones, means, means**2])
        # A smaller lead than this is not sure against any rival, even if no difference varies.
        least = np.sqrt(total(gaps * (means + 1 - means.max(axis=0)) ** 2))

        measured, paired = self.count >= FEW_EPISODES, np.flatnonzero(self.paired)
        if measured:
            weight /= self.count - 1
            spread = np.hstack([spread, total(weight * self.squares), weight])
            spread_by = np.hstack([spread_by, ones, self.squares])
        episodes = self.centred.take(paired, axis=1)

        for start in range(0, len(means), _BLOCK):
            block = slice(start, start + _BLOCK)
            leads = centre[block] @ centre_by.T
            possible = np.flatnonzero((leads > least[block]).any(axis=0))
            if not possible.size:
                continue
            rivals = slice(possible[0], None)
            leads, margins = leads[:, rivals], spread[block] @ spread_by[rivals].T
            if not measured:
                margins += total(weight[block]) * self._widest_variances(block, rivals)
            elif paired.size:
                own = 2 * weight[block, paired, None] * episodes[block]
                margins -= own.reshape(len(own), -1) @ episodes.reshape(len(means), -1)[rivals].T
            yield block, rivals, (leads > 0) & (leads * leads > margins)

    def _variances(self, task: int) -> Scores:
        """Return the variances of the differences between two runs' scores on one episode of a task."""
        if self.count < FEW_EPISODES:
            return self._widest_variances(slice(None), slice(None))
        squares = self.squares[:, task, None] + self.squares[:, task]
        if self.paired[task]:
            squares -= 2 * (self.centred[:, task] @ self.centred[:, task].T)
        variances: Scores = np.maximum(0, squares) / (self.count - 1)
        return variances

    def _widest_variances(self, runs: slice, rivals: slice) -> Scores:
        """Return the most that those variances can be, given the runs' overall scores."""
        overall = self.means @ np.asarray(self.shares)
        widest = np.sqrt(np.maximum(0, overall * (1 - overall)))
        bounds: Scores = np.minimum(1, (widest[runs, None] + widest[rivals]) ** 2)
        return bounds

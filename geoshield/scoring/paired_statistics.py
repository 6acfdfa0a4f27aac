"""Comparing runs: how far one leads another, and which places each might have on endless cases.

A run's scores are an array of tasks by episodes; `shares` are the tasks' parts of the overall score.

`paired` says for each task whether all runs played the same cases, as they do by default. Such a task is
compared case by case, so that the luck of the draw cancels out. On any other, the two runs' luck adds up.

`submissions` says for each run among how many runs these very scores picked it as the best, by default one.
The best of many has probably been lucky, so it needs a greater lead to be surely ahead.
"""

from collections.abc import Sequence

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
    leads = _Field(np.stack([first, second]), shares, paired, submissions).least_leads(slice(None))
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
    field = _Field(np.stack(runs), shares, paired, submissions)
    best, worst = np.full(size, 1), np.full(size, size)
    for start in range(0, size, _BLOCK):
        block = slice(start, start + _BLOCK)
        surely_leads = field.least_leads(block) > 0
        best += surely_leads.sum(axis=0)
        worst[block] -= surely_leads.sum(axis=1)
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

    def least_leads(self, block: slice) -> Scores:
        """Return a lower bound on the lead of each run in `block` (rows) over each run (columns)."""
        strata = [
            (share, self.means[block, task, None] - self.means[:, task], self._variances(block, task))
            for task, share in enumerate(self.shares)
        ]
        bounds: Scores = lower_bound(
            strata, self.count, worst=-1, critical=self.critical[block], imagined=self.imagined[block]
        )
        return bounds

    def _variances(self, block: slice, task: int) -> Scores:
        """Return the variances of the differences between two runs' scores on one episode of a task."""
        if self.count < FEW_EPISODES:
            overall = self.means @ np.asarray(self.shares)
            widest = np.sqrt(np.maximum(0, overall * (1 - overall)))
            bounds: Scores = np.minimum(1, (widest[block, None] + widest) ** 2)
            return bounds
        squares = self.squares[block, task, None] + self.squares[:, task]
        if self.paired[task]:
            squares -= 2 * (self.centred[block, task] @ self.centred[:, task].T)
        variances: Scores = np.maximum(0, squares) / (self.count - 1)
        return variances

"""Ranks finished runs into the rows of a board, for both the site and `geoshield verify`."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from geoshield.scoring.statistics import Summary, overall_score, score_interval, summarize
from geoshield.wire import Json


class Run(NamedTuple):
    """As much of a finished submission as decides its place."""

    submission: int
    team: int | str
    score: float
    submitted_at: datetime
    agent: int | None = None
    """Given only in a round that has a row for each agent."""

    @property
    def entry(self) -> tuple[int | str, int | None]:
        """The row that this run competes for."""
        return self.team, self.agent


def order(run: Run) -> tuple[float, datetime, int]:
    """Return a run's sort key: the higher score first, then the earlier submission."""
    return -run.score, run.submitted_at, run.submission


def best_runs(runs: Iterable[Run]) -> list[Run]:
    """Return each team's or agent's best run, first place first."""
    best: dict[object, Run] = {}
    for run in runs:
        if run.entry not in best or order(run) < order(best[run.entry]):
            best[run.entry] = run
    return sorted(best.values(), key=order)


def summarize_tasks(scores: Mapping[str, Sequence[float]]) -> dict[str, Summary]:
    return {task: summarize(task_scores) for task, task_scores in scores.items()}


def figures(summaries: Mapping[str, Summary], weights: Mapping[str, float], submissions: int = 1) -> Json:
    """Return a run's score, task scores and intervals.

    `submissions` is the number of runs among which these very scores picked it as the best.
    """
    means = {task: summary.mean for task, summary in summaries.items()}
    return {
        "score": overall_score(means, weights),
        "interval": list(score_interval(summaries, weights, submissions)),
        "tasks": means,
        "task_intervals": {
            task: list(score_interval({task: summary}, {}, submissions))
            for task, summary in summaries.items()
        },
    }

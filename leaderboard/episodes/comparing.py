"""The figures of a comparison: each task's means, the means of the score's parts, and the widest gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from geoshield import score_parts
from geoshield.agents.loading import AGENT_NAMES, BUILT_IN
from geoshield.registry import get_task
from geoshield.scoring.paired_statistics import difference_interval
from geoshield.scoring.statistics import FEW_EPISODES, mean, overall_score, weight_shares
from geoshield.wire import Json
from leaderboard.episodes.outcomes import Outcome, Outcomes, RunCase, cases_of, collect
from submissions.models import PlayedEpisode, Submission

GAPS_SHOWN = 5


class Played(NamedTuple):
    episode: PlayedEpisode
    """The run's episode on the same case."""
    outcome: Outcome


@dataclass
class Column:
    """The run, a baseline or another run, with what it scored on each task's cases."""

    name: str
    by_task: dict[str, list[Played]] = field(default_factory=dict)

    def add(self, case: RunCase, outcome: Outcome) -> None:
        self.by_task.setdefault(case.episode.task, []).append(Played(case.episode, outcome))

    def scores(self, task: str) -> list[float]:
        return [played.outcome.score for played in self.by_task.get(task, [])]


@dataclass
class Comparison:
    run: Submission
    columns: list[Column]
    """The run's own comes first."""
    rival: Column | None
    """The column that differences and gaps are counted against."""
    outcomes: Outcomes
    cases: int
    unpaired: list[str] = field(default_factory=list)
    """The tasks on which the run and its rival have no case in common. On others, their lists match."""

    @property
    def cases_done(self) -> int:
        return self.cases - self.outcomes.left

    @property
    def tasks(self) -> list[str]:
        return [task for task in self.run.tasks if task in self.columns[0].by_task]

    def lines(self) -> list[Json]:
        """Return a line for each task, after one for all of them if there are several."""
        overall = [self._line("Overall", self.tasks)] if len(self.tasks) > 1 else []
        return [*overall, *(self._line(task, [task]) for task in self.tasks)]

    def parts(self) -> dict[str, list[Json]]:
        """Return for each task a line for each part of its score."""
        lines = {task: self._parts(task) for task in self.tasks}
        return {task: own for task, own in lines.items() if own}

    def widest_gaps(self) -> dict[str, list[Json]]:
        """Return the cases on which the run is furthest `behind` its rival, and furthest `ahead`."""
        gaps = sorted(self._gaps(self.tasks), key=lambda gap: gap["gap"])
        return {
            "behind": [gap for gap in gaps[:GAPS_SHOWN] if gap["gap"] < 0],
            "ahead": [gap for gap in gaps[::-1][:GAPS_SHOWN] if gap["gap"] > 0],
        }

    def _line(self, name: str, tasks: Sequence[str]) -> Json:
        own, rival = self.columns[0], self.rival
        means = {column.name: _mean_score(column, tasks, self.run.weights) for column in self.columns}
        line: Json = {"name": name, "means": list(means.values())}
        line["cases"] = sum(len(own.by_task[task]) for task in tasks)
        if rival is None or (theirs := means[rival.name]) is None:
            return line
        line["difference"] = (means[own.name] or 0) - theirs
        scores = [[column.scores(task) for task in tasks] for column in (own, rival)]
        counts = {len(each) for side in scores for each in side}
        if len(counts) == 1 and min(counts) >= FEW_EPISODES:
            shares = list(weight_shares(tasks, self.run.weights).values())
            paired = [task not in self.unpaired for task in tasks]
            line["interval"] = difference_interval(np.array(scores[0]), np.array(scores[1]), shares, paired)
        if gaps := [gap["gap"] for gap in self._gaps(tasks)]:
            line["tally"] = sum(gap > 0 for gap in gaps), gaps.count(0), sum(gap < 0 for gap in gaps)
        return line

    def _gaps(self, tasks: Sequence[str]) -> list[Json]:
        theirs = self.rival.by_task if self.rival else {}
        return [
            {"episode": episode, "own": own.score, "rival": other.score, "gap": own.score - other.score}
            for task in tasks
            if task in theirs and task not in self.unpaired
            for (episode, own), (_, other) in zip(self.columns[0].by_task[task], theirs[task], strict=True)
        ]

    def _parts(self, task: str) -> list[Json]:
        engine = get_task(task)[0]
        columns = [[each.outcome.parts for each in column.by_task.get(task, [])] for column in self.columns]
        names = dict.fromkeys(name for episodes in columns for parts in episodes for name in parts)
        return [
            {"name": score_parts.label(engine, name), "cells": [_part(name, each) for each in columns]}
            for name in names
        ]


def _mean_score(column: Column, tasks: Sequence[str], weights: Mapping[str, float]) -> float | None:
    if not all(task in column.by_task for task in tasks):
        return None
    return overall_score({task: mean(column.scores(task)) for task in tasks}, weights)


def _part(name: str, episodes: Sequence[Mapping[str, float]]) -> Json | None:
    """A lost episode has no parts, and some apply only at times, so each mean has its own count."""
    values = [parts[name] for parts in episodes if name in parts]
    return {"mean": mean(values), "count": len(values), "of": len(episodes)} if values else None


def baselines_of(cases: Sequence[RunCase]) -> list[str]:
    present = {name for case in cases for name in case.baselines}
    return [name for name in AGENT_NAMES if name in present]


def with_baselines(
    run: Submission, cases: Sequence[RunCase], rival: str | None, seconds: float
) -> Comparison:
    """Compare a run with every baseline. The `rival` is by default the best that is no specialist."""
    names = baselines_of(cases)
    wanted = [(case, [None, *case.baselines]) for case in cases]
    outcomes = collect(wanted, seconds)
    columns: dict[str | None, Column] = {None: Column("This run"), **{name: Column(name) for name in names}}
    for case, players in wanted:
        found = {player: outcomes.by_key.get(case.key(player)) for player in players}
        for player, outcome in found.items():
            if outcome and all(found.values()):
                columns[player].add(case, outcome)
    rival = rival or next((name for name in reversed(names) if name in BUILT_IN), None)
    return Comparison(run, list(columns.values()), columns[rival] if rival else None, outcomes, len(cases))


def with_run(run: Submission, cases: Sequence[RunCase], other: Submission, seconds: float) -> Comparison:
    """Compare two runs on the tasks that both played: on the cases that they share, or else on all."""
    own = {case.identity: case for case in cases if case.episode.task in other.tasks}
    theirs = {case.identity: case for case in cases_of(other, task__in=run.tasks)}
    shared = [(case, theirs[identity]) for identity, case in own.items() if identity in theirs]
    paired = {case.episode.task for case, _ in shared}
    columns = [Column("This run"), Column(name_of(other))]
    # A group's cases are shown together or not at all, which keeps the lists of a paired task matched.
    groups = [list(zip(columns, pair, strict=True)) for pair in shared]
    for column, side in zip(columns, (own, theirs), strict=True):
        groups += [[(column, case)] for case in side.values() if case.episode.task not in paired]
    groups.sort(key=lambda group: group[0][1].episode.index)
    outcomes = collect([(case, [None]) for group in groups for _, case in group], seconds)
    for group in groups:
        if all(case.key(None) in outcomes.by_key for _, case in group):
            for column, case in group:
                column.add(case, outcomes.by_key[case.key(None)])
    unpaired = [task for task in run.tasks if task in other.tasks and task not in paired]
    return Comparison(run, columns, columns[1], outcomes, sum(map(len, groups)), unpaired)


def name_of(run: Submission) -> str:
    if run.late_in_id:
        return f"Late submission {run.pk}"
    return f"{'Submission' if run.round_id else 'Trial' if run.trial_of_id else 'Check'} {run.pk}"

"""How a round's terms turn episode scores into its live board and its published one.

In a round with a holdout, each task's last episodes are hidden until publication. The visible ones give a
run's live score, which picks each team's run; the held-out ones then give that run's place. The key decides
which case has which index, and an agent is never told an index, so it cannot tell the two apart.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from geoshield.scoring import ranking
from geoshield.scoring.paired_statistics import Scores, difference_interval, rank_ranges
from geoshield.scoring.statistics import weight_shares
from geoshield.wire import Json

MAX_HOLDOUT = 0.9


def held_out_count(share: float, episodes: int) -> int:
    """Return the share of the episodes, rounded down. As decimals, since 0.29 * 100 is under 29 in floats."""
    return math.floor(Fraction(str(share)) * episodes)


class Entry(NamedTuple):
    """The run that counts for one row of a board."""

    run: ranking.Run
    scores: Scores
    """All of them, as tasks by episodes."""
    submissions: int
    """How many ranked runs its team began."""


@dataclass(frozen=True)
class Scoring:
    tasks: Sequence[str]
    weights: Mapping[str, float]
    episodes_per_task: int
    fresh: Sequence[str]
    """The tasks on which each run plays cases of its own."""
    holdout: float
    counts_submissions: bool
    """Whether the published board knows each team's number of runs, which terms of version 1 do not."""

    @classmethod
    def from_terms(cls, terms: Mapping[str, Any]) -> "Scoring":
        return cls(
            tasks=terms["tasks"],
            weights=terms["weights"],
            episodes_per_task=terms["episodes_per_task"],
            fresh=terms.get("fresh", []),
            holdout=terms.get("holdout", 0),
            counts_submissions=terms["format_version"] > 1,
        )

    @property
    def held_out(self) -> int:
        """How many episodes of each task are hidden until publication."""
        return held_out_count(self.holdout, self.episodes_per_task)

    @property
    def visible(self) -> int:
        """The episodes with a lower index than this give the live score."""
        return self.episodes_per_task - self.held_out

    @property
    def paired(self) -> list[bool]:
        """For each task, whether all runs play the same cases."""
        return [task not in self.fresh for task in self.tasks]

    @property
    def shares(self) -> list[float]:
        return list(weight_shares(self.tasks, self.weights).values())

    def counted(self, scores: Scores, published: bool) -> Scores:
        """Return the part of a run's scores from which the live board or the published one is made."""
        return scores[:, self.visible :] if published and self.held_out else scores[:, : self.visible]

    def tries(self, submissions: int, published: bool) -> int:
        """Return among how many runs the counted scores were picked. Held-out scores pick nothing."""
        return 1 if published and (self.held_out or not self.counts_submissions) else submissions

    def figures(self, scores: Scores, published: bool, submissions: int = 1) -> Json:
        """Return `ranking.figures` of a whole run. Beside a held-out score stands the `live_score`."""
        by_task = dict(zip(self.tasks, self.counted(scores, published).tolist(), strict=True))
        found = ranking.figures(
            ranking.summarize_tasks(by_task), self.weights, self.tries(submissions, published)
        )
        if published and self.held_out:
            found["live_score"] = self.figures(scores, published=False)["score"]
        return found

    def rank_ranges(
        self, runs: Sequence[Scores], submissions: Sequence[int], published: bool
    ) -> list[tuple[int, int]]:
        counted = [self.counted(scores, published) for scores in runs]
        return rank_ranges(
            counted, self.shares, self.paired, [self.tries(each, published) for each in submissions]
        )

    def difference(
        self, runs: Sequence[Scores], submissions: Sequence[int], published: bool, task: int | None = None
    ) -> tuple[float, float]:
        """Return the 95% interval of the first run's lead over the second, overall or on one task."""
        rows = slice(None) if task is None else slice(task, task + 1)
        first, second = (self.counted(scores, published)[rows] for scores in runs)
        tries = [self.tries(each, published) for each in submissions]
        return difference_interval(
            first, second, self.shares if task is None else [1], self.paired[rows], tries
        )

    def published_board(self, entries: Sequence[Entry]) -> list[tuple[int, Json]]:
        """Return each entry's position with its row, first place first. `entries` are in the live order."""
        figures = [self.figures(entry.scores, True, entry.submissions) for entry in entries]
        ranges = self.rank_ranges(
            [entry.scores for entry in entries], [entry.submissions for entry in entries], published=True
        )
        order = sorted(
            range(len(entries)),
            key=lambda at: ranking.order(entries[at].run._replace(score=figures[at]["score"])),
        )
        rows = []
        for rank, at in enumerate(order, start=1):
            row = {"rank": rank, "rank_range": list(ranges[at]), **figures[at]}
            rows.append((at, {**row, "live_rank": at + 1} if self.held_out else row))
        return rows

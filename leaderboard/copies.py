"""Finding runs that took the same actions as a baseline, or as another team's run.

Only tasks with fixed cases can be compared, and only their visible episodes are: a match on held-out ones
would tell of held-out scores. Equal actions earn equal scores, so actions are read only where scores match.
"""

import hashlib
import json
import threading
from collections import defaultdict
from collections.abc import Hashable
from itertools import compress
from typing import Any

from cachetools import LRUCache, cached
from django.db.models import QuerySet

from geoshield.wire import Json
from leaderboard.boards import Leaderboard
from leaderboard.models import BaselineEpisode, Standing
from rounds.models import Round
from submissions.models import PlayedEpisode


def comparable_tasks(round: Round) -> list[str]:
    """Return the tasks on which all runs of the round play the same cases."""
    return [] if round.format.ranks_jointly else list(compress(round.tasks, round.scoring.paired))


def mark_baseline_copies(leaderboard: Leaderboard, rows: list[Json]) -> list[Json]:
    """Return the rows, with `same_actions_as` naming the baseline in each that took a baseline's actions."""
    tasks = comparable_tasks(leaderboard.round)
    return [
        {**row, "same_actions_as": agent} if (agent := _copied_baseline(leaderboard, tasks, row)) else row
        for row in rows
    ]


def matching_teams(leaderboard: Leaderboard) -> list[list[Json]]:
    """Return the groups of rows in which different teams took the same actions, best group first."""
    round = leaderboard.round
    if not (tasks := comparable_tasks(round)):
        return []
    by_scores: dict[Hashable, list[Standing]] = defaultdict(list)
    for standing in leaderboard.standings():
        by_scores[_means(tasks, standing.figures)].append(standing)
    by_actions: dict[str | None, list[Standing]] = defaultdict(list)
    for group in filter(_has_several_teams, by_scores.values()):
        for standing in group:
            by_actions[_digest_of_run(round, standing.submission_id)].append(standing)
    groups = [group for digest, group in by_actions.items() if digest and _has_several_teams(group)]
    return [mark_baseline_copies(leaderboard, leaderboard.rows(group)) for group in groups]


def _copied_baseline(leaderboard: Leaderboard, tasks: list[str], row: Json) -> str | None:
    round = leaderboard.round
    means = _means(tasks, row)
    for baseline in leaderboard.baselines if means else ():
        if means == _means(tasks, baseline) and (
            _digest_of_run(round, row["submission"]) == _digest_of_baseline(round, baseline["agent"])
        ):
            return str(baseline["agent"])
    return None


def _has_several_teams(group: list[Standing]) -> bool:
    return len({standing.team_id for standing in group}) > 1


def _means(tasks: list[str], figures: Json) -> tuple[str, ...]:
    # As text of nine decimals, since a mean's last digits depend on the order of its sum.
    return tuple(f"{figures['tasks'][task]:.9f}" for task in tasks)


# A finished run never changes. The commitment tells apart rounds that a restore gave the same ids.
_kept = cached(LRUCache(20_000), lambda round, player: (round.commitment, player), threading.Lock())


@_kept
def _digest_of_run(round: Round, submission: int) -> str | None:
    return _digest(round, PlayedEpisode.objects.filter(submission=submission))


@_kept
def _digest_of_baseline(round: Round, agent: str) -> str | None:
    return _digest(round, BaselineEpisode.objects.filter(baseline__round=round, baseline__agent=agent))


def _digest(round: Round, episodes: QuerySet[Any]) -> str | None:
    """Return a hash of the actions, whatever the order of their fields, or None if there is no action."""
    compared = episodes.filter(task__in=comparable_tasks(round), index__lt=round.scoring.visible)
    digest, acted = hashlib.sha256(), False
    for text in compared.order_by("task", "index").values_list("actions", flat=True).iterator():
        actions = json.loads(text)
        acted = acted or bool(actions)
        digest.update(json.dumps(actions, sort_keys=True).encode())
    return digest.hexdigest() if acted else None

"""Runs' episode scores as arrays, held-out ones included. `Scoring.counted` gives a board's part of them."""

from collections.abc import Iterable, Sequence

import numpy as np

from geoshield.scoring.paired_statistics import Scores
from leaderboard.models import Baseline, ScoreSheet
from rounds.models import Round
from submissions.models import PlayedEpisode

_DOUBLE = np.dtype("<f8")
_SCORES_A_QUERY = 2000


def arrange(round: Round, episodes: Iterable[tuple[str, int, float]]) -> Scores:
    """Arrange a run's (task, index, score) rows as an array of tasks by episodes."""
    scores = {(task, index): score for task, index, score in episodes}
    indexes = range(round.episodes_per_task)
    return np.array([[scores[task, index] for index in indexes] for task in round.tasks], _DOUBLE)


def of_submissions(round: Round, ids: Sequence[int]) -> list[Scores]:
    kept = ScoreSheet.objects.in_bulk(ids)
    missing = [pk for pk in ids if pk not in kept]
    step = max(1, _SCORES_A_QUERY // (len(round.tasks) * round.episodes_per_task))
    for start in range(0, len(missing), step):
        kept.update(_write_sheets(round, missing[start : start + step]))
    return [np.frombuffer(kept[pk].scores, _DOUBLE).reshape(len(round.tasks), -1) for pk in ids]


def of_baseline(round: Round, baseline: Baseline) -> Scores:
    return arrange(round, baseline.episodes.values_list("task", "index", "score"))


def _write_sheets(round: Round, ids: Sequence[int]) -> dict[int, ScoreSheet]:
    episodes: dict[int, list[tuple[str, int, float]]] = {pk: [] for pk in sorted(ids)}
    played = PlayedEpisode.objects.filter(submission__in=ids)
    for pk, task, index, score in played.values_list("submission", "task", "index", "score"):
        episodes[pk].append((task, index, score))
    sheets = {pk: ScoreSheet(pk=pk, scores=arrange(round, own).tobytes()) for pk, own in episodes.items()}
    ScoreSheet.objects.bulk_create(sheets.values(), ignore_conflicts=True)
    return sheets

"""A submission's episodes, for those who may see them."""

import json
from typing import Any

from django.db.models import Case, QuerySet, Value, When

from geoshield import recording
from geoshield.isolation import calls
from geoshield.registry import get_task
from geoshield.runner import trajectory
from geoshield.wire import Json
from submissions.models import PlayedEpisode, Submission
from submissions.runs.cases import edition_played, plan_of
from submissions.runs.report import Report


def worst_first(submission: Submission) -> QuerySet[PlayedEpisode]:
    """Order episodes by score. Use it only where `Report.episodes_open`, since the order leaks scores."""
    return submission.episodes.order_by("score", "-failure", "task", "index")


def disclosed(submission: Submission) -> QuerySet[PlayedEpisode, Any]:
    """Return whole episodes where they are open.

    Elsewhere return dicts that reveal no case, even by their order.
    """
    report = Report(submission)
    if report.episodes_open:
        return worst_first(submission)
    if report.totals_only:
        return submission.episodes.none()
    told = Case(When(index__lt=report.shown_below, then="failure"), default=Value(""))
    return submission.episodes.values("task", shown_failure=told).order_by("task", "shown_failure")


def replay_of(episode: PlayedEpisode) -> Json:
    if episode.record:
        env, _, task_id = episode.task.partition("/")
        return recording.trajectory(
            env, int(task_id), episode.action_list, json.loads(episode.record), episode.score
        )
    edition_played(episode.submission, episode.task)
    case = plan_of(episode.submission).case(episode.task, episode.index, episode.restart)
    return dict(calls.run(trajectory, get_task(episode.task)[0], case, episode.action_list))

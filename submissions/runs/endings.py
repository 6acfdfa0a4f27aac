"""The ways a submission ends, and who pays for each."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.rosters import hold_team
from geoshield.protocol.causes import EndpointError
from geoshield.scoring.statistics import overall_score, summarize
from submissions.models import PlayedEpisode, Submission
from submissions.refusals import RefusalError
from submissions.runs.bulk import update_each
from submissions.runs.roster_locks import update_roster_lock
from submissions.signals import run_abandoned, submissions_finished

_SET_BY_FINISHING = ("score", "task_summaries", "status", "error", "finished_at", "mail_due_at")

logger = logging.getLogger(__name__)


def finish(submission: Submission) -> None:
    """Score the submission from its stored episodes. The caller holds the team's lock."""
    finish_many([submission])


def finish_many(submissions: Sequence[Submission]) -> None:
    """Do `finish` for submissions of different teams, in as many queries as for one."""
    scores: dict[tuple[int, str], list[float]] = defaultdict(list)
    for task in {task for submission in submissions for task in submission.tasks}:
        episodes = PlayedEpisode.objects.filter(submission__in=submissions, task=task).order_by("index")
        for pk, score in episodes.values_list("submission", "score"):
            scores[pk, task].append(score)
    for submission in submissions:
        _score(submission, {task: scores[submission.pk, task] for task in submission.tasks})
        _set_ending(submission, Submission.Status.FINISHED, "", refund=False)
    changes = {each.pk: {name: getattr(each, name) for name in _SET_BY_FINISHING} for each in submissions}
    update_each(Submission.objects.all(), changes)
    for submission in submissions:
        _after_ending(submission)
        if original := submission.rerun_of_id:
            earlier = Submission.objects.filter(Q(pk=original) | Q(rerun_of=original))
            earlier.exclude(pk=submission.pk).update(superseded=True)
    if ranked := [submission for submission in submissions if submission.round_id]:
        submissions_finished.send(Submission, submissions=ranked)


def _score(submission: Submission, scores: dict[str, list[float]]) -> None:
    """Set the live score from each task's scores, which are in the order of their indexes."""
    stored = sum(map(len, scores.values()))
    if stored != submission.episodes_total:
        raise RuntimeError(f"{submission} has {stored} of its {submission.episodes_total} episodes")
    held_out = submission.round.scoring.held_out if submission.round else 0
    summaries = {task: summarize(own[: len(own) - held_out]) for task, own in scores.items()}
    means = {task: summary.mean for task, summary in summaries.items()}
    submission.score = overall_score(means, submission.weights)
    submission.task_summaries = {task: asdict(summary) for task, summary in summaries.items()}


def fail_for_endpoint(submission: Submission, error: EndpointError) -> None:
    """Fail the submission for its agent's fault, refunded if no case was sent.

    The caller holds the team's lock.
    """
    submission.failure = error.cause
    _end(submission, Submission.Status.FAILED, str(error), refund=not submission.cases_sent)


def fail_for_platform(submission: Submission, reason: str) -> None:
    """Fail and refund the submission for the platform's fault. The caller holds the team's lock."""
    error = f"A fault of the platform, not of your agent: {reason}. It has cost you no quota."
    _end(submission, Submission.Status.FAILED, error, refund=True)


@transaction.atomic
def cancel(submission: Submission, reason: str = "Cancelled by the team.", refund: bool = False) -> None:
    """Cancel a submission. Its worker stops at the next checkpoint, and cancelling again changes nothing."""
    hold_team(submission.team_id)
    submission.refresh_from_db(from_queryset=Submission.objects.select_for_update())
    if submission.status == Submission.Status.CANCELLED:
        return
    if not submission.unfinished:
        raise RefusalError(f"{submission} has already {submission.status}")
    _end(submission, Submission.Status.CANCELLED, reason, refund=refund or not submission.cases_sent)


def cancel_for_team(submission: Submission) -> None:
    if submission.rerun_of_id:
        raise RefusalError(f"{submission} is a re-run by the organizers, and only they can cancel it")
    cancel(submission)


def _end(submission: Submission, status: Submission.Status, error: str, refund: bool) -> None:
    _set_ending(submission, status, error, refund)
    submission.save()
    _after_ending(submission)
    if submission.round_id and submission.cases_sent:
        run_abandoned.send(Submission, submission=submission)


def _set_ending(submission: Submission, status: Submission.Status, error: str, refund: bool) -> None:
    submission.status, submission.error, submission.finished_at = status, error, timezone.now()
    if refund and submission.charge != Submission.Charge.FREE:
        submission.charge = Submission.Charge.REFUNDED
    if submission.round_id and status != Submission.Status.CANCELLED:
        submission.mail_due_at = submission.finished_at


def _after_ending(submission: Submission) -> None:
    if not submission.cases_sent:
        update_roster_lock(submission)
    # Not the error, which may quote the endpoint, and not the score, which may be secret.
    cause = f" ({submission.failure})" if submission.failure else ""
    logger.info("%s %s%s", submission, submission.status, cause)

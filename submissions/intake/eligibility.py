"""Keeps submissions in step with their teams' right to run.

A team loses it by a ban or a disqualification, with its place in a final, or when the round is withdrawn. The
queue holds its runs back at once; `reconcile` then cancels them, and brings a nomination back if the right
returns.
"""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.pending_mail import queue_mail
from accounts.rosters import hold_team
from rounds.formats import RESULTS_ARE_FIXED
from rounds.log import record
from rounds.models import Disqualification, Round
from submissions import notify_workers
from submissions.models import Submission
from submissions.runs import endings
from submissions.runs.queue import barred
from submissions.runs.roster_locks import update_roster_lock


def to_run() -> QuerySet[Submission]:
    """Return the submissions that are unfinished once `reconcile` has run."""
    return Submission.objects.filter(Q(status__in=Submission.UNFINISHED) | _restorable()).exclude(
        pk__in=_barred_ids()
    )


def reconcile() -> None:
    """Call this with no board locked, since it locks teams. The sweeper does so on every pass."""
    stopping = Submission.objects.filter(barred(), status__in=Submission.UNFINISHED)
    # A run that was cancelled midway keeps its lease until its worker has stopped.
    returning = Submission.objects.filter(_restorable(), lease_expires_at=None).exclude(pk__in=_barred_ids())
    for found, change in ((stopping, _withdraw), (returning, _restore)):
        for pk, team_id in list(found.values_list("pk", "team")):
            with transaction.atomic():
                hold_team(team_id)
                if submission := found.filter(pk=pk).first():
                    change(submission)


def _barred_ids() -> QuerySet[Submission, dict[str, int]]:
    current = Q(status__in=Submission.UNFINISHED) | Q(status=Submission.Status.CANCELLED, suspended=True)
    return Submission.objects.filter(current, barred()).values("pk")  # type: ignore[return-value]


def _restorable() -> Q:
    later = Submission.objects.filter(round=OuterRef("round"), team=OuterRef("team"), pk__gt=OuterRef("pk"))
    waiting = Q(
        status=Submission.Status.CANCELLED, suspended=True, round__published_at=None, agent__retired_at=None
    )
    return waiting & ~Q(Exists(later)) & ~RESULTS_ARE_FIXED


def _withdraw(submission: Submission) -> None:
    round, team = submission.round, submission.team
    may_return, refund = submission.in_final and not submission.rerun_of_id, True
    if round and round.withdrawn_at:
        reason, may_return = "the organizers have withdrawn the round", False
    elif Disqualification.objects.filter(round=round, team=team, by_disbanding=True).exists():
        # The team's own doing, like cancelling: it pays for a run that has been sent a case.
        reason, refund = "every member has left the team", False
    elif team.ban_reason:
        reason = "the team is banned from this site"
    elif Disqualification.objects.filter(round=round, team=team).exists():
        reason = "the team is disqualified from this round"
    else:
        reason = "the team no longer has a place in this final"
    endings.cancel(submission, f"Cancelled, because {reason}.", refund=refund)
    record(None, "cancel_submission", submission, team=team, round=round, reason=reason)
    if may_return:
        Submission.objects.filter(pk=submission.pk).update(suspended=True)
        _tell_team(submission, withdrawn_because=reason)


def _restore(submission: Submission) -> None:
    # Locked, so that neither publication nor a later stage's start comes between this look and the return.
    Round.objects.select_for_update(no_key=True).get(pk=submission.round_id or 0)
    if not Submission.objects.filter(_restorable(), pk=submission.pk).exists():
        return
    Submission.objects.filter(pk=submission.pk).update(
        status=Submission.Status.QUEUED, suspended=False, error="", finished_at=None, queued_at=timezone.now()
    )
    update_roster_lock(submission)
    record(None, "restore_nomination", submission, team=submission.team, round=submission.round)
    _tell_team(submission)
    notify_workers.wake_after_commit()


def _tell_team(submission: Submission, withdrawn_because: str = "") -> None:
    queue_mail(
        submission.team.members.filter(is_active=True),
        "submissions/nomination_mail.txt",
        round=str(submission.round),
        path=submission.get_absolute_url(),
        withdrawn_because=withdrawn_because,
    )

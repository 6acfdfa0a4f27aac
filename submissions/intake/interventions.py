"""Organizers' actions on submissions. Each costs the team nothing and goes into the log."""

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.models import Team, User
from accounts.rosters import hold_team
from geoshield.errors import FieldError
from rounds.log import record
from rounds.models import Round
from submissions import notify_workers
from submissions.agents import storage
from submissions.intake import quota
from submissions.intake.accepting import require_accepted, sandbox_terms_of
from submissions.models import AgentKind, QuotaGrant, Submission
from submissions.refusals import RefusalError
from submissions.runs import endings, queue
from submissions.runs.roster_locks import update_roster_lock
from submissions.signals import result_restored

MAX_GRANT = 1000


@transaction.atomic
def cancel_for_organizer(submission: Submission, actor: User | None, reason: str) -> None:
    reason = _required(reason)
    hold_team(submission.team_id)
    submission.refresh_from_db()
    if not submission.unfinished:
        raise RefusalError(f"{submission} has already ended")
    endings.cancel(submission, f"Cancelled by an organizer: {reason}", refund=True)
    _log(actor, "cancel_submission", submission, reason)


@transaction.atomic
def rerun(submission: Submission, actor: User | None, reason: str) -> Submission:
    """Queue a run of the same endpoint. If it finishes, it ranks in place of the earlier result."""
    reason = _required(reason)
    hold_team(submission.team_id)
    original = Submission.objects.get(pk=submission.rerun_of_id or submission.pk)
    require_repeatable(original)
    round, copied = original.round, original.repeatable_fields
    assert round
    # The round may have been corrected since a run failed before its first case.
    if original.kind == AgentKind.UPLOAD:
        copied.update(sandbox_terms_of(round))
    size = round.format.episodes_per_run or original.episodes_total
    again = Submission.objects.create(rerun_of=original, round=round, episodes_total=size, **copied)
    update_roster_lock(again)
    _log(actor, "rerun_submission", submission, reason, rerun=again.pk)
    notify_workers.wake_after_commit()
    return again


@transaction.atomic
def restore_result(
    submission: Submission, actor: User | None, reason: str, even_a_failure: bool = False
) -> None:
    """Make a result that a re-run replaced count again, in place of the one that counts now.

    Restoring a failure leaves the team with no result.
    """
    reason = _required(reason)
    hold_team(submission.team_id)
    submission.refresh_from_db()
    is_result = even_a_failure or submission.status == Submission.Status.FINISHED
    if not (submission.round and submission.superseded and is_result):
        raise RefusalError(f"{submission} is not a result that a re-run replaced")
    if Round.objects.select_for_update(no_key=True).get(pk=submission.round.pk).published_at:
        raise RefusalError(f"{submission.round.slug} is published, so its results are fixed")
    submission.round.format.require_changeable(submission)
    if attempts(submission).filter(status__in=Submission.UNFINISHED).exists():
        raise RefusalError(f"a re-run of {submission} has not ended; cancel that or let it end first")
    attempts(submission).filter(status=Submission.Status.FINISHED).update(superseded=True)
    Submission.objects.filter(pk=submission.pk).update(superseded=False)
    _log(actor, "restore_result", submission, reason)
    result_restored.send(Submission, submission=submission)


def attempts(submission: Submission) -> QuerySet[Submission]:
    """Return the team's own submission and all its re-runs, given any of them."""
    original = submission.rerun_of_id or submission.pk
    return Submission.objects.filter(Q(pk=original) | Q(rerun_of=original))


@transaction.atomic
def grant_quota(team: Team, round: Round, amount: int, actor: User | None, reason: str) -> QuotaGrant:
    reason = _required(reason)
    if not 1 <= amount <= MAX_GRANT:
        raise FieldError("amount", f"it must be from 1 to {MAX_GRANT:,}")
    if not round.format.has_quota:
        raise RefusalError("a final has no quota: teams may change their nomination freely until the close")
    if round.state not in (Round.State.UPCOMING, Round.State.OPEN):
        raise RefusalError(f"{round.slug} has closed, so no team can submit to it, whatever its quota")
    record(actor, "grant_quota", team, round=round, amount=amount, reason=reason)
    return QuotaGrant.objects.create(team=team, round=round, amount=amount)


@transaction.atomic
def revoke_grant(round: Round, grant_id: int, actor: User | None) -> int:
    """Take back what the team has not used of a grant, and return how many submissions that is."""
    grants = round.quota_grants.filter(pk=grant_id)
    if found := grants.first():
        hold_team(found.team_id)
    grant = grants.first()
    if grant is None:
        raise RefusalError("the round has no such grant; it may have been revoked already")
    unused = min(grant.amount, quota.allowance(grant.team, round).granted)
    if not unused:
        raise RefusalError(f"{grant.team.name} has used this grant; cancel the submissions instead")
    record(actor, "revoke_quota", grant.team, round=round, amount=unused)
    if unused == grant.amount:
        grants.delete()
    else:
        grants.update(amount=grant.amount - unused)
    return unused


def require_repeatable(original: Submission) -> None:
    """Refuse a re-run that cannot be. Call this in a transaction."""
    round = original.round
    if round is None:
        raise RefusalError("it is not ranked, so its team can simply run another")
    # Locked, so that the round cannot be published between this look and the new submission.
    if Round.objects.select_for_update(no_key=True).get(pk=round.pk).published_at:
        raise RefusalError(f"{round.slug} is published, so its cases are no longer secret")
    if round.state in (Round.State.WITHDRAWN, Round.State.UPCOMING):
        raise RefusalError(f"{round.slug} is {round.state}")
    if other := round.revealed_since_close():
        raise RefusalError(f"the round {other.slug} has published the answers to the cases of {round.slug}")
    if original.unfinished or original.reruns.filter(status__in=Submission.UNFINISHED).exists():
        raise RefusalError(f"{original} or a re-run of it has not ended; cancel that or let it end first")
    if Submission.objects.filter(queue.barred(), pk=original.pk).exists():
        raise RefusalError(f"{original.team.name} is disqualified or has no place, so no case may go to it")
    require_accepted(original.kind, round)
    if original.kind == AgentKind.UPLOAD:
        storage.require_stored(original.team, original.code_sha256)
    elif original.agent.retired_at and not original.url:
        raise RefusalError("the agent has been retired and has no URL on record, so nothing can reach it")
    if original.in_final:
        round.format.require_changeable(original)
        _require_last_nomination(original, round)


def _require_last_nomination(original: Submission, round: Round) -> None:
    if round.state != Round.State.CLOSED:
        raise RefusalError(f"{round.slug} has not closed, so the team can still nominate for itself")
    nominations = round.submissions.filter(team=original.team, rerun_of=None)
    if nominations.filter(pk__gt=original.pk).exists():
        raise RefusalError(f"{original} was replaced; only a team's last nomination can be run again")


def _required(reason: str) -> str:
    words = " ".join(reason.replace("\x00", " ").split())
    if not words:
        raise FieldError("reason", "give one; it goes into the log")
    return words


def _log(actor: User | None, action: str, submission: Submission, reason: str, **details: int) -> None:
    record(actor, action, submission, team=submission.team, round=submission.round, reason=reason, **details)

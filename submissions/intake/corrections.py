"""What becomes of a round's submissions when an organizer corrects the round or withdraws it."""

from typing import Any

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from accounts.pending_mail import queue_mail
from accounts.rosters import move_roster_locks
from geoshield.errors import FieldError
from rounds import values
from rounds.definition import blame
from rounds.editing import editing
from rounds.log import record
from rounds.models import Round
from submissions import notify_workers
from submissions.intake.accepting import sandbox_terms_of
from submissions.models import AgentKind, Submission
from submissions.refusals import RefusalError

MAX_REASON_CHARS = 500


def follow_correction(round: Round, changed: list[str], **_: Any) -> None:
    """Give the round's waiting submissions its new size and limits, and tell their teams."""
    waiting = round.submissions.filter(Q(status__in=Submission.UNFINISHED) | Q(suspended=True))
    waiting.update(episodes_total=round.format.episodes_per_run)
    waiting.filter(kind=AgentKind.UPLOAD).update(**sandbox_terms_of(round))
    if round.format.is_offered:
        members = User.objects.filter(team__in=waiting.values("team"))
        _tell(members, round, "submissions/correction_mail.txt", changed=changed)
    notify_workers.wake_after_commit()


def withdraw_round(round: Round, actor: User | None, reason: str) -> None:
    """End the round and its other stages for good, with no result. Nothing is erased.

    The queue holds its runs back at once. Call `eligibility.reconcile` afterwards, which cancels them.
    """
    with blame("reason"):
        reason = " ".join(values.text(reason, MAX_REASON_CHARS).split())
    if not reason:
        raise FieldError("reason", "give one; the round's teams are shown it")
    with editing():
        # Submitting and publishing take these locks too, in the same order.
        locking = Round.objects.select_for_update(no_key=True)
        stages = list(filter(None, (locking.filter(pk=each.pk).first() for each in round.linked_rounds)))
        _require_withdrawable(round, stages)
        for stage in stages:
            Round.objects.filter(pk=stage.pk).update(withdrawn_at=timezone.now(), withdrawal_reason=reason)
            stage.submissions.filter(suspended=True).update(suspended=False)
            move_roster_locks(stage.slug, None)
            record(actor, "withdraw_round", stage, reason=reason)
        _tell(_members(stages), stages[-1], "submissions/withdrawal_mail.txt", reason=reason)


def _require_withdrawable(round: Round, stages: list[Round]) -> None:
    if not stages:
        raise RefusalError(f"the round {round.slug} has been deleted")
    if stages[0].published_at:
        raise RefusalError(f"{round.slug} is published, so its result stands")
    if stages[0].withdrawn_at:
        raise RefusalError(f"{round.slug} is already withdrawn")
    for later in Round.objects.filter(qualify_from__in=stages):
        if later.state in (Round.State.UPCOMING, Round.State.OPEN):
            raise RefusalError(
                f"the round {later.slug} takes its teams from this one; change that, or withdraw it, first"
            )


def _members(stages: list[Round]) -> QuerySet[User]:
    """Return the members of the teams that have submitted, qualified, been admitted or asked to be."""
    involved = Q()
    for stage in stages:
        for rows in (stage.submissions, stage.entrants, stage.admissions, stage.entry_requests):
            involved |= Q(team__in=rows.values("team"))
    return User.objects.filter(involved)


def _tell(people: QuerySet[User], round: Round, template: str, **context: object) -> None:
    path = reverse("round", args=[round.slug])
    queue_mail(people.filter(is_active=True), template, round=round.title, path=path, **context)

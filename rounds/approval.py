"""Rounds that need an organizer's approval: a team asks to enter, and is admitted or declined.

An approval is an `Admission`, so a team that a roster lists, or that is admitted by name, need not ask.
"""

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from accounts.models import Team, User
from accounts.pending_mail import queue_mail
from accounts.rosters import hold_team
from geoshield.errors import FieldError, RequestError
from rounds import values
from rounds.access import admit
from rounds.definition import blame
from rounds.log import record
from rounds.models import Admission, EntryRequest, Round

MAX_REASON_CHARS = 500


def lacks_approval(team: Team, round: Round) -> bool:
    return round.needs_approval and not _admissions(round).filter(team=team).exists()


def takes_requests(round: Round) -> bool:
    is_live = round.state in (Round.State.UPCOMING, Round.State.OPEN)
    return round.needs_approval and (is_live or round.takes_late_runs)


def unapproved(round: Round) -> QuerySet[EntryRequest]:
    """Return the requests that wait or were declined, oldest first. One serves all of a contest's stages."""
    requests = EntryRequest.objects.filter(round__in=round.linked_rounds).select_related("team")
    return requests.exclude(team__in=_admissions(round).values("team")).order_by("pk")


def waiting(round: Round) -> QuerySet[EntryRequest]:
    return unapproved(round).filter(declined_because="")


@transaction.atomic
def ask(team: Team, round: Round) -> None:
    """Ask to enter. Asking again changes nothing, so a declined team cannot keep the organizers busy."""
    if hold_team(team.pk).ban_reason:
        raise RequestError("your team is banned from this site")
    if not takes_requests(round):
        raise RequestError(f"{round.slug} takes no requests to enter")
    if lacks_approval(team, round) and not unapproved(round).filter(team=team).exists():
        round.entry_requests.create(team=team)


@transaction.atomic
def approve(round: Round, team: Team, actor: User | None) -> None:
    """Admit a team, and tell it so if it had asked."""
    hold_team(team.pk)
    had_asked = unapproved(round).filter(team=team).exists()
    admit(round, team, actor)
    if had_asked:
        _tell(team, round, declined_because="")


@transaction.atomic
def decline(round: Round, team: Team, actor: User | None, reason: str) -> None:
    with blame("reason"):
        reason = values.text(reason, MAX_REASON_CHARS)
    if not reason:
        raise FieldError("reason", "give one; the team is shown it")
    hold_team(team.pk)
    if not waiting(round).filter(team=team).update(declined_because=reason):
        raise RequestError(f"{team.name} has no request waiting; another organizer may have answered it")
    record(actor, "decline_team", team, round=round, reason=reason)
    _tell(team, round, declined_because=reason)


def _admissions(round: Round) -> QuerySet[Admission]:
    return Admission.objects.filter(round__in=round.linked_rounds)


def _tell(team: Team, round: Round, declined_because: str) -> None:
    queue_mail(
        team.members.filter(is_active=True),
        "rounds/approval_mail.txt",
        round=round.title,
        path=reverse("round-entry", args=[round.slug]),
        declined_because=declined_because,
    )

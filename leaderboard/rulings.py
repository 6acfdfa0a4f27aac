"""Disqualifies teams from a round or bans them from the site, and lets them back in.

`receivers` then moves the boards, and `submissions.intake.eligibility` stops or restores their runs.
"""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Team, User
from accounts.rosters import hold_team
from geoshield.errors import FieldError, RequestError
from leaderboard import qualifying, standings
from rounds.log import record
from rounds.models import Disqualification, Round

MAX_REASON_CHARS = 2000


@transaction.atomic
def disqualify(round: Round, team: Team, actor: User | None, reason: str) -> Disqualification:
    """Stop the team's runs from counting, and its submitting. A frozen or published board stays as it is.

    The ruling holds for all stages of the round's contest.
    """
    reason = _checked(reason)
    for each in round.linked_rounds:
        standings.lock(each)
    if round.disqualifications.filter(team=team, by_disbanding=False).exists():
        raise RequestError(f"{team.name} is already disqualified from {round.slug}")
    record(actor, "disqualify_team", team, round=round, reason=reason)
    for each in round.linked_rounds:
        each.disqualifications.get_or_create(team=team, defaults={"reason": reason})
        each.disqualifications.filter(team=team, by_disbanding=True).update(
            reason=reason, by_disbanding=False
        )
    return round.disqualifications.get(team=team)


@transaction.atomic
def reinstate(round: Round, team: Team, actor: User | None, reason: str) -> None:
    reason = _checked(reason)
    for each in round.linked_rounds:
        standings.lock(each)
    if not round.disqualifications.filter(team=team).exists():
        raise RequestError(f"{team.name} is not disqualified from {round.slug}")
    if Team.objects.filter(pk=team.pk).exclude(ban_reason="").exists():
        raise RequestError(f"{team.name} is banned from the site; lift the ban under Teams")
    record(actor, "reinstate_team", team, round=round, reason=reason)
    for ruling in Disqualification.objects.filter(round__in=round.linked_rounds, team=team):
        ruling.delete()


@transaction.atomic
def ban(team: Team, actor: User | None, reason: str) -> None:
    """Shut the team out of the portal and the API, and disqualify it from its rounds that still matter."""
    reason = _checked(reason)
    if hold_team(team.pk).ban_reason:
        raise RequestError(f"{team.name} is already banned")
    Team.objects.filter(pk=team.pk).update(ban_reason=reason)
    record(actor, "ban_team", team, reason=reason)
    # A published round matters while a later one takes its teams from it.
    matters = Q(published_at=None) | Q(pk__in=qualifying.unfixed_rounds().values("qualify_from"))
    entered = Round.objects.filter(matters, pk__in=team.submissions.values("round"))
    for round in dict.fromkeys(linked for each in entered.order_by("pk") for linked in each.linked_rounds):
        standings.lock(round)
        round.disqualifications.get_or_create(team=team, defaults={"reason": reason, "by_ban": True})


@transaction.atomic
def lift_ban(team: Team, actor: User | None, reason: str) -> None:
    """Undo `ban`. Disqualifications that an organizer made apart from it stay."""
    reason = _checked(reason)
    if not hold_team(team.pk).ban_reason:
        raise RequestError(f"{team.name} is not banned")
    Team.objects.filter(pk=team.pk).update(ban_reason="")
    record(actor, "lift_ban", team, reason=reason)
    for ruling in Disqualification.objects.filter(team=team, by_ban=True).order_by("round"):
        standings.lock(ruling.round)
        ruling.delete()


@transaction.atomic
def disband(team: Team) -> None:
    """Take a team that everyone has left out of its unclosed rounds with open rosters.

    Otherwise a person who went from team to team would leave a row, and hold a place, with each.
    """
    entered = _unclosed_rounds().filter(lock_teams=False, pk__in=team.submissions.values("round"))
    ruling = {"reason": "Every member has left the team.", "by_disbanding": True}
    for round in dict.fromkeys(linked for each in entered.order_by("pk") for linked in each.linked_rounds):
        standings.lock(round)
        if round.disqualifications.get_or_create(team=team, defaults=ruling)[1]:
            record(None, "disband_team", team, round=round)


def undo_disbanding(team: Team) -> None:
    """Bring back a team that has been given a member again. Call this in a transaction."""
    rulings = Disqualification.objects.filter(team=team, by_disbanding=True)
    if team.ban_reason:
        rulings.update(reason=team.ban_reason, by_ban=True, by_disbanding=False)
    for round in _unclosed_rounds().filter(pk__in=rulings.values("round")).order_by("pk"):
        for each in round.linked_rounds:
            standings.lock(each)
        if rulings.filter(round__in=round.linked_rounds).delete()[0]:
            record(None, "reinstate_team", team, round=round, reason="it has a member again")


def _unclosed_rounds() -> QuerySet[Round]:
    unclosed = Q(closes=None) | Q(closes__gt=timezone.now())
    return Round.objects.filter(unclosed, published_at=None, withdrawn_at=None)


def _checked(reason: str) -> str:
    reason = reason.strip()
    if not reason:
        raise FieldError("reason", "give one; it goes into the log")
    if len(reason) > MAX_REASON_CHARS or "\0" in reason:
        raise FieldError("reason", f"it must be text of at most {MAX_REASON_CHARS:,} characters")
    return reason

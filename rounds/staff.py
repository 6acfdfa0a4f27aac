"""Who works on a round: every organizer, and the assistants who were appointed to it.

An assistant is not `is_staff`, so whatever is for organizers is closed to them. A view that they may use is
decorated with `accounts.access.staff_required`, and takes its rounds from `staffed_rounds`.

Assistants see other teams' work, so they are in no team, and never compete in a round in which they assisted.
"""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.membership import move_member
from accounts.models import Team, User
from accounts.organizers import prepare_for_role
from geoshield.errors import RequestError
from rounds.log import record
from rounds.models import Assistantship, Round, RoundQuerySet


def staffed_rounds(user: User | AnonymousUser) -> RoundQuerySet:
    """Return the rounds whose submissions this person sees and whose questions they answer."""
    if user.is_staff:
        return Round.objects.all()
    if isinstance(user, User) and user.is_assistant:
        return Round.objects.assisted_by(user)
    return Round.objects.none()


def is_staff_of(user: User | AnonymousUser, round: Round) -> bool:
    return user.is_staff or staffed_rounds(user).filter(pk=round.pk).exists()


def staff_of(round: Round) -> QuerySet[User]:
    """Return the active organizers and the round's assistants, such as for mail about a question."""
    assistants = Assistantship.objects.filter(round=round, ended_at=None).values("user")
    return User.objects.filter(Q(is_staff=True) | Q(pk__in=assistants), is_active=True)


@transaction.atomic
def appoint_assistant(user: User, rounds: Iterable[Round], actor: User | None) -> list[Round]:
    """Make the person an assistant in exactly these rounds and their other stages, which are returned.

    They leave their team, if they have one.
    """
    stages = sorted({stage for round in rounds for stage in round.linked_rounds}, key=lambda each: each.slug)
    if user.team_id:
        move_member(user, None, actor, "appointed as an assistant")
    # One statement, so that the person cannot join a team or become an organizer in between.
    if not User.objects.filter(pk=user.pk, team=None, is_staff=False).update(is_assistant=True):
        user.refresh_from_db()
        problem = "is an organizer; dismiss them first" if user.is_staff else "has just joined a team"
        raise RequestError(f"the account {user.email} {problem}")
    user.refresh_from_db()
    for round in stages:
        _refuse_competitor(user, round)
        user.assistantships.update_or_create(round=round, defaults={"ended_at": None})
    user.assistantships.filter(ended_at=None).exclude(round__in=stages).update(ended_at=timezone.now())
    prepare_for_role(user)
    record(actor, "appoint_assistant", user, rounds=stages)
    return stages


@transaction.atomic
def dismiss_assistant(user: User, actor: User | None) -> None:
    if not end_assistantships(user):
        raise RequestError(f"the account {user.email} is not an assistant")
    record(actor, "dismiss_assistant", user)


def end_assistantships(user: User, **_: Any) -> bool:
    """Return whether the person was an assistant. This also receives `became_organizer`."""
    was_assistant = User.objects.filter(pk=user.pk, is_assistant=True).update(is_assistant=False)
    user.assistantships.filter(ended_at=None).update(ended_at=timezone.now())
    user.is_assistant = False
    return bool(was_assistant)


def former_assistant_in(team: Team, round: Round) -> User | None:
    """Return a member who assisted in the round, in another of its stages, or in its qualifier."""
    return team.members.filter(assistantships__round__in=_with_related(round)).first()


def _with_related(round: Round) -> set[int]:
    stages = round.linked_rounds
    return {each.pk for each in stages} | {each.qualify_from_id for each in stages if each.qualify_from_id}


def _refuse_competitor(user: User, round: Round) -> None:
    """Refuse somebody who has been, since the round opened, in a team that still competes in it."""
    for each in Round.objects.filter(pk__in=_with_related(round)) if not round.published_at else ():
        own_teams = user.team_changes.filter(at__gte=each.opens).values("former_team")
        runs = each.submissions.filter(team__in=own_teams).exclude(
            team__in=each.disqualifications.filter(by_disbanding=False).values("team")
        )
        if run := runs.select_related("team").first():
            raise RequestError(
                f"the account {user.email} has competed in {each.slug} with {run.team.name}, so it cannot "
                f"assist in {round.slug} unless that team is disqualified"
            )

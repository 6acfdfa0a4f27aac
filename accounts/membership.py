"""Who was in which team at a given time, and organizers' changes to who is in one.

A roster lock does not stop an organizer, and each of their changes is logged.
"""

from datetime import datetime

from django.db import transaction
from django.db.models import BigIntegerField, Case, Exists, OuterRef, Subquery, When

from accounts.models import Team, TeamChange, User
from accounts.rosters import hold_team
from accounts.signals import organizer_acted
from accounts.teams import check_room, enrol, make_captain, unenrol
from geoshield.errors import RequestError


def teams_at(moment: datetime) -> dict[int, int]:
    """Return the id of the team that each person was in at `moment`, by the person's id."""
    later = TeamChange.objects.filter(user=OuterRef("pk"), at__gt=moment).order_by("at", "pk")
    # One statement, so that a move made meanwhile is seen whole or not at all.
    moved_since = When(Exists(later), then=Subquery(later.values("former_team")[:1]))
    team_then = Case(moved_since, default="team", output_field=BigIntegerField())
    people = User.objects.filter(date_joined__lte=moment).values_list("pk", team_then)
    return {user: team for user, team in people if team}


@transaction.atomic
def move_member(user: User, team: Team | None, actor: User | None, reason: str) -> None:
    """Put the user in `team`, or in none. Their tokens, made for the old team, are revoked."""
    for team_id in sorted(filter(None, {user.team_id, team.pk if team else None})):
        hold_team(team_id)
    user.refresh_from_db()
    before = user.team
    if before == team:
        raise RequestError(f"the account {user.email} is already in {team.name if team else 'no team'}")
    if team:
        check_room(team)
    detach(user)
    if team:
        enrol(user, team, is_captain=not team.members.exists())
    details = {"left": before, "joined": team, "team": team or before, "reason": reason}
    action = "move_member" if team else "remove_member"
    organizer_acted.send(User, actor=actor, action=action, subject=user, details=details)


def detach(user: User) -> None:
    """Take the user out of their team, which the caller holds. A captain's place goes to `successor`."""
    team, heir = user.team, successor(user)
    if team is None:
        return
    unenrol(user)
    if heir:
        make_captain(team, heir)
    elif not team.members.exists():
        team.invitations.all().delete()


def successor(user: User) -> User | None:
    """Who becomes captain if this user goes: the active member with the oldest account."""
    if not (user.team and user.is_captain):
        return None
    return user.team.members.exclude(pk=user.pk).order_by("-is_active", "date_joined", "pk").first()

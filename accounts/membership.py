"""Organizers' changes to who is in a team. A roster lock does not stop them, and each is logged."""

from django.db import transaction

from accounts.models import Team, User
from accounts.rosters import hold_team
from accounts.signals import organizer_acted
from accounts.teams import check_room, enrol, make_captain
from accounts.tokens import revoke_all_tokens
from geoshield.errors import RequestError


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
    user.team, user.is_captain = None, False
    user.save(update_fields=["team", "is_captain"])
    revoke_all_tokens(user)
    if heir:
        make_captain(team, heir)
    elif not team.members.exists():
        team.invitations.all().delete()


def successor(user: User) -> User | None:
    """Who becomes captain if this user goes: the active member with the oldest account."""
    if not (user.team and user.is_captain):
        return None
    return user.team.members.exclude(pk=user.pk).order_by("-is_active", "date_joined", "pk").first()

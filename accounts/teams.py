"""Creates teams, and changes their members and captains."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import IntegrityError, transaction

from accounts.models import Team, User
from accounts.names import clean_name, name_key, slug_stem
from accounts.rosters import check_unlocked, hold_team
from accounts.signals import member_joined, member_left
from accounts.tokens import revoke_all_tokens
from geoshield.errors import FieldError, RequestError


@transaction.atomic
def create_team(name: str, captain: User, *, made_by_operator: bool = False) -> Team:
    team = _insert_team(clean_name(name), made_by_operator)
    enrol(captain, team, is_captain=True)
    return team


def check_name_free(name: str, team: Team | None = None) -> None:
    """Refuse a name that a team other than `team` has."""
    holder = Team.objects.filter(name_key=name_key(name)).first()
    if holder and holder != team:
        raise FieldError("name", f"there is already a team called {holder.name}")


def check_room(team: Team) -> None:
    if team.members.count() >= settings.GEOSHIELD_TEAM_SIZE:
        raise RequestError(f"the team {team.name} is full; its size limit is {settings.GEOSHIELD_TEAM_SIZE}")


def enrol(user: User, team: Team, *, is_captain: bool = False) -> None:
    account = User.objects.filter(pk=user.pk)
    if not account.filter(team=None, is_assistant=False).update(team=team, is_captain=is_captain):
        if account.filter(is_assistant=True).exists():
            raise RequestError(f"the account {user.email} is an assistant's, and assistants are in no team")
        raise RequestError(f"the account {user.email} is already in a team, and must leave it first")
    user.team_changes.create(former_team=None)
    user.team, user.is_captain = team, is_captain
    member_joined.send(Team, team=team)


def unenrol(user: User) -> None:
    """Take the user out of their team, which the caller holds, and revoke the tokens made for it."""
    team = user.team
    user.team_changes.create(former_team=team)
    user.team, user.is_captain = None, False
    user.save(update_fields=["team", "is_captain"])
    revoke_all_tokens(user)
    member_left.send(Team, team=team)


def leave_team(user: User) -> None:
    """Take the user out of their team, which keeps its name, agents and submissions even if left empty."""
    with _own_team(user) as team:
        if user.is_captain and team.members.exclude(pk=user.pk).exists():
            raise RequestError("make another member captain before you leave")
        _release(user, team)


def remove_member(captain: User, member_id: int) -> User:
    with captained_team(captain) as team:
        member = _other_member(team, captain, member_id)
        _release(member, team)
    return member


def hand_over(captain: User, member_id: int) -> User:
    with captained_team(captain) as team:
        member = _other_member(team, captain, member_id)
        make_captain(team, member)
    captain.is_captain = False
    return member


def make_captain(team: Team, member: User) -> None:
    team.members.update(is_captain=False)
    team.members.filter(pk=member.pk).update(is_captain=True)
    member.is_captain = True


@contextmanager
def captained_team(user: User) -> Iterator[Team]:
    with _own_team(user) as team:
        if not user.is_captain:
            raise RequestError("only the team's captain can do that")
        yield team


@contextmanager
def _own_team(user: User) -> Iterator[Team]:
    """Open a transaction, lock the user's team, and reload their membership."""
    with transaction.atomic():
        team = hold_team(user.team_id) if user.team_id else None
        user.refresh_from_db(fields=["team", "is_captain"])
        if team is None or user.team_id != team.pk:
            raise RequestError("you are not in a team")
        yield team


def _other_member(team: Team, captain: User, member_id: int) -> User:
    member = team.members.exclude(pk=captain.pk).filter(pk=member_id).first()
    if member is None:
        raise RequestError("that person is not another member of your team")
    return member


def _release(user: User, team: Team) -> None:
    check_unlocked(team)
    unenrol(user)
    if not team.members.exists():
        team.invitations.all().delete()


def free_slug(name: str, is_taken: Callable[[str], bool]) -> str:
    stem = slug_stem(name)
    slugs = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(slug for slug in slugs if not is_taken(slug))


def _insert_team(name: str, made_by_operator: bool) -> Team:
    while True:
        check_name_free(name)
        slug = free_slug(name, lambda slug: Team._base_manager.filter(slug=slug).exists())
        try:
            with transaction.atomic():
                return Team.objects.create(name=name, slug=slug, made_by_operator=made_by_operator)
        except IntegrityError:
            # Someone took the name or the slug just now; the next pass finds out which.
            continue

"""Accounts that the operator makes from the command line."""

import secrets

from allauth.socialaccount.models import SocialAccount
from django.db import transaction

from accounts.models import Team, User
from accounts.names import clean_address
from accounts.signals import organizer_acted
from accounts.teams import check_room, create_team, enrol
from accounts.tokens import revoke_all_tokens
from geoshield.errors import RequestError


@transaction.atomic
def add_organizer(email: str) -> str | None:
    """Create or promote an organizer. Returns a new password, or None where the account keeps its own."""
    user, password = _vouch_for(email)
    if not (user.is_staff and user.is_superuser):
        user.is_staff = user.is_superuser = True
        user.save(update_fields=["is_staff", "is_superuser"])
        organizer_acted.send(User, actor=None, action="add_organizer", subject=user, details={})
    return password


@transaction.atomic
def add_team(name: str, email: str) -> tuple[Team, User, str | None]:
    """Create a team. Returns it, its captain, and the captain's password if that is new."""
    captain, password = _vouch_for(email)
    team = create_team(name, captain)
    details = {"name": team.name, "captain": captain}
    organizer_acted.send(Team, actor=None, action="add_team", subject=team.slug, details=details)
    return team, captain, password


@transaction.atomic
def add_member(team: Team, email: str) -> tuple[User, str | None]:
    """Add a person to a team that `add_team` has just made. Returns them, and their password if it is new."""
    member, password = _vouch_for(email)
    check_room(team)
    enrol(member, team)
    organizer_acted.send(User, actor=None, action="add_member", subject=member, details={"team": team})
    return member, password


def reclaim(user: User, password: str | None = None) -> None:
    """Give an account with an unconfirmed address to the address's owner.

    Anyone may have signed up with it, so every way in is closed: password, sessions, tokens and identities.
    """
    user.set_password(password)
    user.last_login = None
    user.save(update_fields=["password", "last_login"])
    user.confirm_address()
    revoke_all_tokens(user)
    SocialAccount.objects.filter(user=user).delete()


def _vouch_for(email: str) -> tuple[User, str | None]:
    address = clean_address(email)
    password = secrets.token_hex(10)
    user = User.objects.filter(email=address).first()
    if user is None:
        return User.objects.create_user(address, password), password
    if not user.is_active:
        raise RequestError(f"the account {address} is deactivated; an organizer can activate it at /admin/")
    if user.has_confirmed(address):
        return user, None
    reclaim(user, password)
    return user, password

"""Appointing and dismissing organizers, and the accounts that the operator makes from the command line."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.hashers import make_password
from django.db import transaction

from accounts import two_factor
from accounts.models import Team, User
from accounts.names import clean_address
from accounts.signals import became_organizer, organizer_acted
from accounts.teams import check_room, create_team, enrol
from accounts.tokens import revoke_all_tokens
from geoshield.errors import RequestError


class Login(NamedTuple):
    user: User
    password: str | None
    """None where the account keeps the password that it had."""


class _Applicant(NamedTuple):
    """An address with a new password, hashed already.

    Hashing takes seconds on a busy machine, so it must be over before a transaction opens: PostgreSQL ends
    one that idles, and on SQLite everyone else would wait.
    """

    address: str
    password: str
    hashed: str


def add_organizer(email: str) -> str | None:
    """Create or promote an organizer. Returns a new password, or None where the account keeps its own."""
    applicant = _applicant(clean_address(email))
    with transaction.atomic():
        user, password = _vouch_for(applicant)
        if not (user.is_staff and user.is_superuser):
            _promote(user, None)
    return password


@transaction.atomic
def appoint_organizer(user: User, actor: User) -> None:
    user.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))
    if user.is_staff:
        raise RequestError(f"the account {user.email} is already an organizer")
    _promote(user, actor)


@transaction.atomic
def dismiss_organizer(user: User, actor: User) -> None:
    keep_an_organizer(user)
    if not User.objects.filter(pk=user.pk, is_staff=True).update(is_staff=False, is_superuser=False):
        raise RequestError(f"the account {user.email} is not an organizer")
    if user.team_id is None:
        # They were made for the organizers' trials.
        revoke_all_tokens(user)
    organizer_acted.send(User, actor=actor, action="dismiss_organizer", subject=user, details={})


def keep_an_organizer(leaving: User) -> None:
    """Refuse to let the last active organizer go.

    Their rows stay locked until the transaction ends, so that two cannot each leave the other as the last.
    """
    organizers = User.objects.select_for_update(no_key=True).filter(is_staff=True, is_active=True)
    if list(organizers.order_by("pk")) == [leaving]:
        raise RequestError("this is the site's only organizer; appoint another first")


def prepare_for_role(user: User) -> None:
    """Make sure that nobody but its owner can use the account of a new organizer or assistant."""
    if not user.is_active:
        raise RequestError(f"the account {user.email} is deactivated; activate it first")
    if not user.has_confirmed(user.email):
        reclaim(user)
    two_factor.revoke_unprotected_tokens()


def _promote(user: User, actor: User | None) -> None:
    user.is_staff = user.is_superuser = True
    user.save(update_fields=["is_staff", "is_superuser"])
    became_organizer.send(User, user=user)
    prepare_for_role(user)
    organizer_acted.send(User, actor=actor, action="add_organizer", subject=user, details={})


def add_team(name: str, email: str) -> tuple[Team, User, str | None]:
    """Create a team of one. Returns it, its captain, and the captain's password if that is new."""
    team, [captain] = add_team_of(name, [email])
    return team, *captain


def add_team_of(name: str, emails: Sequence[str]) -> tuple[Team, list[Login]]:
    """Create a team with all of its members, or nothing. The first address is the captain's."""
    first, *others = map(_applicant, dict.fromkeys(map(clean_address, emails)))
    with transaction.atomic():
        logins = [captain := _vouch_for(first)]
        team = create_team(name, captain.user, made_by_operator=True)
        details = {"name": team.name, "captain": captain.user}
        organizer_acted.send(Team, actor=None, action="add_team", subject=team, details=details)
        for applicant in others:
            logins.append(member := _vouch_for(applicant))
            check_room(team)
            enrol(member.user, team)
            organizer_acted.send(
                User, actor=None, action="add_member", subject=member.user, details={"team": team}
            )
    return team, logins


def reclaim(user: User, hashed_password: str | None = None) -> None:
    """Give an account with an unconfirmed address to the address's owner.

    Anyone may have signed up with it, so every way in is closed: password, sessions, tokens and identities.
    So is their second factor, which would keep the owner out.
    """
    user.password = hashed_password or make_password(None)
    user.last_login = None
    user.save(update_fields=["password", "last_login"])
    user.confirm_address()
    revoke_all_tokens(user)
    SocialAccount.objects.filter(user=user).delete()
    two_factor.remove(user)


def _applicant(address: str) -> _Applicant:
    password = secrets.token_hex(10)
    return _Applicant(address, password, make_password(password))


def _vouch_for(applicant: _Applicant) -> Login:
    """Return the address's account, confirmed. It gets the new password unless it was confirmed before."""
    address = applicant.address
    user, created = User.objects.get_or_create(email=address)
    if not user.is_active:
        raise RequestError(f"the account {address} is deactivated; an organizer can activate it at /admin/")
    if not created and user.has_confirmed(address):
        return Login(user, None)
    reclaim(user, applicant.hashed)
    return Login(user, applicant.password)

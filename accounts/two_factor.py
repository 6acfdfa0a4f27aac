"""Two-factor sign-in with an authenticator app and recovery codes, and the site's demand for it.

allauth has the pages, and asks for the code after a password or single sign-on. This module adds encryption,
a way back in, and the rules for organizers and assistants, who together are called staff here.
"""

import base64
import secrets
from collections.abc import Callable
from typing import Any

import qrcode
from allauth.core import context
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from allauth.mfa.signals import authenticator_added, authenticator_removed, authenticator_used
from allauth.mfa.totp.forms import ActivateTOTPForm
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import get_user, logout
from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from qrcode.image.svg import SvgPathFillImage

from accounts.encryption import DecryptionError, decrypt, encrypt
from accounts.models import SignInPolicy, Token, User
from accounts.signals import organizer_acted
from accounts.tokens import revoke_all_tokens
from geoshield.errors import RequestError

Handler = Callable[[HttpRequest], HttpResponseBase]

# The session holds the id of the authenticator app whose code, or recovery code, it has given.
_PASSED = "two_factor_passed"
_UNCONFIRMED_KEY = "two_factor_key"
_OPEN_BEFORE_SET_UP = ("mfa_activate_totp", "account_reauthenticate", "account_logout")
_SECRET_KEYS = {Authenticator.Type.TOTP: "secret", Authenticator.Type.RECOVERY_CODES: "seed"}


class TwoFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def build_totp_svg(self, url: str) -> str:
        # allauth's has no background, and a camera cannot read black on a dark page.
        return qrcode.make(url, image_factory=SvgPathFillImage).to_string(encoding="unicode")  # type: ignore[no-any-return]

    def encrypt(self, text: str) -> str:
        return encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return decrypt(encrypted_text)
        except DecryptionError:
            raise ValidationError(
                "The site cannot check your codes, because its SECRET_KEY has changed. Ask its operator to "
                "put the old key back, or to reset your two-factor sign-in."
            ) from None


class SetUpForm(ActivateTOTPForm):  # type: ignore[misc]
    """Keeps one key until it is confirmed. A phone may reload the page while its owner is in the app."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        new_key = base64.b32encode(secrets.token_bytes(20)).decode()
        self.secret = decrypt(context.request.session.setdefault(_UNCONFIRMED_KEY, encrypt(new_key)))
        self.is_demanded = self.user.organizes_or_assists and is_required()


def is_required() -> bool:
    return SignInPolicy.objects.filter(two_factor_for_staff=True).exists()


def is_enabled(user: User) -> bool:
    return _app_of(user) is not None


def unprotected_staff() -> QuerySet[User]:
    """Return the organizers and assistants who have not set it up."""
    protected = Authenticator.objects.filter(type=Authenticator.Type.TOTP).values("user")
    return User.objects.filter(Q(is_staff=True) | Q(is_assistant=True)).exclude(pk__in=protected)


@transaction.atomic
def set_required(required: bool, actor: User) -> None:
    if required and not is_enabled(actor):
        raise RequestError("set up two-factor sign-in for yourself first, under Account")
    SignInPolicy.objects.update_or_create(pk=1, defaults={"two_factor_for_staff": required})
    revoke_unprotected_tokens()
    action = "require_two_factor" if required else "make_two_factor_optional"
    organizer_acted.send(SignInPolicy, actor=actor, action=action, subject="site", details={})


def revoke_unprotected_tokens() -> None:
    """Where it is required, revoke the API tokens of staff who lack it: a token would get round it.

    They can make no new token until they have set it up, so the APIs need no check of their own.
    """
    if is_required():
        Token.objects.filter(user__in=unprotected_staff()).delete()


@transaction.atomic
def reset(user: User, actor: User | None) -> None:
    """Let in a person who has lost both their app and their recovery codes."""
    if not remove(user):
        raise RequestError(f"the account {user.email} does not use two-factor sign-in")
    # Whoever has the lost phone may have made one.
    revoke_all_tokens(user)
    organizer_acted.send(User, actor=actor, action="reset_two_factor", subject=user, details={})


def remove(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user).delete()[0])


def reseal() -> tuple[int, int]:
    """Encrypt the secrets under the current key. Returns how many were done, and how many are unreadable."""
    done = unreadable = 0
    for pk in list(Authenticator.objects.values_list("pk", flat=True)):
        # Under a lock, so that a recovery code that is used meanwhile stays used.
        with transaction.atomic():
            for row in Authenticator.objects.select_for_update().filter(pk=pk):
                key = _SECRET_KEYS[row.type]
                try:
                    row.data[key] = encrypt(decrypt(row.data[key]))
                except DecryptionError:
                    unreadable += 1
                else:
                    row.save(update_fields=["data"])
                    done += 1
    return done, unreadable


def middleware(get_response: Handler) -> Handler:
    """Keep staff from every page until their session has given the second factor that they have or need."""

    def guard(request: HttpRequest) -> HttpResponseBase:
        # Reading the user would make every visitor's reply vary by cookie.
        user = request.user if settings.SESSION_COOKIE_NAME in request.COOKIES else None
        if not (isinstance(user, User) and user.organizes_or_assists):
            return get_response(request)
        app, passed = _app_of(user), request.session.get(_PASSED)
        if app != passed:
            # The session began before the app was set up, or the app has since been reset.
            logout(request)
            messages.info(request, "Your two-factor sign-in has changed. Sign in again.")
            return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")
        if app is None and is_required() and request.path not in map(reverse, _OPEN_BEFORE_SET_UP):
            if "text/html" in request.headers.get("Accept", ""):
                return redirect("mfa_activate_totp")
            # The set-up page has the site's logo and colours, which anybody may fetch.
            request.user = AnonymousUser()
        return get_response(request)

    return guard


def session_user(request: HttpRequest) -> User | AnonymousUser:
    """Return who is signed in, for an API view, where `request.user` comes from a token alone."""
    user = get_user(request)
    must_set_up = isinstance(user, User) and user.organizes_or_assists and is_required() and not _app_of(user)
    return user if isinstance(user, User) and not must_set_up else AnonymousUser()


def _app_of(user: User) -> int | None:
    apps = Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP)
    found: int | None = apps.values_list("pk", flat=True).first()
    return found


@receiver([authenticator_added, authenticator_used, authenticator_removed])
def _note_in_session(request: HttpRequest, user: User, **_: Any) -> None:
    request.session[_PASSED] = _app_of(user)
    request.session.pop(_UNCONFIRMED_KEY, None)


@receiver([authenticator_added, authenticator_removed])
def _log_change_by_staff(user: User, authenticator: Authenticator, signal: object, **_: Any) -> None:
    if user.organizes_or_assists and authenticator.type == Authenticator.Type.TOTP:
        revoke_unprotected_tokens()
        action = "turn_on_two_factor" if signal is authenticator_added else "turn_off_two_factor"
        organizer_acted.send(User, actor=user, action=action, subject=user, details={})

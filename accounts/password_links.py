"""Links with which people whom an organizer added choose their first password.

A link is signed, not stored. It stops working once its account has a password or has been signed in to.
"""

import hashlib
from datetime import timedelta

from allauth.account.adapter import get_adapter
from allauth.account.forms import SetPasswordForm
from django.conf import settings
from django.contrib.auth import login
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from accounts.models import User

LIFETIME = timedelta(days=30)
_SALT = "accounts.password_link.v1"


def needs_link(user: User) -> bool:
    return user.is_active and user.last_login is None and not user.has_usable_password()


def link_for(user: User, origin: str) -> str:
    return origin + reverse("welcome", args=[_signer().sign(f"{user.pk}-{_fingerprint(user)}")])


def origin_of(request: HttpRequest) -> str:
    """The start of the site's links, like https://geoshield.example.org."""
    return settings.SITE_URL or request.build_absolute_uri("/").removesuffix("/")


@never_cache
@sensitive_post_parameters()
def welcome(request: HttpRequest, code: str) -> HttpResponse:
    user = _user_of(code)
    if user is None:
        return render(request, "accounts/welcome.html", {"days": LIFETIME.days}, status=404)
    form = SetPasswordForm(data=request.POST if request.method == "POST" else None, user=user)
    if form.is_valid():
        form.save()
        login(request, user)
        return redirect(get_adapter(request).get_login_redirect_url(request))
    return render(request, "accounts/welcome.html", {"form": form, "person": user})


def _user_of(code: str) -> User | None:
    try:
        pk, _, fingerprint = _signer().unsign(code, max_age=LIFETIME).partition("-")
    except signing.BadSignature:
        return None
    user = User.objects.filter(pk=pk).first()
    return user if user and needs_link(user) and fingerprint == _fingerprint(user) else None


def _fingerprint(user: User) -> str:
    # An unusable password is random, so this tells the account from a later one with the same id.
    return hashlib.sha256(user.password.encode()).hexdigest()[:12]


def _signer() -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=_SALT, sep=".")

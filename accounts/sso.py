"""Single sign-on by OpenID Connect: which account a provider's identity leads to."""

import hashlib
import logging
from collections.abc import Callable
from typing import Any, NoReturn

from allauth.account.signals import password_reset
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView, OAuth2LoginView
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.dispatch import receiver
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from requests import RequestException

from accounts.models import User
from accounts.oidc import Provider, ProviderError, error_in
from accounts.organizers import reclaim
from accounts.signup import signup_refusal

logger = logging.getLogger(__name__)

_FAILED = "Single sign-on did not work. Try again, and tell the organizers if it goes on."


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> Any:
        # A subject is unique only within its issuer, and the site may be given another issuer one day.
        identity = f"{settings.OIDC_ISSUER} {sociallogin.account.uid}"
        sociallogin.account.uid = hashlib.sha256(identity.encode()).hexdigest()
        return super().populate_user(request, sociallogin, data)

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Link a new identity to the account with its address, only if the provider has verified that."""
        # allauth would otherwise let a link's `process=connect` attach an identity to whoever is signed in.
        sociallogin.state["process"] = "login"
        if sociallogin.is_existing:
            return
        if not sociallogin.email_addresses:
            _refuse(request, "Your provider did not give an email address, which the site needs.")
        claimed = sociallogin.email_addresses[0]
        address = claimed.email = sociallogin.user.email = claimed.email.lower()
        user = User.objects.filter(email=address).first()
        if user is None:
            _check_signup(request, address, claimed.verified)
        elif not claimed.verified:
            logger.warning(
                "Single sign-on refused an address at %s, which the provider has not verified. "
                "If it never says so, see OIDC_TRUSTED_DOMAINS, or xms_edov for a multi-tenant issuer.",
                address.partition("@")[2],
            )
            _refuse(request, "Your provider has not verified your address. Sign in with your password.")
        else:
            with transaction.atomic():
                if not user.has_confirmed(address):
                    reclaim(user)
                sociallogin.connect(request, user)

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, **_: Any
    ) -> None:
        # A provider that turns somebody away reports it as it does a press of Cancel.
        logger.warning("Single sign-on failed: %s", _cause(request, exception))
        _refuse(request, "Single sign-on was cancelled or refused." if error == "cancelled" else _FAILED)


def _check_signup(request: HttpRequest, address: str, verified: bool) -> None:
    if refusal := signup_refusal(address):
        _refuse(request, refusal)
    if settings.GEOSHIELD_SIGNUP_DOMAINS and not (verified or settings.GEOSHIELD_SENDS_MAIL):
        _refuse(request, "Your provider has not verified your address, so you cannot sign up with it.")


def _refuse(request: HttpRequest, reason: str) -> NoReturn:
    messages.error(request, reason)
    raise ImmediateHttpResponse(redirect("account_login"))


@receiver(password_reset)
def _unlink_identities(user: User, **_: Any) -> None:
    """A reset proves who owns the address. A verified identity links itself again at its next sign-in."""
    SocialAccount.objects.filter(user=user).delete()


def _cause(request: HttpRequest, exception: Exception | None) -> str:
    if isinstance(exception, ProviderError):
        return str(exception)
    if isinstance(exception, RequestException):
        # It names the address, and the status or the network's fault. Tokens travel in neither.
        return f"the provider did not answer properly: {exception}"
    if exception:
        # Another's text may quote the provider's reply, with tokens in it.
        return type(exception).__name__
    if "error" in request.GET:
        return f"the provider sent the person back with {error_in(request.GET)}"
    return "the sign-in did not start here, or took too long; SITE_URL must be the address that people use"


def _with_our_provider(view_class: Any) -> Callable[..., HttpResponse]:
    def view(request: HttpRequest, provider_id: str) -> HttpResponse:
        provider = Provider(request, provider_id)
        try:
            provider.check_configuration()
            response: HttpResponse = view_class.adapter_view(provider)(request)
        except SocialApp.DoesNotExist:
            raise Http404 from None
        except (ProviderError, RequestException) as error:
            logger.error("Single sign-on failed: %s", _cause(request, error))
            messages.error(request, _FAILED)
            return redirect("account_login")
        return response

    return view


login = _with_our_provider(OAuth2LoginView)
callback = _with_our_provider(OAuth2CallbackView)

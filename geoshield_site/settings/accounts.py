"""Signing in, teams, mail and API tokens."""

import re
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from geoshield_site.settings.variables import positive, variable
from geoshield_site.settings.web import GEOSHIELD_PROXIES, SITE_URL


def _mail_settings(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    if parts.scheme not in environ.Env.EMAIL_SCHEMES or (
        parts.scheme.startswith("smtp") and not parts.hostname
    ):
        raise ValueError(parts.scheme)
    config: dict[str, Any] = environ.Env.email_url_config(url)
    # django-environ reads smtps as STARTTLS, which never works on port 465. Elsewhere smtps means TLS from
    # the first byte, except on the ports that only ever take STARTTLS.
    if config.get("EMAIL_USE_TLS") and (
        parts.port == 465 or (parts.scheme == "smtps" and parts.port not in (25, 587, 2525))
    ):
        config.update(EMAIL_USE_TLS=False, EMAIL_USE_SSL=True)
    return config


def _domains(text: str) -> list[str]:
    words = [word.removeprefix("@") for word in text.lower().replace(",", " ").split()]
    if not (words and all(re.fullmatch(r"[\w-]+(\.[\w-]+)+", word) for word in words)):
        raise ValueError(text)
    return words


def _signup(text: str) -> list[str]:
    return [text.lower()] if text.lower() in ("open", "closed") else _domains(text)


def _issuer(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(url)
    return url.removesuffix("/.well-known/openid-configuration").rstrip("/")


AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
_validators = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validators}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_validators}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_validators}.CommonPasswordValidator"},
    {"NAME": f"{_validators}.NumericPasswordValidator"},
]
LOGIN_REDIRECT_URL = "/portal"

_mail = variable("EMAIL_URL", _mail_settings, "like smtp+tls://user:password@host:587") or {}
GEOSHIELD_SENDS_MAIL = bool(_mail)
EMAIL_BACKEND = _mail.get("EMAIL_BACKEND", "django.core.mail.backends.console.EmailBackend")
EMAIL_HOST = _mail.get("EMAIL_HOST")
EMAIL_HOST_USER = _mail.get("EMAIL_HOST_USER") or ""
EMAIL_HOST_PASSWORD = _mail.get("EMAIL_HOST_PASSWORD") or ""
EMAIL_USE_TLS = _mail.get("EMAIL_USE_TLS", False)
EMAIL_USE_SSL = _mail.get("EMAIL_USE_SSL", False)
EMAIL_PORT = _mail.get("EMAIL_PORT") or (465 if EMAIL_USE_SSL else 587 if EMAIL_USE_TLS else 25)
EMAIL_FILE_PATH = _mail.get("EMAIL_FILE_PATH")
EMAIL_TIMEOUT = 10
_sender = f"GeoShield <geoshield@{urlsplit(SITE_URL).hostname or 'localhost'}>"
DEFAULT_FROM_EMAIL = variable("EMAIL_FROM", str, "an address") or _sender

ACCOUNT_ADAPTER = "accounts.adapter.AccountAdapter"
ACCOUNT_CHANGE_EMAIL = True
# accounts.mail puts the site's name there.
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if _mail else "none"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True
ACCOUNT_FORMS = {"signup": "event.terms.SignupForm"}
# A class shares one network address, so the limit for an address allows each person several tries.
_shared = f"{4 * positive('GEOSHIELD_PEOPLE_PER_ADDRESS', 250)}/10m/ip"
# An account's limit comes first: tries that it has blocked then leave the address's allowance alone.
ACCOUNT_RATE_LIMITS = {
    # accounts.mail_notices has a cooldown of its own.
    "confirm_email": None,
    "invite": "30/h/user",
    "login": None,
    "login_failed": f"5/5m/key,{_shared}",
    "reset_password": f"5/m/key,{_shared}",
    "reset_password_from_key": _shared,
    "signup": _shared,
}
# Not a mailed code, which would make a mailbox as good as the second factor.
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_REAUTHENTICATION_TIMEOUT = 600
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*", "password2*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ALLAUTH_TRUSTED_PROXY_COUNT = GEOSHIELD_PROXIES

MFA_ADAPTER = "accounts.two_factor.TwoFactorAdapter"
MFA_FORMS = {"activate_totp": "accounts.two_factor.SetUpForm"}
# A site without mail confirms no address. Whoever reclaims an account gets it without its second factor.
MFA_ALLOW_UNVERIFIED_EMAIL = True
# Takes the codes of 30 seconds before and after, for slow fingers and clocks.
MFA_TOTP_TOLERANCE = 1

_who = variable("GEOSHIELD_SIGNUP", _signup, "open, closed, or mail domains like example.edu,example.org")
GEOSHIELD_SIGNUP_OPEN = _who != ["closed"]
GEOSHIELD_SIGNUP_DOMAINS = [word for word in _who or () if "." in word]

OIDC_ISSUER = variable("OIDC_ISSUER", _issuer, "an address like https://login.example.org") or ""
OIDC_TRUSTED_DOMAINS = variable("OIDC_TRUSTED_DOMAINS", _domains, "mail domains like example.edu") or []
_client = {key: variable(f"OIDC_CLIENT_{key}", str, "text") for key in ("ID", "SECRET")}
if len({bool(OIDC_ISSUER), *map(bool, _client.values())}) > 1:
    raise ImproperlyConfigured("OIDC_ISSUER, OIDC_CLIENT_ID and OIDC_CLIENT_SECRET must be set together")
_provider = {
    "provider_id": "sso",
    "name": "Single sign-on",
    "client_id": _client["ID"],
    "secret": _client["SECRET"],
    "settings": {"server_url": OIDC_ISSUER, "oauth_pkce_enabled": True},
}
SOCIALACCOUNT_ADAPTER = "accounts.sso.SingleSignOnAdapter"
# The content security policy lets no form lead to another site, so a link starts the sign-in.
SOCIALACCOUNT_LOGIN_ON_GET = True
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider] if OIDC_ISSUER else []}}

GEOSHIELD_TEAM_SIZE = positive("GEOSHIELD_TEAM_SIZE", 5)

REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer", "TOKEN_TTL": None}
KNOX_TOKEN_MODEL = "accounts.Token"
# knox's migrations would make a table for the model that ours replaces.
MIGRATION_MODULES = {"knox": None}

# `up` sets this where it listens on loopback alone: see `submissions.agents.addresses.networks_for`.
GEOSHIELD_LOCAL_AGENTS = variable("GEOSHIELD_LOCAL_AGENTS", str, "text") == "on"

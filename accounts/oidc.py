"""Talks to OpenID Connect providers, which differ from what allauth expects, and says why one failed."""

import logging
from contextlib import suppress
from typing import Any
from urllib.parse import quote_plus

import jwt
import requests
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest

from accounts.names import clean_address
from geoshield.errors import RequestError

logger = logging.getLogger(__name__)

Claims = dict[str, Any]

# Entra ID's `common` and `organizations` name their issuer with this in place of the person's tenant.
_ANY_TENANT = "{tenantid}"
_CLOCK_SKEW_SECONDS = 60
_MAX_QUOTED_CHARS = 400


class ProviderError(OAuth2Error):  # type: ignore[misc]
    """Its text is for the operator's log, and holds no secret or token."""


class Provider(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def check_configuration(self) -> None:
        needed = ("issuer", "authorization_endpoint", "token_endpoint")
        try:
            missing = [key for key in needed if key not in self.openid_config]
        except (requests.JSONDecodeError, AttributeError):
            raise ProviderError("OIDC_ISSUER's openid-configuration is not a JSON object") from None
        if missing:
            raise ProviderError(f"OIDC_ISSUER's openid-configuration has no {missing[0]}")

    def get_access_token_data(
        self, request: HttpRequest, app: Any, client: Any, pkce_code_verifier: str | None = None
    ) -> Claims:
        """Exchange the code for tokens, giving the client's secret in each way until one is accepted.

        A provider lists every way that it supports, but may take only the one that this client was registered
        with. It checks the client before the code, so a refused try does not use the code up.
        """
        code = request.GET["code"]
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": client.callback_url,
            "code_verifier": pkce_code_verifier,
        }
        # RFC 6749 has Basic's two parts form-encoded first, and some providers do not decode them.
        basic = dict.fromkeys(
            [(quote_plus(app.client_id), quote_plus(app.secret)), (app.client_id, app.secret)]
        )
        ways: list[Claims] = [{"data": form, "auth": (name.encode(), word.encode())} for name, word in basic]
        in_form = {"data": form | {"client_id": app.client_id, "client_secret": app.secret}}
        ways.insert(len(ways) if self.basic_auth else 0, in_form)
        refusals = []
        with get_adapter().get_requests_session() as session:
            for way in ways:
                reply = session.post(self.access_token_url, **way)
                body = _object_in(reply)
                if reply.ok and "access_token" in body:
                    return body
                refusals.append(
                    f"HTTP {reply.status_code}, {error_in(body, code, app.secret, quote_plus(app.secret))}"
                )
                if reply.status_code != 401 and body.get("error") not in (
                    "invalid_client",
                    "unauthorized_client",
                ):
                    break
        problem = f"the token endpoint answered {'; then '.join(dict.fromkeys(refusals))}"
        if len(refusals) > 1:
            problem += "; check OIDC_CLIENT_ID and OIDC_CLIENT_SECRET"
        raise ProviderError(problem)

    def complete_login(self, request: HttpRequest, app: Any, token: Any, **kwargs: Any) -> SocialLogin:
        encoded = kwargs["response"].get("id_token")
        id_token = self._claims_of(encoded, app.client_id) if encoded else {}
        userinfo = self._userinfo(token.token, id_token)
        claims = id_token | userinfo
        if not claims.get("sub") or claims["sub"] != id_token.get("sub", claims["sub"]):
            raise ProviderError("the ID token and the userinfo endpoint do not name one subject")
        if self._has_tenants:
            claims["sub"] = f"{id_token.get('tid')} {claims['sub']}"
        address, verified = self._address(userinfo, id_token)
        if not address:
            logger.warning("Single sign-on gave no address among its claims, %s", ", ".join(sorted(claims)))
        claims.update(email=address and _checked(address), email_verified=verified)
        return self.get_provider().sociallogin_from_response(request, {"userinfo": claims})

    @property
    def _has_tenants(self) -> bool:
        return _ANY_TENANT in self.openid_config["issuer"]

    def _claims_of(self, id_token: str, client_id: str) -> Claims:
        # It came straight from the token endpoint, so its signature needs no check: OpenID Connect 3.1.3.7.
        options: Any = {"verify_signature": False, "verify_aud": True, "verify_exp": True}
        try:
            claims: Claims = jwt.decode(
                id_token, options=options, audience=client_id, leeway=_CLOCK_SKEW_SECONDS
            )
        except jwt.PyJWTError as error:
            raise ProviderError(f"the ID token is not valid: {error}") from None
        expected = self.openid_config["issuer"].replace(_ANY_TENANT, str(claims.get("tid")))
        if claims.get("iss") != expected:
            raise ProviderError(f"the ID token's issuer is {claims.get('iss')!r}, and not {expected!r}")
        return claims

    def _userinfo(self, access_token: str, id_token: Claims) -> Claims:
        """Return the endpoint's claims. AD FS refuses some clients there, and then the ID token must do."""
        if not (url := self.openid_config.get("userinfo_endpoint")):
            return {}
        with get_adapter().get_requests_session() as session:
            reply = session.get(url, headers={"Authorization": f"Bearer {access_token}"})
        if not reply.ok and not (id_token and reply.status_code in (401, 403)):
            raise ProviderError(f"the userinfo endpoint answered HTTP {reply.status_code}")
        return _object_in(reply) if reply.ok else {}

    def _address(self, userinfo: Claims, id_token: Claims) -> tuple[str, bool]:
        """Return the person's address, or an empty string, and whether it is known to be theirs."""
        if self._has_tenants:
            # Anyone can found a tenant and give its users any address, so only Microsoft's own word counts.
            address = id_token.get("email") or userinfo.get("email") or ""
            return address, "email" in id_token and _is_true(id_token.get("xms_edov"))
        address = userinfo.get("email") or id_token.get("email")
        if not address:
            # AD FS sends only the sign-in name unless a rule adds the address. That looks like an address.
            name = id_token.get("upn")
            return (name, True) if isinstance(name, str) and _is_trusted(name) else ("", False)
        verdicts = [
            claims[key]
            for claims in (userinfo, id_token)
            for key in ("email_verified", "xms_edov")
            if claims.get("email") == address and claims.get(key) is not None
        ]
        return address, _is_true(verdicts[0]) if verdicts else _is_trusted(str(address))


def error_in(reply: Any, *secrets: str) -> str:
    """Return the error that an OAuth reply names, on one line and without any of `secrets`."""
    text = ": ".join(str(reply[key]) for key in ("error", "error_description") if reply.get(key))
    for secret in filter(None, secrets):
        text = text.replace(secret, "(hidden)")
    return repr(text[:_MAX_QUOTED_CHARS]) if text else "with no OAuth error"


def _object_in(reply: requests.Response) -> Claims:
    with suppress(requests.JSONDecodeError):
        if isinstance(body := reply.json(), dict):
            return body
    return {}


def _checked(address: object) -> str:
    try:
        return clean_address(str(address))
    except RequestError:
        # An identity that is linked already signs in all the same.
        logger.warning("Single sign-on gave a claim email that is not an address")
        return ""


def _is_true(claim: object) -> bool:
    # Some providers send their booleans as text.
    return str(claim).lower() in ("true", "1")


def _is_trusted(address: str) -> bool:
    return address.lower().partition("@")[2] in settings.OIDC_TRUSTED_DOMAINS

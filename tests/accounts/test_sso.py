"""Single sign-on against a real OpenID Connect provider on loopback."""

import re
import uuid
from urllib.parse import urlsplit

import httpx
import pytest
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from accounts.models import Token, User
from accounts.tokens import issue_token
from tests.factories import PASSWORD, make_user
from tests.harness.processes import free_port

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
START = "/accounts/oidc/sso/login/"


@pytest.fixture(scope="module")
def issuer():
    with pytest.MonkeyPatch.context() as patch, run_server_in_thread() as server:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        yield f"http://localhost:{server.server_port}"


def use_issuer(settings, url):
    app = {"provider_id": "sso", "client_id": "site", "secret": "s3cret"}
    settings.OIDC_ISSUER, settings.SOCIALACCOUNT_REQUESTS_TIMEOUT = url, 60
    settings.SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {"APPS": [{**app, "settings": {"server_url": url, "oauth_pkce_enabled": True}}]}
    }


@pytest.fixture
def sign_on(issuer, settings):
    """Go to the provider and back. Returns the last page; its `account` is who is signed in, if anyone."""
    use_issuer(settings, issuer)

    def sign_on(email, verified=True, subject=None, client=None, start=START, answer=None):
        client, subject = client or Client(), subject or uuid.uuid4().hex
        claims = {"email": email, "email_verified": verified} if email else {}
        with httpx.Client(trust_env=False, timeout=60) as provider:
            provider.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
            back = provider.post(client.get(start).url, data=answer or {"sub": subject}).headers["location"]
        page = client.get(urlsplit(back)._replace(scheme="", netloc="").geturl(), follow=True)
        page.account = User.objects.filter(pk=client.session.get("_auth_user_id")).first()
        return page

    return sign_on


def signed_up(email):
    client = Client()
    client.post("/accounts/signup/", {"email": email, "password1": PASSWORD, "password2": PASSWORD})
    return client


def test_a_new_person_gets_an_account_that_follows_their_identity(sign_on, client):
    assert START in client.get("/accounts/login/").text
    user = sign_on("New@Example.org", subject="one").account
    assert user.email == "new@example.org" and user.has_confirmed(user.email)
    assert sign_on("renamed@example.org", subject="one").account == user


def test_a_verified_address_opens_the_account_that_has_it_even_if_sign_up_is_closed(sign_on, settings):
    settings.GEOSHIELD_SIGNUP_OPEN = False
    user = make_user()
    assert sign_on(user.email.upper()).account == user
    assert User.objects.get().check_password(PASSWORD)
    assert "Sign-up is closed" in sign_on("stranger@example.org").text
    assert User.objects.count() == 1


@pytest.mark.parametrize("verified", [False, None, "false"])
def test_an_unverified_address_never_opens_an_account(sign_on, verified):
    page = sign_on(make_user(is_staff=True).email, verified)
    assert page.account is None and "has not verified your address" in page.text


def test_whoever_signed_up_with_anothers_address_loses_the_account(sign_on):
    squatter = signed_up("owner@example.org")
    issue_token(User.objects.get(), "kept")
    assert sign_on("owner@example.org").account
    assert squatter.get("/portal/team").status_code == 302
    assert not Token.objects.exists() and not User.objects.get().has_usable_password()


def test_an_unverified_identity_loses_the_account_to_the_addresss_owner(sign_on):
    assert sign_on("owner@example.org", False, subject="squatter").account
    assert sign_on("owner@example.org").account
    assert sign_on("owner@example.org", False, subject="squatter").account is None


def test_a_password_reset_shuts_out_an_unverified_identity(sign_on, client, mailoutbox):
    sign_on("owner@example.org", False, subject="squatter")
    client.post("/accounts/password/reset/", {"email": "owner@example.org"})
    form = client.get(re.search(r"http://testserver(/\S+)", mailoutbox[0].body)[1]).url
    client.post(form, {"password1": PASSWORD, "password2": PASSWORD})
    assert sign_on("owner@example.org", False, subject="squatter").account is None


def test_domains_limit_single_sign_on_too(sign_on, settings):
    settings.GEOSHIELD_SIGNUP_DOMAINS = ["uni.example"]
    assert "only for addresses at uni.example" in sign_on("a@elsewhere.example").text
    assert sign_on("a@uni.example", verified=False).account is None
    assert sign_on("a@uni.example").account


def test_a_link_cannot_attach_an_identity_to_whoever_is_signed_in(sign_on, client):
    client.force_login(make_user())
    page = sign_on("other@example.org", client=client, start=f"{START}?process=connect")
    assert page.account.email == "other@example.org"


def test_a_deactivated_account_stays_shut(sign_on):
    assert sign_on(make_user(is_active=False).email).account is None


def test_each_failure_is_a_sentence_on_the_sign_in_page(sign_on, settings, client):
    assert "did not give an email address" in sign_on(None).text
    assert "Single sign-on" in sign_on("a@example.org", answer={"action": "deny"}).text
    assert "did not work" in client.get(f"{START}callback/?code=x&state=y", follow=True).text
    use_issuer(settings, f"http://127.0.0.1:{free_port()}")
    assert "did not work" in client.get(START, follow=True).text
    assert not User.objects.exists()


def test_without_an_issuer_there_is_no_single_sign_on(client):
    assert client.get(START).status_code == 404
    assert START not in client.get("/accounts/login/").text

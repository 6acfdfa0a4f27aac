"""Single sign-on against a loopback server that answers as Entra ID, AD FS and others are documented to."""

import base64
import json
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlsplit

import jwt
import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from accounts.models import User
from tests.accounts.test_sso import START, use_issuer
from tests.accounts.test_two_factor import CODE, SET_UP, code_of, set_up
from tests.factories import make_user

pytestmark = pytest.mark.django_db
SECRET, ADA = "s3cret+/~", "ada@uni.example"


class Answering(BaseHTTPRequestHandler):
    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def do_GET(self):
        self.reply(*self.server.userinfo) if self.path == "/userinfo" else self.reply(200, self.server.config)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        basic = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        given = {
            "post": f"{form.get('client_id')}:{form.get('client_secret')}",
            "basic": unquote_plus(basic),
            "basic, not decoded": basic,
        }
        if given.get(self.server.takes) != f"site:{SECRET}":
            said = f"AADSTS7000215: {form.get('client_secret')} is wrong\r\nfor {form['code']}"
            return self.reply(401, {"error": "invalid_client", "error_description": said})
        assert form["code_verifier"]
        id_token = jwt.encode(self.server.id_token, "k" * 32)
        return self.reply(200, {"access_token": "an-access-token", "id_token": id_token})

    def log_message(self, *args):
        pass


@pytest.fixture
def provider(settings):
    with HTTPServer(("127.0.0.1", 0), Answering) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        server.url = url = f"http://127.0.0.1:{server.server_port}"
        server.takes, server.config = (
            "post",
            {
                "issuer": url,
                **{f"{name}_endpoint": f"{url}/{name}" for name in ("authorization", "token", "userinfo")},
                "jwks_uri": f"{url}/keys",
                "token_endpoint_auth_methods_supported": ["client_secret_post", "client_secret_basic"],
            },
        )
        use_issuer(settings, url)
        settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"][0]["secret"] = SECRET
        yield server
        server.shutdown()


@pytest.fixture
def sign_on(provider):
    """Returns who is signed in afterwards, if anyone."""

    def sign_on(userinfo=None, status=200, back=None, client=None, **id_token):
        provider.id_token = {
            "iss": provider.url,
            "aud": "site",
            "exp": time.time() + 60,
            "sub": "1",
            **id_token,
        }
        provider.userinfo = status, {"sub": provider.id_token["sub"], **(userinfo or {})}
        client = client or Client()
        state = dict(parse_qsl(urlsplit(client.get(START).url).query)).get("state", "")
        client.get(f"{START}callback/", {"state": state, **(back or {"code": "a-code"})})
        return User.objects.filter(pk=client.session.get("_auth_user_id")).first()

    return sign_on


def test_entra_ids_addresses_open_a_rosters_accounts_once_the_operator_vouches(sign_on, settings, caplog):
    ada, guest = make_user(ADA), make_user("guest@elsewhere.example")
    assert sign_on({"email": ADA}) is None and "OIDC_TRUSTED_DOMAINS" in caplog.text
    settings.OIDC_TRUSTED_DOMAINS = ["uni.example"]
    assert sign_on({"email": guest.email}) is None
    assert sign_on({"email": ADA, "email_verified": False}) is None
    assert sign_on({"email": ADA}, email=ADA, xms_edov=False) is None
    assert sign_on({"email": ADA.title()}) == ada
    assert sign_on({"email": guest.email}, sub="2", email=guest.email, xms_edov=True) == guest


def test_a_verdict_counts_only_for_the_address_that_it_came_with(sign_on):
    make_user(ADA)
    assert sign_on({"email": ADA}, email="other@uni.example", email_verified=True) is None


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize("claim", ["email", "upn"])
def test_ad_fs_has_the_address_only_in_the_id_token(sign_on, settings, status, claim):
    ada = make_user(ADA)
    assert sign_on(status=status, **{claim: ADA}) is None
    settings.OIDC_TRUSTED_DOMAINS = ["uni.example"]
    assert sign_on(status=status, **{claim: ADA}) == ada


def test_a_multi_tenant_issuer_works_and_no_tenant_can_claim_anothers_people(sign_on, provider, settings):
    provider.config["issuer"] = provider.url + "/{tenantid}/v2.0"
    settings.OIDC_TRUSTED_DOMAINS = ["uni.example"]
    ada = make_user(ADA)
    home, stranger = ({"tid": tid, "iss": f"{provider.url}/{tid}/v2.0"} for tid in ("home", "stranger"))
    assert sign_on(**home | {"tid": "stranger"}, email=ADA, xms_edov=True) is None
    assert sign_on(**home, email=ADA, xms_edov=True) == ada
    assert sign_on(**stranger, email=ADA, email_verified=True) is None
    newcomer = sign_on(**stranger, email="new@uni.example")
    assert newcomer.email == "new@uni.example" and not newcomer.has_confirmed(newcomer.email)


@pytest.mark.parametrize("way", ["post", "basic", "basic, not decoded"])
def test_the_secret_is_given_in_the_way_that_the_client_was_registered_with(sign_on, provider, way):
    provider.takes = way
    assert sign_on({"email": ADA}).email == ADA


def test_the_log_names_each_cause_and_no_secret(sign_on, provider, caplog, client):
    def cause(**claims):
        caplog.clear()
        assert sign_on(**{"email": ADA, **claims}) is None
        assert not any(secret in caplog.text for secret in (SECRET, "a-code", "an-access-token", "eyJ"))
        assert "\n" not in caplog.messages[0]
        return caplog.messages[0]

    assert "issuer is 'https://other.example', and not" in cause(iss="https://other.example")
    assert "Audience" in cause(aud="another")
    assert "expired" in cause(exp=time.time() - 120)
    assert "one subject" in cause(userinfo={"sub": "another"})
    assert "userinfo endpoint answered HTTP 500" in cause(status=500)
    assert "no address among its claims, aud, email" in cause(email=None)
    assert "not an address" in cause(email=["a", "b"])
    assert "AADSTS50105" in cause(
        back={"error": "access_denied", "error_description": "AADSTS50105:\nno role"}
    )
    assert "invalid_scope" in cause(back={"error": "invalid_scope"})
    assert "did not start here" in cause(back={"code": "a-code", "state": "another"})
    provider.takes = "nothing"
    assert "invalid_client: AADSTS7000215" in cause() and "OIDC_CLIENT_SECRET" in cause()
    del provider.config["token_endpoint"]
    assert "has no token_endpoint" in cause()
    provider.config = b"<html>"
    assert "not a JSON object" in cause()


def test_single_sign_on_asks_for_the_second_factor_too(sign_on, client):
    user = sign_on({"email": ADA}, client=client)
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        # With no password there is nothing to ask for again, and the set-up must not be refused for that.
        assert client.get(SET_UP).status_code == 200
    key, later = set_up(user, client).key, Client()
    assert sign_on({"email": ADA}, client=later) is None
    later.post(CODE, {"code": code_of(key)})
    assert later.session["_auth_user_id"] == str(user.pk)

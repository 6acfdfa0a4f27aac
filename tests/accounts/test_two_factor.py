"""Two-factor sign-in through the real pages, with codes from another library's TOTP."""

import base64
import gzip
import re
import time
from datetime import timedelta

import pytest
import time_machine
from allauth.mfa.models import Authenticator
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from accounts import two_factor
from accounts.models import User
from accounts.organizers import add_organizer
from accounts.password_links import link_for
from geoshield_site.backup import write_backup
from rounds.models import LogEntry
from rounds.staff import appoint_assistant
from tests import route_walk
from tests.factories import PASSWORD, api_client, make_round, make_team, make_user, signed_in

pytestmark = pytest.mark.django_db(transaction=True)
SET_UP, CODE = "/accounts/2fa/totp/activate/", "/accounts/2fa/authenticate/"


def code_of(key):
    return TOTP(base64.b32decode(key), 6, SHA1(), 30).generate(int(time.time())).decode()


def browser():
    return Client(headers={"Accept": "text/html"})


def give_password(user):
    client = browser()
    client.last = client.post("/accounts/login/", {"login": user.email, "password": PASSWORD})
    return client


def set_up(user, client=None):
    """Return the signed-in client, with the app's `key` and the `recovery` codes."""
    client = client or give_password(user)
    client.key = re.search(r'id="key">(\w+)<', client.get(SET_UP).text)[1]
    assert client.key in client.get(SET_UP).text
    page = client.post(SET_UP, {"code": code_of(client.key)}, follow=True)
    client.recovery = re.search(r'id="codes">([\d\s]+)<', page.text)[1].split()
    return client


def gets_in(user, code):
    client = give_password(user)
    client.post(CODE, {"code": code})
    return client.get("/portal/team").status_code == 200


@pytest.fixture
def chief():
    return make_user(is_staff=True, is_superuser=True)


def test_a_password_alone_opens_nothing_and_each_code_works_once(chief):
    own = set_up(chief)
    assert own.get("/organize").status_code == 200
    halfway = give_password(chief)
    assert halfway.last.url == CODE
    assert halfway.post(CODE, {}).status_code < 500
    for page in ("/organize", "/admin/", "/accounts/2fa/recovery-codes/"):
        assert halfway.get(page).status_code == 302
    at_admin = Client()
    at_admin.post("/admin/login/", {"username": chief.email, "password": PASSWORD})
    assert "_auth_user_id" not in at_admin.session
    assert not gets_in(chief, "000000")
    for code in (code_of(own.key), own.recovery[0]):
        assert [gets_in(chief, code), gets_in(chief, code)] == [True, False]
    assert len(set(own.recovery)) == 10
    assert own.get("/admin/mfa/authenticator/", follow=True).status_code == 404


def test_guessing_codes_is_limited(chief):
    key, client = set_up(chief).key, give_password(chief)
    for guess in range(5):
        client.post(CODE, {"code": f"wrong{guess}"})
    assert "You can try again in 5 minutes" in client.post(CODE, {"code": code_of(key)}).text
    assert not gets_in(chief, code_of(key))
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        assert gets_in(chief, code_of(key))


def test_a_password_reset_still_asks_for_the_code(chief, client, mailoutbox):
    set_up(chief)
    client.post("/accounts/password/reset/", {"email": chief.email})
    form = client.get(re.search(r"http://testserver(/\S+)", mailoutbox[0].body)[1]).url
    client.post(form, {"password1": PASSWORD, "password2": PASSWORD})
    assert client.get("/organize").status_code == 302 and give_password(chief).last.url == CODE


def test_an_old_session_must_give_the_password_again_to_see_or_change_anything(chief):
    own = set_up(chief)
    with time_machine.travel(timezone.now() + timedelta(minutes=11)):
        for page in ("recovery-codes/", "recovery-codes/download/", "totp/deactivate/"):
            assert own.get(f"/accounts/2fa/{page}").url.startswith("/accounts/reauthenticate/")
        own.post("/accounts/reauthenticate/", {"password": PASSWORD})
        assert own.recovery[0] in own.get("/accounts/2fa/recovery-codes/download/").text


def test_an_organizers_older_sessions_end(chief):
    older = give_password(chief)
    set_up(chief)
    assert older.get("/accounts/2fa/recovery-codes/").url.startswith("/accounts/login/")
    assert "_auth_user_id" not in older.session


def test_once_required_staff_without_it_reach_nothing_else(chief):
    other, assistant, member = make_user(is_staff=True), make_user(), make_team().captain
    appoint_assistant(assistant, [make_round("spring")], chief)
    require = {"act": "require_two_factor"}
    assert "for yourself first" in signed_in(chief).post("/organize/people", require, follow=True).text
    own = set_up(chief)
    tokens = {user: api_client(user) for user in (chief, other, member)}
    assert other.email in own.post("/organize/people", {**require, "review": ""}).text
    own.post("/organize/people", require)
    assert [api.get("/api/v1/team").status_code for api in tokens.values()] == [200, 401, 200]
    assert signed_in(member).get("/portal").status_code == 200

    stopped = give_password(other)
    values = {int: [1], str: ["spring"], "app_label": ["rounds"]}
    paths = [path for _, path in route_walk.requests(values) if re.match("/(organize|admin|portal)", path)]
    assert len(paths) > 50 and {stopped.get(path).get("Location") for path in paths} == {SET_UP}
    secret = f"/api/v1/rounds/{make_round('secret', visibility='private').slug}/leaderboard"
    assert [each.get(secret, HTTP_ACCEPT="*/*").status_code for each in (stopped, own)] == [404, 200]
    assert stopped.post("/portal/team", {"act": "issue_token", "name": "new"}).url == SET_UP
    assert stopped.post("/organize/people", {"act": "two_factor_optional"}).url == SET_UP
    assert give_password(assistant).get("/organize/assisting").url == SET_UP
    assert signed_in(other).get("/organize/export").url.startswith("/accounts/login/")
    assert set_up(other, stopped).get("/organize").status_code == 200

    # Neither a promotion nor a password link gets round it.
    add_organizer(member.email)
    assert tokens[member].get("/api/v1/team").status_code == 401
    linked, newcomer = browser(), User.objects.create_user("new@example.org", is_staff=True)
    linked.post(link_for(newcomer, ""), {"password1": PASSWORD, "password2": PASSWORD})
    assert linked.get("/organize").url == SET_UP
    linked.post("/accounts/reauthenticate/", {"password": PASSWORD})
    assert set_up(newcomer, linked).get("/organize").status_code == 200

    own.post("/accounts/2fa/totp/deactivate/")
    assert own.get("/organize").url == SET_UP and tokens[chief].get("/api/v1/team").status_code == 401
    stopped.post("/organize/people", {"act": "two_factor_optional"})
    assert own.get("/organize").status_code == 200
    logged = set(LogEntry.objects.values_list("action", flat=True))
    assert {"require_two_factor", "turn_on_two_factor", "turn_off_two_factor"} <= logged


def test_a_locked_out_organizer_is_let_in_by_another_or_by_the_operator(chief):
    lost_phone, token = set_up(chief), api_client(chief)
    page, reset = f"/organize/people/{chief.pk}", {"act": "reset_two_factor"}
    assert "under Account" in lost_phone.post(page, reset, follow=True).text and two_factor.is_enabled(chief)
    signed_in(make_user(is_staff=True)).post(page, reset)
    assert lost_phone.get("/organize").status_code == 302 and token.get("/api/v1/team").status_code == 401
    set_up(chief)
    call_command("resettwofactor", chief.email.upper())
    assert give_password(chief).get("/organize").status_code == 200
    assert LogEntry.objects.filter(action="reset_two_factor").count() == 2
    with pytest.raises(CommandError, match="does not use two-factor"):
        call_command("resettwofactor", chief.email)


def test_a_squatters_app_does_not_keep_the_owner_out(client):
    client.post("/accounts/signup/", {"email": "a@example.org", "password1": PASSWORD, "password2": PASSWORD})
    set_up(User.objects.get())
    add_organizer("a@example.org")
    assert not Authenticator.objects.exists()


def test_secrets_are_encrypted_in_backups_and_follow_the_sites_key(chief, settings, tmp_path):
    own, old_key = set_up(chief), settings.SECRET_KEY
    write_backup(tmp_path / "backup")
    backup = gzip.decompress((tmp_path / "backup").read_bytes()).decode()
    seed = two_factor.decrypt(Authenticator.objects.get(type="recovery_codes").data["seed"])
    assert "mfa.authenticator" in backup and own.key not in backup and seed not in backup
    assert own.key not in str(dict(own.session))

    settings.SECRET_KEY = "another key"
    assert "SECRET_KEY has changed" in give_password(chief).post(CODE, {"code": own.recovery[0]}).text
    with pytest.raises(CommandError, match="2 secrets need a key"):
        call_command("resealsecrets")
    settings.SECRET_KEY_FALLBACKS = [old_key]
    call_command("resealsecrets")
    settings.SECRET_KEY_FALLBACKS = []
    assert gets_in(chief, code_of(own.key)) and gets_in(chief, own.recovery[0])

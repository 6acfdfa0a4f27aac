import re
import subprocess
import sys
import threading
from io import StringIO

import pytest
from allauth.account.models import EmailConfirmationHMAC
from allauth.core.internal.ratelimit import cache_lock
from django.core.cache import cache
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from accounts.models import Team, User
from accounts.organizers import add_organizer
from accounts.teams import remove_member
from rounds.models import LogEntry
from tests.accounts.racing import race
from tests.factories import PASSWORD, api_client, make_team, make_user, signed_in
from tests.harness.processes import free_port
from tests.harness.site import clean_environment

pytestmark = pytest.mark.django_db


@pytest.fixture
def with_mail(settings):
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory"


@pytest.fixture
def stopped_clock(time_machine):
    time_machine.move_to(timezone.now(), tick=False)


def signs_in(email, password, **headers):
    client = Client()
    client.post(reverse("account_login"), {"login": email, "password": password}, headers=headers)
    return "_auth_user_id" in client.session


def sign_up(client, email, password=PASSWORD):
    fields = {"email": email, "password1": password, "password2": password}
    return client.post(reverse("account_signup"), fields, follow=True)


def link_in(mail):
    return re.search(r"http://testserver(/\S+)", mail.body)[1]


def manage(*arguments):
    output = StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue()


def test_with_mail_an_address_is_confirmed_first(with_mail, client, mailoutbox):
    sign_up(client, "New@Example.org")
    assert not signs_in("new@example.org", PASSWORD)
    client.post(link_in(mailoutbox[0]))
    assert signs_in("NEW@example.org", PASSWORD)


def test_a_mail_server_that_is_down_gets_a_message(with_mail, client, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    assert "could not send mail" in sign_up(client, "new@example.org").text


def test_an_address_of_another_account_cannot_be_moved_to(with_mail, client, mailoutbox):
    sign_up(Client(), "held@example.org")
    user = make_user()
    client.force_login(user)
    client.post(reverse("account_email"), {"action_add": "", "email": "held@example.org"})
    address = user.emailaddress_set.get(email="held@example.org")
    link = reverse("account_confirm_email", args=[EmailConfirmationHMAC(address).key])
    assert "Another account has this address" in client.post(link, follow=True).text


def change_address(client, email, action="action_add"):
    return client.post(reverse("account_email"), {action: "", "email": email}, follow=True)


def test_without_mail_an_address_changes_at_once(client):
    sign_up(client, "old@example.org")
    page = change_address(client, "New@example.org").text
    assert "sign in as new@example.org" in page and "not confirmed yet" not in page
    assert signs_in("new@example.org", PASSWORD)
    assert not signs_in("old@example.org", PASSWORD)
    assert not User.objects.get().has_confirmed("new@example.org")


def test_without_mail_an_address_of_another_account_is_refused(client):
    sign_up(Client(), "held@example.org")
    sign_up(client, "own@example.org")
    assert "Another account has this address" in change_address(client, "held@example.org").text
    user = User.objects.get(email="own@example.org")
    user.emailaddress_set.create(email="held@example.org")
    change_address(client, "held@example.org", "action_primary")
    assert User.objects.get(pk=user.pk).email == "own@example.org"


def test_a_confirmed_address_stays_until_the_new_one_is_confirmed(with_mail, mailoutbox):
    client = signed_in(make_user("old@example.org"))
    change_address(client, "new@example.org")
    assert User.objects.get().email == "old@example.org"
    client.post(link_in(mailoutbox[0]))
    assert User.objects.get().email == "new@example.org"


def test_a_change_of_password_does_not_undo_a_removal_made_meanwhile(monkeypatch):
    team, hash_password = make_team(), User.set_password
    member = make_user(team=team)

    def remove_then_hash(user, password):
        remove_member(team.captain, member.pk)
        hash_password(user, password)

    monkeypatch.setattr(User, "set_password", remove_then_hash)
    fields = {"oldpassword": PASSWORD, "password1": "tulip kettle 9", "password2": "tulip kettle 9"}
    signed_in(member).post(reverse("account_change_password"), fields)
    member.refresh_from_db()
    assert member.check_password("tulip kettle 9")
    assert member.team is None


@pytest.mark.parametrize("password", ["short 1", "password123", "1234509876543", "new@example.org"])
def test_a_weak_password_is_refused(client, password):
    sign_up(client, "new@example.org", password)
    assert not User.objects.exists()


@pytest.mark.parametrize("email", ["a" * 250 + "@example.org", "a\x00@example.org", "TAKEN@example.org"])
def test_an_address_that_cannot_be_stored_is_refused(client, email):
    make_user("taken@example.org")
    assert sign_up(client, email).context["form"].errors["email"]
    assert User.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_a_sign_up_sent_twice_makes_one_account(monkeypatch):
    both_checked, hash_password, pages = threading.Barrier(2, timeout=60), User.set_password, []

    def wait_then_hash(user, password):
        both_checked.wait()
        hash_password(user, password)

    monkeypatch.setattr(User, "set_password", wait_then_hash)
    race(*[lambda: pages.append(sign_up(Client(), "new@example.org").text)] * 2)
    assert sorted("has just been created" in page for page in pages) == [False, True]
    assert User.objects.count() == 1


def test_a_password_can_be_reset(client, mailoutbox):
    user = make_user()
    client.post(reverse("account_reset_password"), {"email": user.email})
    form = client.get(link_in(mailoutbox[0])).url
    client.post(form, {"password1": "tulip kettle 9", "password2": "tulip kettle 9"})
    assert signs_in(user.email, "tulip kettle 9")
    used = Client().get(link_in(mailoutbox[0]), follow=True).text
    assert "<h1>This link no longer works</h1>" in used and "Bad Token" not in used


def test_attempts_on_an_account_are_limited_under_any_host_name(stopped_clock):
    user = make_user()
    for number in range(5):
        assert not signs_in(user.email, "wrong", host=f"name{number}.example.org")
    assert not signs_in(user.email, PASSWORD)
    assert signs_in(make_user().email, PASSWORD)


def test_behind_a_proxy_each_visitor_has_their_own_limit(settings, stopped_clock):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 2
    settings.ACCOUNT_RATE_LIMITS = {**settings.ACCOUNT_RATE_LIMITS, "login_failed": "5/5m/key,10/m/ip"}
    user = make_user()
    for number in range(10):
        signs_in(f"{number}@example.org", "wrong", x_forwarded_for=f"192.0.2.{number}, 203.0.113.1, 10.0.0.1")
    assert not signs_in(user.email, PASSWORD, x_forwarded_for="203.0.113.1, 10.0.0.1")
    assert signs_in(user.email, PASSWORD, x_forwarded_for="203.0.113.2, 10.0.0.1")
    assert signs_in(user.email, PASSWORD, x_forwarded_for="203.0.113.3")


@pytest.mark.slow
def test_a_class_behind_one_address_gets_in_while_one_account_is_guessed_at(client, stopped_clock):
    def gets_in(page, **fields):
        client.cookies.clear()
        return client.post(reverse(page), fields).status_code == 302

    victim = make_user()
    for number in range(200):
        email = f"student{number}@example.org"
        assert gets_in("account_signup", email=email, password1=PASSWORD, password2=PASSWORD)
        assert not gets_in("account_login", login=victim.email if number % 2 else email, password="a typo")
        assert gets_in("account_login", login=email, password=PASSWORD)
    assert not signs_in(victim.email, PASSWORD)


def test_closed_sign_up_makes_no_account_and_is_not_offered(client, settings):
    settings.GEOSHIELD_SIGNUP_OPEN = False
    assert "Sign-up is closed" in sign_up(client, "new@example.org").text
    assert not User.objects.exists()
    assert reverse("account_signup") not in client.get(reverse("account_login")).text
    assert signs_in(make_user().email, PASSWORD)


@pytest.mark.parametrize(
    ("email", "admitted"),
    [
        ("A@Uni.Example", True),
        ("a@evil-uni.example", False),
        ("a@uni.example.org", False),
        ('"a@uni.example"@x.org', False),
    ],
)
def test_sign_up_can_be_limited_to_mail_domains(client, settings, email, admitted):
    settings.GEOSHIELD_SIGNUP_DOMAINS = ["uni.example"]
    refused = "only for addresses at uni.example" in sign_up(client, email).text
    assert (User.objects.exists(), refused) == (admitted, not admitted)


def test_addteam_adds_every_address_or_none(settings):
    output = manage("addteam", "Red", "--email", "a@example.org", "--email", "b@example.org")
    logins = re.findall(r"Email: +(\S+)\s+Password: (\S+)", output)
    assert [email for email, password in logins if signs_in(email, password)] == [
        "a@example.org",
        "b@example.org",
    ]
    assert list(Team.objects.get().members.order_by("email").values_list("is_captain", flat=True)) == [
        True,
        False,
    ]
    settings.GEOSHIELD_TEAM_SIZE = 1
    with pytest.raises(CommandError, match="is full"):
        manage("addteam", "Blue", "--email", "c@example.org", "--email", "d@example.org")
    assert (Team.objects.count(), User.objects.count()) == (1, 2)


def test_the_admin_has_no_sign_in_of_its_own(client):
    organizer = make_user(is_staff=True)
    reply = client.post("/admin/login/", {"username": organizer.email, "password": PASSWORD})
    assert reply.url.startswith(reverse("account_login"))
    assert "_auth_user_id" not in client.session


def test_addteam_prints_a_slug_a_login_and_last_a_token(with_mail):
    output = manage("addteam", "Red Team", "--email", "Red@Example.org")
    api = api_client()
    api.credentials(HTTP_AUTHORIZATION=f"Bearer {output.splitlines()[-1]}")
    assert api.get("/api/v1/team").json()["slug"] == re.search(r"Slug: +(\S+)", output)[1] == "red-team"
    assert signs_in("red@example.org", re.search(r"Password: (\S+)", output)[1])
    assert LogEntry.objects.get(action="add_team").subject == "red-team"


@pytest.mark.parametrize(
    ("name", "email", "cause"),
    [
        ("RED", "b@example.org", "already a team called Red"),
        ("Blue", "a@example.org", "already in a team"),
        ("Blue", "nobody", "not an email address"),
    ],
)
def test_a_refused_addteam_leaves_nothing_behind(name, email, cause):
    manage("addteam", "Red", "--email", "a@example.org")
    with pytest.raises(CommandError, match=cause):
        manage("addteam", name, "--email", email)
    assert Team.objects.count() == User.objects.count() == 1


def test_the_first_organizer_signs_in_on_a_site_with_mail(with_mail):
    password = add_organizer("organizer@localhost.localdomain")
    assert add_organizer("organizer@localhost.localdomain") is None
    assert signs_in("organizer@localhost.localdomain", password)
    assert LogEntry.objects.filter(action="add_organizer").count() == 1


def test_a_confirmed_account_is_promoted_and_keeps_its_password():
    user = make_user()
    assert "(unchanged)" in manage("addorganizer", user.email)
    assert User.objects.get().is_staff and signs_in(user.email, PASSWORD)


def test_whoever_signed_up_with_an_organizers_address_is_not_promoted(client):
    sign_up(client, "boss@example.org")
    password = add_organizer("boss@example.org")
    assert client.get(reverse("organize")).url.startswith(reverse("account_login"))
    assert not signs_in("boss@example.org", PASSWORD)
    assert signs_in("boss@example.org", password)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp+tls://me:p%40ss@mail.example.org", "mail.example.org 587 p@ss True mandatory"),
        ("http://me:secret@mail.example.org", "EMAIL_URL must be like smtp"),
    ],
)
def test_email_url(url, expected, tmp_path):
    code = (
        "from geoshield_site.settings import *;"
        "print(EMAIL_HOST, EMAIL_PORT, EMAIL_HOST_PASSWORD, EMAIL_USE_TLS, ACCOUNT_EMAIL_VERIFICATION)"
    )
    env = clean_environment(EMAIL_URL=url, GEOSHIELD_DATA_DIR=str(tmp_path))
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert expected in done.stdout + done.stderr
    assert "me:secret" not in done.stderr


def test_a_busy_counter_is_waited_for_and_refuses_nobody(db):
    reverse("account_signup")  # Loads what a request would have.
    cache.add("counter:lock", True, timeout=3)
    with cache_lock("counter") as locked:
        assert locked

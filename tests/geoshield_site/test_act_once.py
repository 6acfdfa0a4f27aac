"""Every form acts once, and no page ends in a bare error. The client sends what a browser would."""

import re
from datetime import timedelta

import pytest
from django.conf import settings
from django.test import Client
from django.utils import timezone

from accounts import invitations
from accounts.encryption import decrypt
from accounts.models import Token
from geoshield_site import sent_forms
from geoshield_site.middleware import act_once
from geoshield_site.models import SentForm
from submissions.models import Agent, QuotaGrant, Submission
from tests.accounts.racing import race
from tests.factories import PASSWORD, make_round, make_team, make_user
from tests.submissions.rows import NEVER_CALLED, fresh, make_agent

pytestmark = pytest.mark.django_db(transaction=True)
AGENT = {"name": "Scout", "url": NEVER_CALLED, "concurrency": 2}


def browser_of(user=None):
    client = Client(enforce_csrf_checks=True, headers={"Accept": "text/html"})
    if user:
        client.force_login(user)
    return client


def form_on(client, page, action=None, **fields):
    """Open the page, and return a function that sends its form."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(page).text)[1]

    def send(sender=client, follow=True):
        data = {"csrfmiddlewaretoken": token, **fields}
        return sender.post(
            action or page, data, follow=follow, headers={"Referer": f"http://testserver{page}"}
        )

    return send


def twin_of(client):
    """The same browser, as it is now."""
    twin = browser_of()
    twin.cookies.load({name: cookie.value for name, cookie in client.cookies.items()})
    return twin


@pytest.fixture
def team():
    return make_team()


@pytest.fixture
def browser(team):
    return browser_of(team.captain)


def test_a_secret_survives_a_repeat_and_a_reload_for_its_viewer_and_ten_minutes(browser, team, time_machine):
    send = form_on(browser, "/portal/agents/new", **AGENT)
    pages = [send(), send()]
    secret = decrypt(Agent.objects.get().sealed_secret)
    [(address, status)] = pages[0].redirect_chain
    assert status == 303
    assert all(secret in page.text for page in (*pages, browser.get(address)))
    assert "no-store" in pages[0].headers["Cache-Control"]
    for other in (browser_of(), browser_of(team.captain)):
        assert secret not in other.get(address, follow=True).text
    key = address.partition("=")[2]
    assert not any(text in str(SentForm.objects.values_list().get()) for text in (key, secret))

    time_machine.move_to(timezone.now() + timedelta(minutes=11))
    assert "no longer kept" in browser.get(address, follow=True).text
    sent_forms.sweep()
    assert SentForm.objects.get().reply == ""
    assert "had been sent before" in send().text
    assert Agent.objects.count() == 1
    time_machine.shift(timedelta(days=14))
    sent_forms.sweep()
    assert not SentForm.objects.exists()


def test_each_of_a_teams_forms_acts_once_and_again_from_a_new_page(browser, team):
    agent = make_agent(team)
    page = agent.get_absolute_url()
    rotate = form_on(browser, page, f"{page}/secret")
    [(first, _)] = rotate().redirect_chain
    secret = decrypt(fresh(agent).sealed_secret)
    assert secret in rotate().text
    form_on(browser, page, f"{page}/secret")()
    assert secret not in browser.get(first, follow=True).text

    for expected in (1, 2):
        for send in (
            form_on(browser, page, f"{page}/check"),
            form_on(browser, "/portal/team", act="issue_token", name="CI"),
        ):
            assert send().redirect_chain[0][0] == send().redirect_chain[0][0]
        assert Submission.objects.count() == Token.objects.count() == expected

    page = make_agent(team).get_absolute_url()
    retire = form_on(browser, page, f"{page}/retire")
    assert ["is retired" in retire().text for _ in range(2)] == [True, True]

    guest = make_user()
    page = f"/portal/invitations/{invitations.code_of(invitations.invite(team.captain, guest.email))}"
    accept = form_on(browser_of(guest), page, act="accept")
    assert [accept().status_code for _ in range(2)] == [200, 200]


def test_an_organizers_form_acts_once_when_sent_at_the_same_moment_and_later(team, time_machine):
    round, boss = make_round(), browser_of(make_user(is_staff=True))
    page = f"/organize/rounds/{round.slug}"
    announce = form_on(boss, page, act="announce", text="Lunch")
    grant = form_on(boss, page, act="grant", team=team.slug, amount=2, reason="Outage")
    race(*(lambda send=send: send(twin_of(boss), follow=False) for send in [announce, grant] * 3))
    time_machine.move_to(timezone.now() + timedelta(minutes=1))
    assert "had been sent before" in grant().text
    assert round.announcements.count() == QuotaGrant.objects.count() == 1


def test_a_refused_form_may_be_sent_again(browser, team):
    agent = make_agent(team)
    page = agent.get_absolute_url()
    form_on(browser, page, f"{page}/check")()
    retire = form_on(browser, page, f"{page}/retire")
    assert "still needs this agent" in retire().text
    Submission.objects.update(status=Submission.Status.CANCELLED)
    assert "is retired" in retire().text


def test_a_new_token_is_shown_on_the_live_page_and_on_no_other(browser, team):
    shown = form_on(browser, "/portal", "/portal/token")()
    [(address, _)] = shown.redirect_chain
    token = re.search(r"[0-9a-f]{64}", shown.text)[0]
    agent = make_agent(team)
    for accept in ("text/html", "*/*"):
        page = browser.get(address, headers={"Accept": accept}).text
        assert token in page and agent.get_absolute_url() in page
    assert token not in browser.get(address.replace("/token", "/team")).text
    assert len(SentForm.objects.get().reply) < 1500


def test_a_form_on_a_page_with_a_secret_leads_to_one_without(browser):
    [(address, _)] = form_on(browser, "/portal/team", act="issue_token", name="CI")().redirect_chain
    invited = form_on(browser, address, act="invite", email="ada@example.org")()
    assert invited.redirect_chain == [("/portal/team", 302)]


def test_a_second_click_on_a_failed_sign_in_shows_the_error_and_nothing_is_stored(team):
    send = form_on(browser_of(), "/accounts/login/", login=team.captain.email, password="wrong")
    assert ["not correct" in send().text for _ in range(2)] == [True, True]
    assert not SentForm.objects.exists()


def test_a_second_click_on_sign_in_ends_signed_in_whichever_cookies_it_has(team):
    browser = browser_of()
    send = form_on(browser, "/accounts/login/", login=team.captain.email, password=PASSWORD)
    before, stranger = twin_of(browser), browser_of()
    for sender in (browser, browser, before):
        assert send(sender).request["PATH_INFO"] == "/portal"
    assert send(stranger).request["PATH_INFO"] == "/accounts/login/"


def test_a_repeat_of_a_slow_form_is_told_to_wait(browser, monkeypatch):
    send = form_on(browser, "/portal/agents/new", **AGENT)
    send()
    SentForm.objects.update(reply=None)
    monkeypatch.setattr(act_once, "_WAIT_SECONDS", 0)
    waiting = send()
    assert (waiting.status_code, Agent.objects.count()) == (202, 1)
    assert "?sent=" in waiting.headers["Refresh"]


def test_a_script_gets_its_page_with_no_redirect(team):
    script = Client(enforce_csrf_checks=True)
    script.force_login(team.captain)
    send = form_on(script, "/portal/agents/new", **AGENT)
    assert ["whsec_" in send(follow=repeat).text for repeat in (False, True)] == [True, True]
    assert Agent.objects.count() == 1


def test_a_form_sent_after_the_login_has_ended_leads_back_to_its_page(browser, team, time_machine):
    agent, round = make_agent(team), make_round()
    submit = form_on(browser, "/portal", f"/portal/submit/{round.slug}", agent=agent.pk)
    time_machine.move_to(timezone.now() + timedelta(seconds=settings.SESSION_COOKIE_AGE + 1))
    asked = submit()
    assert "nothing was done" in asked.text
    assert asked.redirect_chain == [("/accounts/login/?next=/portal", 302)]
    assert not Submission.objects.exists()
    assert browser_of(team.captain).get(f"/portal/submit/{round.slug}").url == "/portal"


@pytest.mark.parametrize("path", ["/dashboard", "/docs", "/leaderboard", "/portal/team", "/replays/abc"])
def test_a_trailing_slash_is_dropped(client, path):
    assert client.get(f"{path}/?a=1").url == f"{path}?a=1"
    assert client.get("/nowhere/").status_code == 404

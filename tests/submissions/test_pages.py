import re

import pytest

from accounts.encryption import decrypt
from submissions.agents import registration
from submissions.models import Agent, Submission
from tests.factories import make_round, make_team, make_user
from tests.leaderboard.playing import finish
from tests.submissions.rows import NEVER_CALLED, enter, fresh, make_agent

FORM = {"name": "<b>Scout</b>", "url": NEVER_CALLED, "concurrency": 4}


@pytest.fixture
def browser(client, team):
    client.force_login(team.captain)
    return client


def current_step(browser):
    step = re.search(r'aria-current="step">\s*<h3>(\w+)', browser.get("/portal").text)
    return step and step[1]


def test_a_visitor_is_led_to_sign_in_and_then_to_a_team(client, db):
    assert client.get("/portal").url.startswith("/accounts/login")
    client.force_login(make_user())
    assert client.get("/portal").url == "/portal/team"


@pytest.mark.django_db(transaction=True)
def test_the_portal_leads_a_new_team_to_its_first_score(browser, serve, work):
    round = make_round()
    assert current_step(browser) == "Install"
    assert "geoshield agent rules --team red" in browser.get("/portal").text
    shown = browser.post("/portal/agents/new", {**FORM, "url": serve().url})
    agent = Agent.objects.get()
    assert decrypt(agent.sealed_secret) in shown.text
    assert "no-store" in shown.headers["Cache-Control"]
    assert current_step(browser) == "Run"
    browser.post(f"/portal/agents/{agent.pk}/check", {"tasks": ["triage/1"]})
    work()
    assert current_step(browser) == "Submit"
    form = {"agent": agent.pk, "key": "sent twice"}
    [page] = {browser.post(f"/portal/submit/{round.slug}", form).url for _ in range(2)}
    assert "No worker is running" in browser.get(page).text
    work()
    assert current_step(browser) is None
    for text in (browser.get(page).text, browser.get("/portal").text):
        assert f"{round.submissions.get().score:.4f}" in text
        assert "<b>Scout" not in text


def test_a_refused_form_says_why_and_keeps_what_was_typed(browser):
    page = browser.post("/portal/agents/new", {**FORM, "url": "http://10.0.0.1/"}).text
    assert "10.0.0.1 is not a public address" in page
    assert "&lt;b&gt;Scout" in page


@pytest.mark.parametrize("agent", ["", "x", "9" * 40])
def test_submitting_no_agent_is_a_message(browser, agent):
    page = browser.post(f"/portal/submit/{make_round().slug}", {"agent": agent}, follow=True)
    assert "Choose one of your team" in page.text


@pytest.mark.usefixtures("midday")
def test_a_spent_quota_is_said_in_place_of_the_button(browser, team):
    round = make_round(submissions_per_day=1)
    enter(team, round)
    page = browser.get("/portal").text
    assert "renews at 00:00 UTC" in page
    assert f"/portal/submit/{round.slug}" not in page


def test_an_empty_token_field_keeps_the_token(browser, team):
    agent = make_agent(team, auth_token="t0ken")
    assert "t0ken" not in browser.get(agent.get_absolute_url()).text
    browser.post(agent.get_absolute_url(), {**FORM, "concurrency": 7})
    assert (fresh(agent).concurrency, decrypt(fresh(agent).sealed_token)) == (7, "t0ken")
    browser.post(agent.get_absolute_url(), {**FORM, "remove_token": "on"})
    assert fresh(agent).sealed_token == ""


def test_rotating_cancelling_and_retiring(browser, team):
    submission = enter(team, make_round())
    path = submission.agent.get_absolute_url()
    shown = browser.post(f"{path}/secret").text
    assert decrypt(submission.agent.sealed_secret) not in shown
    assert decrypt(fresh(submission.agent).sealed_secret) in shown
    assert "still needs this agent" in browser.post(f"{path}/retire", follow=True).text
    assert "Refunded" in browser.post(f"{submission.get_absolute_url()}/cancel", follow=True).text
    assert "is retired" in browser.post(f"{path}/retire", follow=True).text


def test_another_teams_things_are_not_found(browser):
    theirs = enter(make_team(), make_round())
    path = theirs.agent.get_absolute_url()
    paths = [path, f"{path}/check", f"{path}/secret", f"{path}/retire", f"{theirs.get_absolute_url()}/cancel"]
    assert {browser.post(path, FORM).status_code for path in paths} == {404}
    assert Submission.objects.get().status == "queued"


def test_a_nomination_whose_agent_has_moved_is_pointed_out(browser, team):
    nomination = enter(team, make_round(kind="final"))
    assert "evaluated when the round closes" in browser.get(nomination.get_absolute_url()).text
    registration.change_agent(nomination.agent, url=f"{NEVER_CALLED}moved")
    assert "Nominate it again" in browser.get("/portal").text


def test_a_page_rounds_a_score_as_the_terminal_does(browser, team):
    run = finish(make_round(), team, 0.53775)
    for path in (run.get_absolute_url(), "/portal"):
        assert ">0.5377<" in browser.get(path).text

"""The portal says what is so, and what an act will bring about."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from accounts.rosters import current_lock
from geoshield.protocol.causes import Cause, EndpointError
from submissions.intake import interventions
from submissions.models import Submission
from submissions.runs import endings, queue
from tests.factories import make_round, signed_in
from tests.submissions.rows import enter, fresh, make_agent

LOCKS = "This locks your team's roster"


@pytest.fixture
def browser(team):
    return signed_in(team.captain)


def test_a_run_that_saw_no_case_leaves_the_roster_open(browser, team):
    round = make_round(closes=timezone.now() + timedelta(days=1))
    make_agent(team)
    assert LOCKS in browser.get("/portal").text
    first, second = enter(team, round), enter(team, round)
    assert LOCKS not in browser.get("/portal").text
    endings.cancel(first)
    assert current_lock(team)
    endings.fail_for_endpoint(second, EndpointError(next(iter(Cause)), "no answer to hello"))
    assert current_lock(team) is None

    again = interventions.rerun(second, None, "Our fault")
    assert current_lock(team)
    Submission.objects.filter(pk=again.pk).update(cases_sent=True)
    endings.cancel(again)
    endings.cancel(enter(team, round))
    assert current_lock(team)


def test_a_check_that_starts_while_its_page_is_drawn_is_no_nomination(browser, team, monkeypatch):
    monkeypatch.setattr(queue, "place", lambda submission: None)
    page = browser.post(f"{make_agent(team).get_absolute_url()}/check", follow=True).text
    assert ("Nominated" in page, 'data-refresh="1"' in page) == (False, True)
    assert "Nominated" in browser.get(enter(team, make_round(kind="final")).get_absolute_url()).text


def test_a_check_with_every_task_unticked_is_refused(browser, team):
    page = browser.post(f"{make_agent(team).get_absolute_url()}/check", {"offers_tasks": ""}, follow=True)
    assert "Tick at least one task" in page.text
    assert not Submission.objects.exists()


def test_moving_a_stored_token_to_a_new_url_is_said(browser, team):
    agent = make_agent(team, auth_token="stored-token")
    for url, is_said in ((agent.url, False), ("https://other.example.org/", True)):
        page = browser.post(
            agent.get_absolute_url(), {"name": "A", "url": url, "concurrency": 1}, follow=True
        )
        assert ("will be sent to the new URL" in page.text) == is_said
        assert "stored-token" not in page.text
    assert fresh(agent).sealed_token


def test_the_quota_on_the_page_renews_at_midnight(team, time_machine):
    time_machine.move_to(datetime(2031, 3, 1, 23, 59, 59, tzinfo=UTC), tick=False)
    browser = signed_in(team.captain)
    enter(team, make_round(submissions_per_day=1))
    assert "renews at 00:00 UTC" in browser.get("/portal").text
    time_machine.shift(1)
    assert "1 submission left today" in browser.get("/portal").text


def test_announcements_lead_the_portal_and_the_rounds_page(browser):
    round = make_round()
    round.announcements.create(text="Lunch is late")
    make_round(visibility="private").announcements.create(text="Not for you")
    portal, board = browser.get("/portal").text, browser.get(f"/rounds/{round.slug}").text
    assert portal.index("Lunch is late") < portal.index('id="rounds"')
    assert board.index("Lunch is late") < board.index("<h2>Standings")
    assert "Not for you" not in portal

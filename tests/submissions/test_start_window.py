from datetime import timedelta

import pytest
from django.core import mail
from django.utils import timezone

from accounts import pending_mail
from geoshield.errors import FieldError
from rounds.definition import read_definition
from submissions.intake import reminders
from submissions.models import Submission
from submissions.runs import queue
from tests.factories import make_round, make_team, make_user, signed_in
from tests.submissions.rows import close, connect, enter, fresh
from tests.submissions.stub import always

pytestmark = pytest.mark.django_db(transaction=True)

OFFLINE = always(status=404)


def let_the_pause_pass():
    Submission.objects.update(retry_at=timezone.now())


def test_a_late_agent_is_waited_for_without_a_slot_and_then_evaluated(team, serve, work):
    final, stub = make_round(kind="final", start_window_minutes=30), serve(hello=OFFLINE)
    late, punctual = enter(team, final, stub.url), enter(make_team("Blue"), final, serve("blue").url)
    close(final)
    work()
    assert (fresh(late).status, fresh(late).lease_expires_at, fresh(punctual).status) == (
        "queued",
        None,
        "finished",
    )
    assert not queue.ready().exists()
    browser = signed_in(team.captain)
    assert "Scout has not answered" in browser.get("/portal").text
    assert "HTTP 404" in browser.get(late.get_absolute_url()).text

    stub.hello = None
    let_the_pause_pass()
    work()
    assert (fresh(late).status, fresh(late).error) == ("finished", "")


@pytest.mark.parametrize(("minutes", "closed_minutes_ago"), [(0, 0), (30, 31)])
def test_outside_a_window_an_offline_agent_fails(team, serve, work, minutes, closed_minutes_ago):
    final = make_round(kind="final", start_window_minutes=minutes)
    nomination = enter(team, final, serve(hello=OFFLINE).url)
    final.closes = timezone.now() - timedelta(minutes=closed_minutes_ago)
    final.save()
    work()
    assert (fresh(nomination).status, fresh(nomination).failure) == ("failed", "http_error")


def test_the_window_forgives_nothing_once_a_case_is_sent(team, serve, work):
    final = make_round(kind="final", start_window_minutes=30, episodes_per_task=30)
    nomination = enter(team, final, serve(act=always(status=400)).url)
    close(final)
    work()
    assert fresh(nomination).status == "failed"


def test_connecting_makes_a_late_nomination_due_at_once(team, work, wakes):
    final = make_round(kind="final", start_window_minutes=30)
    nomination = enter(team, final, "")
    close(final)
    work()
    assert (fresh(nomination).retry_at, queue.ready().exists()) == (final.format.start_window_ends, False)
    connect(nomination.agent, team.captain)
    assert list(queue.ready()) == [nomination]


def test_every_member_is_reminded_once_of_each_close(team, settings):
    settings.GEOSHIELD_SENDS_MAIL = True
    final = make_round(kind="final", start_window_minutes=20, closes=timezone.now() + timedelta(hours=2))
    member = make_user(team=team)
    enter(team, make_round(closes=timezone.now() + timedelta(minutes=5)))

    def mailed_after_nominating(minutes_left=None):
        if minutes_left:
            final.closes = timezone.now() + timedelta(minutes=minutes_left)
            final.save()
        enter(team, final, "")
        mail.outbox.clear()
        for _ in range(2):
            reminders.remind_of_finals()
            pending_mail.send_due()
        return sorted(message.to[0] for message in mail.outbox)

    assert mailed_after_nominating() == []
    assert mailed_after_nominating(50) == sorted([team.captain.email, member.email])
    assert all(
        words in mail.outbox[0].body for words in ("NOT connected", "20 minutes", "/portal/submissions/")
    )
    assert mailed_after_nominating() == []
    assert len(mailed_after_nominating(40)) == 2


def test_a_round_file_without_the_key_has_no_window():
    given = {"slug": "f", "title": "F", "kind": "final", "tasks": ["triage/1"], "episodes_per_task": 1}
    given.update(opens="2027-01-01T00:00Z", closes="2027-02-01T00:00Z")
    assert read_definition(given).start_window_minutes == 0
    assert read_definition({**given, "start_window_minutes": 45}).start_window_minutes == 45
    for wrong in (-1, 1.5, 1441, "soon"):
        with pytest.raises(FieldError, match="start_window_minutes: must be a whole number from 0"):
            read_definition({**given, "start_window_minutes": wrong})

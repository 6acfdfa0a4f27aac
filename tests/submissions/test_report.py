"""What the API, the pages and mail disclose, and when."""

from smtplib import SMTPException, SMTPRecipientsRefused

import pytest
import time_machine
from django.utils import timezone

import geoshield
from submissions.intake import accepting
from submissions.models import Submission
from submissions.runs import mail
from tests.factories import api_client, make_round, make_team, make_user
from tests.harness.processes import wait_for
from tests.submissions.rows import close, enter, fresh, make_agent, publish
from tests.submissions.stub import always, first

pytestmark = pytest.mark.django_db(transaction=True)

MARKUP = "<script>alert(1)</script>"
FAILING_ONCE = {"status": 400, "text": MARKUP}


@pytest.fixture
def played(team, serve, work):
    def play(**fields):
        round = make_round(episodes_per_task=4, **fields)
        submission = enter(team, round, serve(act=first(1, always(**FAILING_ONCE))).url)
        close(round)
        work()
        return fresh(submission)

    return play


def read(api, submission, suffix=""):
    return api.get(f"/api/v1/submissions/{submission.pk}{suffix}").json()


def test_a_running_submission_shows_progress_and_no_score(team, api, serve, start_worker, client):
    stub = serve().hold_after(20)
    submission = enter(team, make_round(episodes_per_task=60), stub.url)
    start_worker()
    wait_for(lambda: fresh(submission).episodes_done)
    body = read(api, submission)
    assert (body["status"], body["score"], body["tasks"]) == ("running", None, None)
    assert body["seconds_left"] is not None
    assert body["latency_ms"]["p50"] <= body["latency_ms"]["p99"]
    client.force_login(team.captain)
    assert "data-refresh" in client.get(submission.get_absolute_url()).text


def test_an_open_round_shows_means_and_causes_but_no_episode(played, api, client, team):
    submission = played()
    body = read(api, submission)
    assert (body["score"], body["tasks"]) == (submission.score, {"triage/1": submission.score})
    [group] = body["failures"]
    assert (group["cause"], group["count"], MARKUP in group["example"]) == ("http_error", 1, True)
    rows = read(api, submission, "/episodes")["results"]
    assert rows == [{"task": "triage/1", "failure": cause} for cause in (None, None, None, "http_error")]
    for user in (team.captain, make_user(is_staff=True)):
        client.force_login(user)
        page = client.get(submission.get_absolute_url()).text
        assert ("&lt;script&gt;alert(1)" in page, MARKUP in page, "Replay triage" in page) == (
            True,
            False,
            False,
        )
        for path in (
            f"{submission.get_absolute_url()}/episodes",
            submission.episodes.first().get_absolute_url(),
        ):
            assert client.get(path).status_code == 403


def test_a_final_shows_nothing_until_it_is_published(played, api, client, team, mailoutbox):
    team.members.update(mail_on_completion=True)
    submission = played(kind="final")
    Submission.objects.update(score=0.4321)
    body = read(api, submission)
    assert [body[field] for field in ("score", "tasks", "failures", "latency_ms")] == [None] * 4
    assert read(api, submission, "/episodes")["results"] == [{"task": "triage/1", "failure": None}] * 4
    mail.send_due()
    client.force_login(team.captain)
    pages = [client.get(path).text for path in ("/portal", submission.get_absolute_url())]
    assert not any("0.4321" in text or "HTTP error" in text for text in [*pages, mailoutbox[0].body])
    publish(submission.round)
    assert (read(api, submission)["score"], len(read(api, submission)["failures"])) == (0.4321, 1)


def test_the_cause_of_a_failed_final_is_shown_early_only_if_no_case_was_sent(team, api, serve, work):
    finals = [make_round(kind="final", episodes_per_task=40) for _ in range(2)]
    late = enter(team, finals[0], serve(act=always(status=418)).url)
    early = enter(team, finals[1], serve("blue").url)
    for final in finals:
        close(final)
    work()
    assert "418" not in read(api, late)["error"]
    assert "Wrong team" in read(api, early)["error"]
    publish(finals[0])
    assert "418" in read(api, late)["error"]


def test_publication_opens_the_replays_to_everyone_but_not_the_endpoint(played, api, client):
    submission = played()
    lost = submission.episodes.exclude(failure="").get()
    assert client.get(lost.get_absolute_url()).url.startswith("/accounts/login")
    client.force_login(make_team().captain)
    assert client.get(submission.get_absolute_url()).status_code == 404
    client.logout()
    publish(submission.round)
    listing = client.get(submission.get_absolute_url(), follow=True).text
    replay = client.get(lost.get_absolute_url()).text
    assert lost.get_absolute_url() in listing
    assert "HTTP error" in replay
    assert not any(private in listing + replay for private in (submission.url, "alert(1)"))
    rows = read(api, submission, "/episodes")["results"]
    assert (rows[0]["index"], rows[0]["failure"]) == (lost.index, "http_error")
    assert [row["score"] for row in rows] == sorted(row["score"] for row in rows)


def test_a_check_is_played_on_public_seeds_and_leads_to_its_worst_replay(team, api, serve, work, client):
    check = accepting.start_check(team.captain, make_agent(team, serve().url), ["triage/2"])
    work()
    rows = read(api, check, "/episodes")["results"]
    assert sorted(row["index"] for row in rows) == [0, 1, 2]
    env = geoshield.make("triage")
    env.reset(task_id=2, seed=rows[0]["index"])
    assert [env.step(action) for action in rows[0]["actions"]][-1].info["score"] == rows[0]["score"]
    client.force_login(team.captain)
    assert (
        rows[0]["replay_url"].removeprefix("http://testserver") in client.get(check.get_absolute_url()).text
    )
    assert client.get(rows[0]["replay_url"]).context["replay"]["score"] == rows[0]["score"]
    stranger = make_team().captain
    client.force_login(stranger)
    assert client.get(rows[0]["replay_url"]).status_code == 404
    assert api_client(stranger).get(f"/api/v1/submissions/{check.pk}/episodes").status_code == 404


def test_mail_goes_once_to_those_who_want_it_and_is_retried(played, team, mailoutbox, monkeypatch):
    def refuse(*message):
        raise SMTPException

    keen = make_user(team=team, mail_on_completion=True)
    submission = played()
    with monkeypatch.context() as outage, pytest.raises(SMTPException):
        outage.setattr(mail, "send_mail", refuse)
        mail.send_due()
    for minutes in (6, 12):
        with time_machine.travel(timezone.now().timestamp() + 60 * minutes):
            mail.send_due()
    assert [message.to for message in mailoutbox] == [[keen.email]]
    assert f"Score: {submission.score:.4f}" in mailoutbox[0].body


def test_a_refused_address_costs_the_others_nothing(played, team, monkeypatch):
    tried = []

    def refuse_the_first(subject, body, to):
        tried.append(to)
        if len(tried) == 1:
            raise SMTPRecipientsRefused({})

    members = [make_user(team=team, mail_on_completion=True).email for _ in range(2)]
    submission = played()
    monkeypatch.setattr(mail, "send_mail", refuse_the_first)
    mail.send_due()
    assert (sorted(tried), fresh(submission).mail_due_at) == (sorted(members), None)

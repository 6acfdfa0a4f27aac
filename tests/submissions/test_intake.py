from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from accounts.rosters import current_lock
from rounds.models import Disqualification, Entrant
from submissions.intake import interventions, quota
from submissions.models import Submission
from submissions.runs import queue
from tests.factories import api_client, make_round, make_team, make_user
from tests.submissions.rows import close, make_agent

HOUR = timedelta(hours=1)


@pytest.fixture
def agent(team):
    return make_agent(team)


@pytest.fixture
def post(api, agent):
    def post(round, key=None, agent_id=agent.pk, client=api):
        headers = {"Idempotency-Key": key} if key else {}
        return client.post(f"/api/v1/rounds/{round.slug}/submissions", {"agent": agent_id}, headers=headers)

    return post


def test_a_submission_is_queued_and_listed_newest_first(api, post, agent):
    round = make_round()
    replies = [post(round), post(round)]
    assert [reply.status_code for reply in replies] == [202, 202]
    second = replies[1].json()
    expected = {
        "round": round.slug,
        "agent": agent.pk,
        "status": "queued",
        "queue_position": 2,
        "score": None,
    }
    assert second.items() >= {**expected, "tasks": None, "error": None, "episodes_total": 2}.items()
    assert second["page_url"] == f"http://testserver/portal/submissions/{second['id']}"
    assert api.get("/api/v1/submissions").json()["results"] == [second, replies[0].json()]
    stranger = api_client(make_team().captain)
    assert stranger.get("/api/v1/submissions").json()["count"] == 0
    assert stranger.get(f"/api/v1/submissions/{second['id']}").status_code == 404
    assert stranger.post(f"/api/v1/submissions/{second['id']}/cancel").status_code == 404


def test_unknown_things_are_named(api, post):
    round = make_round()
    for agent_id in (make_agent(make_team()).pk, 10**30, -1, "x", None):
        reply = post(round, agent_id=agent_id)
        assert (reply.status_code, reply.json()["detail"][:6]) == (400, "agent:")
    assert "no round 'nope'" in api.post("/api/v1/rounds/nope/submissions", {"agent": 1}).json()["detail"]
    assert api.get(f"/api/v1/submissions/{10**30}").status_code == 404


def test_only_the_window_is_open(post):
    now = timezone.now()
    for window in ({"opens": now + HOUR}, {"closes": now - HOUR / 2}):
        assert post(make_round(**window)).status_code == 409


def test_the_daily_quota_renews_at_midnight_utc_and_the_total_does_not(post):
    with time_machine.travel(datetime(2030, 1, 1, 23, 59, tzinfo=UTC), tick=False) as clock:
        round = make_round(submissions_per_day=2, submissions_total=3)
        assert [post(round).status_code for _ in range(3)] == [202, 202, 429]
        assert post(round).headers["Retry-After"] == "60"
        clock.shift(60)
        assert [post(round).status_code for _ in range(2)] == [202, 429]
        assert "3 submissions in this round" in post(round).json()["detail"]


@pytest.mark.usefixtures("midday")
def test_a_grant_is_used_once_and_only_beyond_the_limits(post, team):
    round = make_round(submissions_per_day=1)
    interventions.grant_quota(team, round, 1, None, "our outage")
    assert [post(round).json().get("charge") for _ in range(3)] == ["quota", "grant", None]
    with time_machine.travel(timezone.now() + 24 * HOUR):
        assert quota.allowance(team, round).left == 1


@pytest.mark.usefixtures("midday")
def test_cancelling_a_queued_submission_refunds_it(api, post):
    round = make_round(submissions_per_day=1)
    path = f"/api/v1/submissions/{post(round).json()['id']}/cancel"
    assert [api.post(path).json()["charge"] for _ in range(2)] == ["refunded", "refunded"]
    assert [post(round).status_code for _ in range(2)] == [202, 429]


def test_a_repeated_key_gives_the_same_submission_even_after_the_close(post, team):
    round = make_round(submissions_per_day=1)
    made = post(round, "k").json()["id"]
    assert post(round, "k").json()["id"] == made
    close(round)
    assert post(round, "k").json()["id"] == made
    assert post(make_round(), "k").status_code == 409
    assert post(round, "k" * 256).status_code == 400
    other = make_team()
    assert post(make_round(), "k", make_agent(other).pk, api_client(other.captain)).status_code == 202


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("key", "accepted"), [(None, 1), ("same", 20)])
@pytest.mark.usefixtures("midday")
def test_twenty_requests_race_for_the_last_slot(post, team, key, accepted):
    round = make_round(submissions_per_day=1)

    def race(client):
        try:
            return post(round, key, client=client).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(20) as threads:
        statuses = list(threads.map(race, [api_client(make_user(team=team)) for _ in range(20)]))
    assert sorted(statuses) == [202] * accepted + [429] * (20 - accepted)
    assert Submission.objects.count() == 1


def test_a_disqualified_or_unqualified_team_is_refused(post, team):
    round = make_round()
    Disqualification.objects.create(round=round, team=team, reason="shared an endpoint")
    assert (post(round).status_code, "shared an endpoint" in post(round).json()["detail"]) == (403, True)
    final = make_round(kind="final", qualify_from=make_round(closes=timezone.now()), qualify_top=2)
    assert post(final).status_code == 403
    Entrant.objects.create(round=final, team=team)
    assert post(final).status_code == 202


def test_a_ranked_run_locks_the_roster_of_a_round_with_an_end(api, agent, post, team):
    post(make_round())
    api.post(f"/api/v1/agents/{agent.pk}/check")
    assert current_lock(team) is None
    round = make_round(closes=timezone.now() + HOUR)
    post(round)
    assert current_lock(team).until == round.closes


def test_a_nomination_is_free_replaces_the_last_and_waits_for_the_close(post):
    final = make_round(kind="final", submissions_per_day=1)
    ids = [post(final).json()["id"] for _ in range(3)]
    assert [Submission.objects.get(pk=pk).status for pk in ids] == ["cancelled", "cancelled", "queued"]
    assert not queue.ready().exists()
    close(final)
    assert post(final).status_code == 409
    assert [submission.pk for submission in queue.ready()] == ids[-1:]


def test_checks_are_limited_by_the_hour(api, agent, monkeypatch):
    monkeypatch.setattr(quota, "CHECKS_PER_HOUR", 2)
    path = f"/api/v1/agents/{agent.pk}/check"
    assert api.post(path, {"tasks": ["triage/9"]}).status_code == 400
    assert api.post(path, {"tasks": ["Triage/1", "triage-v1/1"]}).json()["episodes_total"] == 3
    assert [api.post(path).status_code for _ in range(2)] == [202, 429]
    assert 3000 < int(api.post(path).headers["Retry-After"]) <= 3600
    with time_machine.travel(timezone.now() + HOUR):
        assert api.post(path).status_code == 202

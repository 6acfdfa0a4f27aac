import pytest

from geoshield import RequestError
from rounds.models import LogEntry
from submissions.intake import interventions, quota
from submissions.models import Submission, Worker
from submissions.runs import endings, health, leases
from tests.factories import make_round, make_team, make_user
from tests.submissions.rows import close, enter, fresh, make_agent, publish


@pytest.fixture
def organizer(db):
    return make_user(is_staff=True)


def test_an_organizers_cancel_is_refunded_even_after_cases_and_is_logged(team, organizer):
    submission = enter(team, make_round())
    leases.renew(leases.claim_next("worker"), cases_sent=True)
    with pytest.raises(RequestError, match="reason"):
        interventions.cancel_for_organizer(submission, organizer, " ")
    interventions.cancel_for_organizer(submission, organizer, "bad\x00pack")
    assert (fresh(submission).charge, fresh(submission).error) == (
        "refunded",
        "Cancelled by an organizer: bad pack",
    )
    entry = LogEntry.objects.get(action="cancel_submission")
    assert (entry.actor.label, entry.details["round"]) == (organizer.email, submission.round.slug)
    with pytest.raises(RequestError, match="already ended"):
        interventions.cancel_for_organizer(submission, organizer, "again")


@pytest.mark.usefixtures("midday")
def test_a_rerun_is_free_and_takes_the_originals_place_only_once_it_finishes(team, organizer, serve, work):
    round, stub = make_round(), serve()
    original = enter(team, round, stub.url)
    work()
    close(round)
    stub.team = "blue"
    failed = interventions.rerun(original, organizer, "our outage")
    with pytest.raises(RequestError, match="has not ended"):
        interventions.rerun(original, organizer, "twice")
    work()
    assert (fresh(failed).status, fresh(original).superseded) == ("failed", False)
    stub.team = "red"
    for _ in range(2):
        last = interventions.rerun(failed, organizer, "once more")
        work()
    assert list(Submission.objects.filter(status="finished", superseded=False)) == [last]
    assert (last.submitted_at, last.rerun_of) == (original.submitted_at, original)
    assert quota.allowance(team, round).left == 4
    assert LogEntry.objects.filter(action="rerun_submission").count() == 3
    publish(round)
    with pytest.raises(RequestError, match="published"):
        interventions.rerun(original, organizer, "too late")


def test_only_the_last_nomination_can_be_rerun_and_only_after_the_close(team, organizer):
    final = make_round(kind="final")
    replaced, last = enter(team, final), enter(team, final)
    endings.cancel(last)
    with pytest.raises(RequestError, match="has not closed"):
        interventions.rerun(last, organizer, "early")
    close(final)
    with pytest.raises(RequestError, match="replaced"):
        interventions.rerun(replaced, organizer, "wrong one")
    assert interventions.rerun(last, organizer, "withdrawn by mistake").status == "queued"


@pytest.mark.parametrize(("kind", "amount"), [("open", 0), ("open", 10**12), ("final", 1)])
def test_a_senseless_grant_is_refused_and_not_logged(team, organizer, kind, amount):
    with pytest.raises(RequestError):
        interventions.grant_quota(team, make_round(kind=kind), amount, organizer, "why not")
    assert not LogEntry.objects.filter(action="grant_quota").exists()


def test_the_queue_and_the_workers(team):
    round = make_round()
    running, waiting = enter(team, round), enter(make_team(), round)
    Worker.objects.create(name="a", slots=2)
    Worker.objects.create(name="b", slots=2, seen_at=round.opens)
    leases.claim_next("a")
    assert list(health.unfinished()) == [running, waiting]
    assert [(worker.alive, worker.running) for worker in health.workers()] == [(True, 1), (False, 0)]


def test_shared_endpoints_are_found_however_they_are_spelt(team):
    other = make_team("Blue")
    make_agent(team, "https://Agent.Example:443/red")
    make_agent(other, "https://agent.example./blue")
    make_agent(make_team(), "https://agent.example:8443/")
    make_agent(team, "https://mine.example/1")
    make_agent(team, "https://mine.example/2")
    assert health.shared_endpoints() == [health.SharedEndpoint("agent.example", [other, team])]


def test_a_team_cannot_cancel_a_rerun(team, api, client, organizer):
    original = enter(team, make_round())
    endings.cancel(original)
    again = interventions.rerun(original, organizer, "a suspect score")
    assert api.post(f"/api/v1/submissions/{again.pk}/cancel").status_code == 409
    client.force_login(team.captain)
    client.post(f"{again.get_absolute_url()}/cancel")
    assert fresh(again).status == "queued"


def test_a_round_closed_while_a_request_waits_takes_no_nomination(team):
    final = make_round(kind="final")
    nomination = enter(team, final)
    close(fresh(final))
    with pytest.raises(RequestError, match="has closed"):
        enter(team, final)
    assert fresh(nomination).status == "queued"

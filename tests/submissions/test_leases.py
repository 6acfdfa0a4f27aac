from datetime import timedelta

import pytest
import time_machine
from django.db import IntegrityError, transaction
from django.utils import timezone

from submissions.models import PlayedEpisode, Submission, Worker
from submissions.runs import endings, leases, queue
from submissions.runs.sweep import sweep
from tests.factories import make_round, make_team
from tests.submissions.rows import close, enter, fresh


@pytest.fixture
def clock():
    with time_machine.travel(timezone.now()) as clock:
        yield clock


@pytest.fixture
def submission(team, clock, wakes):
    return enter(team, make_round())


def episode(submission, index=0):
    return PlayedEpisode(submission=submission, task="triage/1", index=index, actions="[]", score=0.5)


def test_a_renewed_lease_holds_and_a_lapsed_one_is_fenced_out(submission, clock):
    old = leases.claim_next("old")
    for _ in range(3):
        clock.shift(10)
        leases.renew(old)
        sweep()
    assert leases.claim_next("new") is None
    clock.shift(16)
    sweep()
    with pytest.raises(leases.LeaseLostError):
        leases.renew(old)
    assert leases.claim_next("new").fence == old.fence + 1
    with pytest.raises(leases.LeaseLostError):
        leases.renew(old, [episode(submission)])
    leases.release(old, endings.finish)
    assert (fresh(submission).status, fresh(submission).worker) == ("running", "new")
    assert not submission.episodes.exists()


def test_storing_a_group_twice_stores_it_once(submission):
    lease = leases.claim_next("worker")
    for _ in range(2):
        leases.renew(lease, [episode(submission, 0), episode(submission, 1)], episodes_done=2)
    assert submission.episodes.count() == fresh(submission).episodes_done == 2


def test_it_gives_up_after_five_lapses_without_progress_and_refunds(submission, clock):
    def lapse(*episodes):
        leases.renew(leases.claim_next("worker"), episodes, cases_sent=True)
        clock.shift(16)
        sweep()
        return fresh(submission).status

    assert [lapse(), lapse(), lapse(), lapse(episode(submission))] == ["queued"] * 4
    assert [lapse(), lapse(), lapse(), lapse()] == ["queued", "queued", "queued", "failed"]
    assert fresh(submission).charge == "refunded"


def test_a_cancelled_run_holds_its_team_until_its_worker_stops_or_lapses(submission, team, clock):
    following = enter(team, submission.round)
    leases.claim_next("dead")
    endings.cancel(submission)
    assert leases.claim_next("other") is None
    clock.shift(16)
    sweep()
    assert leases.claim_next("other").submission_id == following.pk
    assert fresh(submission).status == "cancelled"


def test_the_sweeper_wakes_as_many_as_can_start(submission, team, wakes, clock):
    final = make_round(kind="final")
    enter(team, submission.round)
    for _ in range(3):
        enter(make_team(), final)
    sweep()
    assert wakes == []
    Worker.objects.create(name="worker", slots=3)
    sweep()
    close(final)
    sweep()
    clock.shift(21)
    sweep()
    assert wakes == [1, 3]


def test_waiting_has_an_end_which_for_a_nomination_runs_from_the_close(submission, clock):
    final = make_round(kind="final", closes=timezone.now() + timedelta(days=10))
    nomination = enter(make_team(), final)
    clock.shift(timedelta(days=11))
    sweep()
    assert (fresh(submission).status, fresh(submission).charge) == ("failed", "refunded")
    assert fresh(nomination).status == "queued"
    clock.shift(queue.LONGEST_WAIT)
    sweep()
    assert fresh(nomination).status == "failed"


def test_time_spent_running_is_not_time_spent_waiting(submission, team, clock):
    behind = enter(team, submission.round)
    leases.claim_next("worker")
    clock.shift(2 * queue.LONGEST_WAIT)
    sweep()
    assert [fresh(submission).status, fresh(behind).status] == ["queued", "queued"]
    assert leases.claim_next("worker").submission_id == submission.pk


def test_a_run_with_missing_episodes_cannot_finish(submission):
    lease = leases.claim_next("worker")
    leases.renew(lease, [episode(submission)])
    with pytest.raises(RuntimeError, match="1 of its 2"):
        leases.release(lease, endings.finish)


@pytest.mark.parametrize("score", [float("nan"), float("inf"), -0.1, 1.1, None])
def test_the_database_refuses_a_score_that_is_none(submission, score):
    with pytest.raises(IntegrityError), transaction.atomic():
        Submission.objects.update(status="finished", score=score)
    with pytest.raises(IntegrityError), transaction.atomic():
        PlayedEpisode.objects.create(submission=submission, task="triage/1", index=0, score=score)

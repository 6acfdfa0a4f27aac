"""Runs that are claimed, renewed and finished together keep every rule that one alone does."""

import asyncio
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from django.db import OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext

from accounts.rosters import hold_team
from leaderboard import standings
from leaderboard.models import Standing
from rounds.terms import store_terms
from submissions.models import PlayedEpisode, Submission
from submissions.runs import endings, leases
from submissions.runs.leases import Renewal
from submissions.runs.worker import evaluation
from submissions.runs.worker.batches import Batcher
from submissions.runs.worker.run import load_runs
from tests.factories import make_round, make_team
from tests.submissions.rows import enter, fresh

pytestmark = pytest.mark.usefixtures("wakes")


def field(round, size):
    return [enter(make_team(), round) for _ in range(size)]


def played(lease, score=0.5, count=2):
    episodes = [
        PlayedEpisode(submission_id=lease.submission_id, task="triage/1", index=n, actions="[]", score=score)
        for n in range(count)
    ]
    return Renewal(lease, episodes, {"episodes_done": count, "cases_sent": True})


def ids(claimed):
    return sorted(lease.submission_id for lease in claimed)


def test_a_claim_takes_the_head_of_the_queue_and_one_run_a_team(team):
    round = make_round()
    own, others = [enter(team, round) for _ in range(4)], field(round, 3)
    first = leases.claim_many("worker", 3)
    assert ids(first) == [own[0].pk, others[0].pk, others[1].pk]
    leases.renew_many(list(map(played, first)))
    assert leases.finish_many(first) == [True] * 3
    assert ids(leases.claim_many("worker", 1)) == [others[2].pk]
    assert ids(leases.claim_many("worker", 9)) == [own[1].pk]


def test_twelve_runs_take_no_more_queries_than_two(db):
    def queries(size):
        store_terms(round := make_round(f"round-{size}"))
        field(round, size)
        with CaptureQueriesContext(connection) as made:
            claimed = leases.claim_many("worker", size)
            assert len(load_runs(claimed)) == size
            assert (
                leases.renew_many(list(map(played, claimed))) == leases.finish_many(claimed) == [True] * size
            )
        return len(made)

    assert queries(12) == queries(2)


def test_each_run_of_a_batch_gets_its_own_progress(db):
    first, second = field(make_round(), 2)
    one, two = sorted(leases.claim_many("worker", 2), key=lambda lease: lease.submission_id)
    Submission.objects.update(lapses=2, error="late")
    text = "it's 100%s"
    renewals = [played(one), Renewal(two, [], {"latency": {"a": [text]}}), Renewal(one, [], {"error": text})]
    for _ in range(2):
        assert leases.renew_many(renewals) == [True] * 3
    columns = Submission.objects.order_by("pk").values_list("episodes_done", "lapses", "error", "latency")
    assert list(columns) == [(2, 0, text, None), (0, 2, "late", {"a": [text]})]
    assert (first.episodes.count(), second.episodes.count()) == (2, 0)


def test_a_stale_or_cancelled_run_is_left_out_of_its_batch(db):
    moved, cancelled, sound = field(make_round(), 3)
    claimed = sorted(leases.claim_many("old", 3), key=lambda lease: lease.submission_id)
    leases.release(claimed[0], leases.hand_back)
    leases.claim_next("new")
    endings.cancel(cancelled)
    assert (
        leases.renew_many(list(map(played, claimed))) == leases.finish_many(claimed) == [False, False, True]
    )
    assert [fresh(each).status for each in (moved, cancelled, sound)] == ["running", "cancelled", "finished"]
    assert set(PlayedEpisode.objects.values_list("submission", flat=True)) == {sound.pk}


def test_a_run_that_cannot_finish_fails_no_other(transactional_db):
    short, whole = field(make_round(), 2)
    claimed = sorted(leases.claim_many("worker", 2), key=lambda lease: lease.submission_id)
    leases.renew_many([played(claimed[0], count=1), played(claimed[1])])

    async def finish_together():
        releases = (evaluation._release(lease, endings.finish) for lease in claimed)
        return await asyncio.gather(*releases, return_exceptions=True)

    error, nothing = asyncio.run(finish_together())
    assert "1 of its 2" in str(error) and nothing is None
    assert (fresh(short).status, fresh(whole).status) == ("running", "finished")


@contextmanager
def held_elsewhere(lock):
    held, done = threading.Event(), threading.Event()

    def hold():
        with transaction.atomic():
            lock()
            held.set()
            done.wait(60)
        connection.close()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(hold)
        assert held.wait(60)
        try:
            yield
        finally:
            done.set()


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no row locks")
def test_a_locked_row_holds_up_no_other_run(transactional_db):
    locked, free = field(make_round(), 2)
    with held_elsewhere(lambda: hold_team(locked.team_id)):
        second = leases.claim_next("worker")
    claimed = [leases.claim_next("worker"), second]
    assert [lease.submission_id for lease in claimed] == [locked.pk, free.pk]
    with held_elsewhere(lambda: Submission.objects.select_for_update().get(pk=locked.pk)):
        assert leases.renew_many(list(map(played, claimed))) == [False, True]
    with held_elsewhere(lambda: hold_team(locked.team_id)):
        assert leases.finish_many(claimed) == [False, True]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no row locks")
def test_a_wake_up_outlasts_a_short_lock_on_the_team_and_not_a_long_one(transactional_db, monkeypatch):
    [waiting] = field(make_round(), 1)
    with ExitStack() as lock:
        lock.enter_context(held_elsewhere(lambda: hold_team(waiting.team_id)))
        assert leases.claim_next("worker") is None
        monkeypatch.setattr(leases.time, "sleep", lambda seconds: seconds and lock.close())
        assert leases.claim_next("worker").submission_id == waiting.pk


def test_boards_after_any_batches_are_those_made_from_scratch(db):
    luck, rounds = random.Random(1), [make_round(slug, submissions_per_day=99) for slug in ("one", "two")]
    teams = [make_team() for _ in range(9)]
    for _ in range(8):
        for team in luck.sample(teams, luck.randint(1, 6)):
            enter(team, luck.choice(rounds))
        claimed = leases.claim_many("worker", 9)
        leases.renew_many([played(lease, luck.randint(0, 5) / 5) for lease in claimed])
        assert all(leases.finish_many(claimed))
        for round in rounds:
            shown = Standing.objects.filter(board__round=round).order_by("rank")
            expected = [(row.rank, row.submission_id) for row in standings.from_scratch(round)]
            assert list(shown.values_list("rank", "submission")) == expected


def test_what_arrives_during_a_batch_makes_the_next_and_an_outage_reaches_all():
    began, go_on, batches = threading.Event(), threading.Event(), []

    def double(numbers):
        batches.append(numbers)
        began.set()
        go_on.wait(60)
        if 0 in numbers:
            raise OperationalError
        return [2 * number for number in numbers]

    batcher = Batcher(double)
    first = batcher.submit(0)
    assert began.wait(60)
    later = [batcher.submit(number) for number in (1, 2, 3)]
    later.pop(1).cancel()
    go_on.set()
    assert isinstance(first.exception(60), OperationalError)
    assert [each.result(60) for each in later] == [2, 6]
    assert batches == [[0], [1, 3]]
    with pytest.raises(OperationalError):
        asyncio.run(batcher.attempt(0))

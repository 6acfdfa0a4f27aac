"""A correction and a run that starts at the same moment: one of the two must give way."""

import asyncio
import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from geoshield import RequestError
from rounds.definition import Definition
from rounds.editing import save_round, values_of
from submissions.runs import leases
from tests.accounts.racing import race, until_another_waits
from tests.factories import make_round, make_team
from tests.harness.processes import wait_for
from tests.submissions.rows import close, enter, fresh, undisturbed_score


def correct(round, **changes):
    return save_round(replace(Definition(**values_of(fresh(round))), **changes), None).round


def test_a_run_that_is_saying_hello_plays_only_the_corrected_round(start_worker, team, serve):
    corrected = threading.Event()

    async def hello(message, request):
        while not corrected.is_set():
            await asyncio.sleep(0.01)

    round, stub = make_round(), serve(hello=hello)
    run = enter(team, round, stub.url)
    worker = start_worker()
    wait_for(lambda: stub.hellos, "the worker's hello")
    round = correct(round, tasks=["triage/2"], episodes_per_task=3)
    corrected.set()
    worker.result(60), start_worker().result(60)
    assert {act["task_id"] for act in stub.acts} == {2} and run.episodes.count() == 3
    assert fresh(run).score == undisturbed_score(round.plan())


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("first", ["case", "correction"])
def test_whichever_comes_second_is_refused(first):
    round = make_round()
    run, lease = enter(make_team(), round), leases.claim_next("worker")
    holding, ended, lost = threading.Event(), threading.Event(), []

    def send_case():
        try:
            leases.renew(lease, cases_sent=True)
        except leases.LeaseLostError:
            lost.append(lease)

    steps = {"case": send_case, "correction": lambda: correct(round, tasks=["triage/2"])}

    def lead():
        with transaction.atomic():
            steps[first]()
            holding.set()
            until_another_waits(ended)

    def follow():
        holding.wait(60)
        try:
            steps["correction" if first == "case" else "case"]()
        finally:
            ended.set()

    refusals = race(lead, follow)
    outcome = (len(refusals), len(lost), fresh(run).cases_sent, fresh(round).tasks)
    assert outcome == ((1, 0, True, ["triage/1"]) if first == "case" else (0, 1, False, ["triage/2"]))


def test_a_final_reopens_until_its_first_case_goes_out(team):
    final, later = make_round(kind="final"), timezone.now() + timedelta(days=1)
    nomination = enter(team, final)
    close(final)
    lease = leases.claim_next("worker")
    correct(final, closes=later)
    with pytest.raises(leases.LeaseLostError):
        leases.renew(lease, cases_sent=True)
    leases.release(lease, leases.hand_back)
    assert fresh(nomination).waits_for_close and leases.claim_next("worker") is None
    close(final)
    leases.renew(leases.claim_next("worker"), cases_sent=True)
    with pytest.raises(RequestError, match="its cases have been sent"):
        correct(final, closes=later)

"""Accepting submissions and closing their round agree on one order."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from rounds.editing import close_now
from submissions.intake import quota
from submissions.models import Submission
from tests.factories import make_round, make_team
from tests.harness.site import Site
from tests.submissions.rows import NEVER_CALLED, enter, fresh

ROUNDS = 6
CLOSE_EACH_WHILE_BUSY = f"""
    import json, time
    from rounds.editing import close_now
    from submissions.models import Submission
    for number in range({ROUNDS}):
        while Submission.objects.filter(round__slug=f"r{{number}}").count() < 5:
            time.sleep(0.01)
        close_now(f"r{{number}}", None)
"""


def test_a_submission_is_stamped_when_it_was_found_in_time(db, time_machine, monkeypatch):
    time_machine.move_to(timezone.now(), tick=False)
    round, charge = make_round(closes=timezone.now() + timedelta(milliseconds=1)), quota.next_charge
    monkeypatch.setattr(quota, "next_charge", lambda *args: time_machine.shift(1) or charge(*args))
    assert enter(make_team(), round).submitted_at < round.closes


def test_a_stamp_from_a_clock_that_runs_ahead_does_not_prevent_closing(db):
    round = make_round()
    submission = enter(make_team(), round)
    Submission.objects.update(submitted_at=timezone.now() + timedelta(milliseconds=900))
    close_now(round.slug, None)
    assert fresh(submission).submitted_at < fresh(round).closes


@pytest.mark.slow
def test_close_now_works_while_submissions_arrive(on_servers):
    stop = threading.Event()

    def keep_submitting(api):
        agent = api.post("/agents", json={"name": uuid.uuid4().hex, "url": NEVER_CALLED}).json()["id"]
        accepted = number = 0
        while number < ROUNDS and not stop.is_set():
            status = api.post(f"/rounds/r{number}/submissions", json={"agent": agent}).status_code
            assert status in (202, 409)
            accepted, number = accepted + (status == 202), number + (status == 409)
        return accepted

    with Site(on_servers) as site, ThreadPoolExecutor(3) as pool:
        site.python(f"""
            from django.utils import timezone
            from rounds.models import Round
            for number in range({ROUNDS}):
                Round.objects.create(
                    slug=f"r{{number}}", title="R", opens=timezone.now(), tasks=["triage/1"],
                    episodes_per_task=2, submissions_per_day=1000,
                )
        """)
        site.start_web()
        teams = [site.add_team(f"t{number}") for number in range(3)]
        accepted = pool.map(keep_submitting, teams)
        try:
            site.python(CLOSE_EACH_WHILE_BUSY)
        finally:
            stop.set()
        total = sum(accepted)
        in_time = site.python("""
            import json
            from submissions.models import Submission
            print(json.dumps([each.submitted_at < each.round.closes for each in Submission.objects.all()]))
        """)
    assert json.loads(in_time) == [True] * total

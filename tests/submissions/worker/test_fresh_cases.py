"""No case of a fresh task goes out twice, with real workers and agents."""

import io
import json

import pytest

from geoshield.bundle.verification import verify
from leaderboard import baselines, bundling
from leaderboard.publishing import publish
from submissions.intake import interventions
from submissions.runs import endings
from submissions.runs.worker import evaluation
from tests.factories import make_round, make_team
from tests.harness.processes import wait_for
from tests.submissions.rows import close, enter, fresh

pytestmark = pytest.mark.django_db(transaction=True)


def cases_seen(stub, task_id):
    firsts = (act for act in stub.acts if (act["task_id"], act["step"]) == (task_id, 0))
    return [json.dumps({**act["observation"], "case_id": 0}) for act in firsts]


def test_after_a_cancellation_an_interruption_or_a_rerun_and_in_another_team(team, serve, start_worker, work):
    # Watch's first observation has its map, whereas many cases of crisis begin alike.
    round = make_round(tasks=["triage/1", "watch/2"], episodes_per_task=2, holdout=0.5)
    cancelled, interrupted, rival = serve().hold_after(0), serve().hold_after(0), serve("blue")

    run, worker = enter(team, round, cancelled.url, concurrency=4), start_worker()
    wait_for(lambda: cancelled.in_flight == 4)
    endings.cancel(run, refund=True)
    worker.result(120)

    run, worker = enter(team, round, interrupted.url, concurrency=4), start_worker()
    wait_for(lambda: interrupted.in_flight == 4)
    evaluation.stopping.set()
    worker.result(120)
    evaluation.stopping.clear()
    interrupted.release()
    work()
    interventions.rerun(fresh(run), None, "a test")
    enter(make_team("Blue"), round, rival.url)
    work()

    stubs = (cancelled, interrupted, rival)
    own, shared = ([case for stub in stubs for case in cases_seen(stub, task)] for task in (2, 1))
    assert (len(own), len(set(own)), len(shared), len(set(shared))) == (10, 10, 10, 2)
    ids = [act["episode_id"] for act in interrupted.acts if (act["task_id"], act["step"]) == (2, 0)]
    assert len(set(ids)) == 6
    visible = run.episodes.filter(index=0).values_list("score", flat=True)
    assert fresh(run).score == pytest.approx(sum(visible) / 2)

    close(round)
    baselines.play_all(round)
    report = verify(io.BytesIO(b"".join(bundling.read(publish(round, None)))))
    assert (report.differences, report.counts["restarted"]) == ([], 2)
    assert {row["team"]: row["submissions"] for row in report.rows} == {"Red": 2, "Blue": 1}

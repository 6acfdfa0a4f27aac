import json
import logging
from collections import Counter

import pytest
from aiohttp import web
from standardwebhooks import Webhook

from accounts.models import Team
from geoshield import runner
from geoshield.registry import get_task
from submissions.agents import registration
from submissions.intake import accepting
from submissions.models import Submission
from submissions.runs import endings
from submissions.runs.worker import evaluation
from submissions.signals import submissions_finished
from tests.factories import make_round, make_team
from tests.harness.processes import wait_for
from tests.submissions.rows import close, enter, fresh, undisturbed_score
from tests.submissions.stub import always, first, hang

pytestmark = pytest.mark.django_db(transaction=True)


def assert_replayable(submission):
    plan = submission.round.plan()
    assert sorted(submission.episodes.values_list("task", "index")) == sorted(plan.slots())
    for row in submission.episodes.all():
        engine, task = get_task(row.task)
        episode = runner.replay(engine, plan.case(row.task, row.index), row.action_list)
        assert (episode.score, row.score) == ((None, task.lowest_score) if row.failure else (row.score,) * 2)


def test_a_submission_gets_the_score_of_playing_its_cases_locally(team, serve, work, caplog):
    round = make_round(
        tasks=["triage/1", "triage/4", "crisis/1"], episodes_per_task=3, weights={"crisis/1": 2}
    )
    stub = serve()
    agent, secret = registration.register_agent(team, "Scout", stub.url, auth_token="t0ken")
    submission = accepting.submit(team.captain, round, agent)
    announced = []

    def receive(submissions, **_):
        announced.extend(fresh(each).score for each in submissions)

    submissions_finished.connect(receive)
    with caplog.at_level(logging.DEBUG, "submissions"):
        work()
    submission = fresh(submission)
    assert announced == [submission.score] == [undisturbed_score(round.plan(), round.weights)]
    assert (submission.status, submission.episodes_done, submission.charge) == ("finished", 9, "quota")
    assert_replayable(submission)
    longest = max(stub.acts, key=lambda act: act["step"])
    assert longest["step"] == len(longest["previous_actions"]) > 1
    assert longest["previous_actions"] in [row.action_list[:-1] for row in submission.episodes.all()]
    for headers, body in stub.raw:
        Webhook(secret).verify(body, dict(headers))
        assert headers["Authorization"] == "Bearer t0ken"
    assert f"submission {submission.pk} finished" in caplog.text
    assert not any(hidden in caplog.text for hidden in (secret, "t0ken", round.key))


def test_ids_and_order_differ_for_each_submission_and_reveal_no_case(team, serve, work):
    round = make_round(tasks=["triage/1"], episodes_per_task=14)
    stubs = [serve(), serve()]
    for stub in stubs:
        enter(team, round, stub.url, concurrency=1)
    work()
    one, two = ([act for act in stub.acts if act["step"] == 0] for stub in stubs)
    ids = [name for act in one + two for name in (act["episode_id"], act["observation"]["case_id"])]
    assert len(set(ids)) == 56
    seen = [[json.dumps({**act["observation"], "case_id": 0}) for act in acts] for acts in (one, two)]
    assert seen[0] != seen[1]
    assert sorted(seen[0]) == sorted(seen[1])
    sent = b"".join(body for _, body in stubs[0].raw).decode()
    cases = [round.plan().case(*slot) for slot in round.plan().slots()]
    assert not any(case.id in sent or str(case.seed) in sent for case in cases)


def test_concurrency_is_used_in_full_and_holds_across_a_teams_submissions(team, serve, start_worker):
    round = make_round(episodes_per_task=12)
    stub, other = serve().hold_after(0), make_team("Blue")
    mine = [enter(team, round, stub.url, concurrency=5) for _ in range(3)]
    theirs = enter(other, round, serve("blue").url)
    workers = [start_worker() for _ in range(4)]
    wait_for(lambda: stub.in_flight >= 5 and fresh(theirs).status == "finished")
    assert [fresh(submission).status for submission in mine] == ["running", "queued", "queued"]
    stub.release()
    for worker in workers:
        worker.result(120)
    assert (stub.peak, {fresh(submission).status for submission in mine}) == (5, {"finished"})


def test_teams_take_turns_on_a_busy_worker(team, serve, work):
    round, other, stub = make_round(), make_team("Blue"), serve()
    made = [
        enter(team, round, stub.url),
        enter(team, round, stub.url),
        enter(other, round, serve("blue").url),
    ]
    work()
    assert list(Submission.objects.order_by("started_at")) == [made[0], made[2], made[1]]


def test_whatever_is_replied_is_stored_or_refused_and_the_run_goes_on(team, serve, work):
    stored = [r'{"action": "ignore", "reasoning": "a\u0000b", "\u0000": -0.0}', "null", '"five"', "[]"]
    stored += ['{"threat_level": %s}' % ("9" * 400), '{"b": 1e308, "a": 1.0}', "[" * 31 + "]" * 31]
    refused = ['{"a": NaN}', r'{"a": "\udc00"}', "[" * 999, "\x00", json.dumps("x" * 70_000)]
    replies = iter(stored + refused)

    async def act(message, request):
        return web.Response(text=text) if message["step"] == 0 and (text := next(replies, None)) else None

    round = make_round(tasks=["triage/2", "crisis/1"], episodes_per_task=7)
    submission = enter(team, round, serve(act=act).url)
    work()
    submission = fresh(submission)
    assert (submission.status, submission.episodes_failed) == ("finished", len(refused))
    failures = Counter(submission.episodes.values_list("failure", flat=True))
    assert failures == {"": 9, "unreadable": 4, "oversized": 1}
    assert_replayable(submission)


def test_a_timeout_costs_the_episode_and_keeps_the_actions_before_it(team, serve, work):
    async def act(message, request):
        return await hang(message, request) if message["step"] == 2 else None

    round = make_round(tasks=["crisis/3"], episodes_per_task=2, reply_seconds=1.5)
    submission = enter(team, round, serve(act=act).url)
    work()
    assert [(row.failure, len(row.action_list)) for row in submission.episodes.all()] == [("timeout", 2)] * 2
    assert_replayable(fresh(submission))


def test_a_long_run_of_losses_ends_it_early_at_the_teams_cost(team, serve, work):
    stub = serve(act=always(status=400))
    submission = enter(team, make_round(episodes_per_task=200), stub.url)
    work()
    submission = fresh(submission)
    assert (submission.status, submission.charge, submission.score) == ("failed", "quota", None)
    assert "episodes in a row" in submission.error
    assert "HTTP 400" in submission.error
    assert 20 <= len(stub.acts) <= 24


def test_scattered_losses_do_not_end_it(team, serve, work):
    async def act(message, request):
        return web.Response(status=400) if message["episode_id"] < "8" else None

    submission = enter(team, make_round(episodes_per_task=120), serve(act=act).url)
    work()
    assert fresh(submission).status == "finished"
    assert fresh(submission).episodes_failed > 20


@pytest.mark.parametrize("cause", ["wrong_team", "forbidden_address"])
def test_a_failure_before_any_case_is_refunded(team, serve, work, settings, cause):
    stub = serve("blue")
    submission = enter(team, make_round(), stub.url)
    if cause == "forbidden_address":
        settings.GEOSHIELD_AGENT_NETWORKS = []
    work()
    submission = fresh(submission)
    assert (submission.status, submission.failure, submission.charge) == ("failed", cause, "refunded")
    assert not stub.acts


def test_a_fault_of_ours_is_refunded_and_never_a_score(team, serve, work, monkeypatch):
    engine = get_task("triage/1")[0]
    start, sound = engine.start, iter(range(3))

    def break_later(case):
        if next(sound, None) is None:
            raise ValueError("the answer is ignore")
        return start(case)

    monkeypatch.setattr(engine, "start", break_later)
    submission = enter(team, make_round(episodes_per_task=9), serve().url, concurrency=1)
    work()
    submission = fresh(submission)
    assert (submission.status, submission.charge, submission.score) == ("failed", "refunded", None)
    assert (submission.episodes_failed, submission.lease_expires_at) == (0, None)
    assert "fault of the platform" in submission.error
    assert "ignore" not in submission.error


def test_a_lost_key_is_our_fault_and_is_named(team, work, settings):
    submission = enter(team, make_round())
    settings.SECRET_KEY = "another"
    work()
    assert fresh(submission).charge == "refunded"
    assert "SECRET_KEY" in fresh(submission).error


@pytest.mark.parametrize(("stage", "charge"), [("hello", "refunded"), ("act", "quota")])
def test_cancelling_stops_the_calls_and_is_free_only_before_a_case(team, serve, start_worker, stage, charge):
    stub, round = serve(**{stage: hang}), make_round(reply_seconds=300)
    submission, following = enter(team, round, stub.url), enter(team, round, serve().url)
    worker = start_worker()
    wait_for(lambda: stub.acts if stage == "act" else stub.hellos)
    endings.cancel(submission)
    worker.result(50)
    wait_for(lambda: stub.in_flight == 0)
    assert (fresh(submission).status, fresh(submission).charge) == ("cancelled", charge)
    assert fresh(following).status == "finished"


def test_stopping_hands_the_work_back_and_only_the_rest_is_played(team, serve, start_worker, work):
    round, stub = make_round(episodes_per_task=30), serve(act=first(1, always(status=400))).hold_after(20)
    submission = enter(team, round, stub.url, concurrency=2)
    worker = start_worker()
    wait_for(lambda: len(stub.acts) == 22 and fresh(submission).episodes_done)
    evaluation.stopping.set()
    worker.result(50)
    handed_back = fresh(submission)
    assert (handed_back.status, handed_back.lapses, handed_back.lease_expires_at) == ("queued", 0, None)
    evaluation.stopping.clear()
    stub.release()
    work()
    assert len({act["episode_id"] for act in stub.acts[22:]}) == 30 - handed_back.episodes_done
    assert len({act["episode_id"] for act in stub.acts}) == 30
    assert (fresh(submission).episodes_done, fresh(submission).episodes_failed) == (30, 1)
    assert_replayable(fresh(submission))


def test_a_final_sends_nothing_before_its_close(team, serve, work):
    final, replaced, nominated = make_round(kind="final"), serve(), serve()
    enter(team, final, replaced.url)
    submission = enter(team, final, nominated.url)
    work()
    assert not nominated.raw
    close(final)
    work()
    assert (fresh(submission).status, replaced.raw) == ("finished", [])


@pytest.mark.parametrize("made_by_operator", [False, True])
def test_a_local_site_calls_loopback_only_for_the_operators_teams(
    team, serve, work, settings, made_by_operator
):
    stub = serve()
    Team.objects.update(made_by_operator=made_by_operator)
    submission = enter(team, make_round(), stub.url)
    settings.GEOSHIELD_AGENT_NETWORKS, settings.GEOSHIELD_LOCAL_AGENTS = [], True
    work()
    assert fresh(submission).failure == ("" if made_by_operator else "forbidden_address")
    assert bool(stub.acts) == made_by_operator

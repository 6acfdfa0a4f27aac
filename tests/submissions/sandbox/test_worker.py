"""Uploads from the queue to their score."""

import io
import os
import shutil
import signal
import sys
import uuid
from datetime import timedelta
from pathlib import Path

import pytest
from django.test import override_settings
from django.utils import timezone

from rounds.definition import Definition
from rounds.editing import save_round, values_of
from submissions.intake import interventions
from submissions.intake.uploading import receive
from submissions.runs import endings, leases, queue
from submissions.runs.worker import presence
from tests.factories import api_client, make_round, make_team, make_user, signed_in
from tests.harness.laptop import Laptop, new_round
from tests.harness.model import FakeModel
from tests.harness.processes import wait_for
from tests.harness.site import Site
from tests.submissions.rows import close, enter, fresh
from tests.submissions.sandbox.running import BARE, bare, processes_with

IDLE = "act = lambda request: {}"
DETERMINISTIC = """
    from geoshield.agents.loading import load_agent

    rules = load_agent("rules")

    def act(request):
        # Not every action is an object, or valid.
        return "wait" if request["step"] == 1 else rules(request)
"""


def upload(team, round, source=IDLE):
    """Submit a `BARE` agent, without its check."""
    code = io.BytesIO(bare(source)["mine.py"].encode())
    received = receive(team.captain, team, code, BARE, "mine.py", round=round, submit=True)
    endings.cancel(received.check)
    return received.submission


def claimed():
    return {lease.submission_id: lease for lease in leases.claim_many("worker", 10)}


def test_a_worker_takes_uploads_in_order_and_only_those_that_it_has_room_for(db, settings, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1})
    settings.GEOSHIELD_SANDBOX_MEMORY_MB, settings.GEOSHIELD_MODEL_URL = 4000, "http://127.0.0.1:9/v1"
    terms = [{"cpus": 3}, {"model": "small", "tokens_per_run": 9}, {}, {"memory_mb": 3000}, {}]
    rounds = [make_round(slug=f"round-{n}", **each) for n, each in enumerate(terms)]
    _, _, first, hungry, last = (upload(make_team(each.slug), each) for each in rounds)
    served = enter(make_team("Served"), rounds[-1])
    assert queue.slots_to_wake(most_for_uploads=2) == 3

    settings.GEOSHIELD_SANDBOX, settings.GEOSHIELD_MODEL_URL = False, ""
    assert list(claimed()) == [served.pk]
    settings.GEOSHIELD_SANDBOX = True
    for next_in_line in (first, hungry, last):
        held = claimed()
        assert (list(held), claimed()) == ([next_in_line.pk], {})
        held[next_in_line.pk].free_place()


def test_a_run_that_spends_its_budget_is_scored_and_keeps_its_log_and_tokens(work, team, settings):
    source = """
        import http.client

        def act(request):
            connection = http.client.HTTPConnection(os.environ["API_BASE_URL"].split("/")[2])
            connection.request("POST", "/v1/chat/completions", json.dumps({"model": "small", "messages": []}))
            print("status", status := connection.getresponse().status)
            return {"action": "ignore"} if status == 200 else sys.exit(1)
    """
    with FakeModel(lambda messages: "") as provider:
        settings.GEOSHIELD_MODEL_URL = provider.url
        round = make_round(tasks=["triage/1"], episodes_per_task=23, model="small", tokens_per_run=200)
        run = upload(team, round, source)
        work()
    run = fresh(run)
    assert (run.status, run.tokens_used, run.log.count("status 200")) == ("finished", 214, 2)
    assert sorted(run.episodes.values_list("failure", flat=True)) == [""] * 2 + ["token_budget"] * 21


def test_a_mistyped_model_is_named_and_a_re_run_has_the_corrected_terms(work, team, settings):
    final = make_round(
        kind="final",
        closes=timezone.now() + timedelta(hours=1),
        tasks=["triage/1"],
        episodes_per_task=2,
        model="smal",
        tokens_per_run=100,
    )
    with FakeModel(lambda messages: "") as provider:
        provider.refuse = lambda request: None if request["model"] == "small" else (404, {})
        settings.GEOSHIELD_MODEL_URL = provider.url
        run = upload(team, final)
        close(final)
        work()
        assert (fresh(run).status, fresh(run).cases_sent) == ("failed", False)
        assert "HTTP 404 for the model smal," in fresh(run).error

        corrected = {**values_of(fresh(final)), "model": "small", "episodes_per_task": 3}
        save_round(Definition(**corrected), None)
        again = interventions.rerun(fresh(run), None, "A typing mistake")
        work()
    assert (fresh(again).status, fresh(again).episodes_done) == ("finished", 3)


@pytest.mark.parametrize(
    ("terms", "sandbox", "cause"),
    [
        ({}, True, None),
        ({}, False, "No worker has the sandbox on"),
        ({"cpus": 3}, True, "No worker can give an upload cpus = 3"),
        ({"model": "small", "tokens_per_run": 100}, True, "No worker has GEOSHIELD_MODEL_URL"),
    ],
)
def test_team_and_organizers_are_told_if_no_worker_can_run_an_upload(
    db, team, settings, terms, sandbox, cause
):
    settings.GEOSHIELD_SANDBOX_CPUS, settings.GEOSHIELD_MODEL_URL = 2, ""
    run = upload(team, round := make_round(**terms))
    with override_settings(GEOSHIELD_SANDBOX=sandbox):
        presence._report(1)
    pages = [
        signed_in(team.captain).get(run.get_absolute_url()),
        api_client(team.captain).get(f"/api/v1/submissions/{run.pk}"),
        signed_in(make_user(is_staff=True)).get(f"/organize/rounds/{round.slug}"),
    ]
    assert [(cause or "No worker") in page.text for page in pages] == [bool(cause)] * 3


def test_a_finalist_that_cannot_load_fails_at_once_and_frees_its_place(work, settings):
    settings.GEOSHIELD_SANDBOX_CPUS = 1
    closes = timezone.now() + timedelta(hours=1)
    final = make_round(kind="final", closes=closes, tasks=["triage/1"], episodes_per_task=2)
    broken, sound = upload(make_team("Broken"), final, "import absent"), upload(make_team("Sound"), final)
    close(final)
    work()
    broken = fresh(broken)
    assert (broken.status, broken.failure, broken.cases_sent) == ("failed", "loading", False)
    assert "No module named 'absent'" in broken.log
    assert fresh(sound).status == "finished"


@pytest.mark.slow
def test_one_agent_scores_the_same_by_every_kind_and_no_sandbox_outlives_the_worker(tmp_path):
    mark = f"100.{uuid.uuid4().int % 10**9}"
    with Site(GEOSHIELD_SANDBOX="on") as site:
        site.start()
        slug = new_round(site, ["triage/1", "triage/4", "crisis/1"], 4, cases="fixed")
        with Laptop(site, tmp_path, site.add_team("Red")) as laptop:
            laptop.write("mine.py", DETERMINISTIC)
            laptop.write("agent.py", (Path(__file__).parents[3] / "examples" / "agent.py").read_text())
            laptop.write("held.sh", f"setsid sleep {mark} & sleep {mark}")

            def submit(*way):
                status, output = laptop.run("submit", *way, "--round", slug)
                assert status == 0, output
                return next(run for run in laptop.api.get("/submissions").json()["results"] if run["round"])

            for spec, file in [("mine:act", "mine.py"), ("exec:python agent.py", "agent.py")]:
                shutil.copy(tmp_path / file, site.folder)
                ways = [
                    [site.start_agent(spec, "red")],
                    ["--agent", spec],
                    ["--agent", spec, "--upload", file],
                ]
                runs = [submit(*way) for way in ways]
                assert [run["kind"] for run in runs] == ["url", "connected", "upload"]
                assert {(run["score"], run["episodes_failed"]) for run in runs} == {(runs[0]["score"], 0)}

            submit("--agent", "exec:sh held.sh", "--upload", "held.sh", "--no-wait")
            wait_for(lambda: len(processes_with(mark)) == 2, "the agent to start")
            os.kill(site.worker.pid, signal.SIGKILL)
            wait_for(lambda: not processes_with(mark), "the sandbox to end", 30)


@pytest.mark.slow
def test_a_site_and_a_worker_whose_sandbox_fails_do_not_start():
    with Site(GEOSHIELD_SANDBOX="on") as site:
        for command in (
            ["geoshield", "up", "--port", 0],
            ["celery", "--app", "geoshield_site.celery", "worker"],
        ):
            done = site.run(*command, PATH=str(Path(sys.executable).parent))
            assert (done.returncode, "apt-get install bubblewrap" in done.stderr) == (1, True), done.stderr

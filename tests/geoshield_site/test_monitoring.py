import json
import logging
import re
import shutil
import subprocess
import sys
from datetime import timedelta

import httpx
import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from geoshield_site.monitoring.logs import JsonFormatter, TextFormatter
from geoshield_site.monitoring.readiness import ESSENTIAL_SWEEP
from geoshield_site.sweeper import Sweep
from submissions.models import Worker
from tests.factories import make_round, make_team, make_user, signed_in
from tests.harness.needs import need
from tests.harness.processes import ROOT, wait_for
from tests.harness.site import Site, ended
from tests.leaderboard.playing import ago, play, start

TOKEN = {"Authorization": "Bearer scrape-me"}


def samples(text):
    found = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {
        (sample.name.removeprefix("geoshield_"), *sample.labels.values()): sample.value for sample in found
    }


def promtool(*arguments, **options):
    need(shutil.which("promtool"), "promtool is not on the PATH")
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, cwd=ROOT, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_ready_and_the_organizers_banner_name_what_is_missing(db, client, settings, time_machine):
    settings.ALLOWED_HOSTS = ["testserver"]
    organizer = signed_in(make_user(is_staff=True))

    def ready():
        reply = client.get("/ready", headers={"Host": "10.0.0.7:7860"})
        return (
            reply.status_code,
            reply.json().get("detail"),
            "Nothing is being evaluated" in organizer.get("/").text,
        )

    assert ready() == (503, "no worker is alive; no sweeper is alive", True)
    assert client.get("/health").status_code == 200
    assert "Nothing is being evaluated" not in signed_in(make_user()).get("/").text
    Sweep(ESSENTIAL_SWEEP).once()
    assert ready() == (503, "no worker is alive", True)
    Worker.objects.create(name="one", slots=1)
    assert ready() == (200, None, False)
    time_machine.move_to(timezone.now() + timedelta(minutes=1))
    Worker.objects.update(seen_at=timezone.now())
    assert ready() == (503, "no sweeper is alive", True)


def test_metrics_need_their_token(db, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.GEOSHIELD_METRICS_TOKEN = "scrape-me"
    for wrong in ("", "Bearer scrape", "Basic scrape-me", "Bearer é"):
        assert client.get("/metrics", headers={"Authorization": wrong}).status_code == 401
    assert client.get("/metrics", headers=TOKEN).status_code == 200


def test_metrics_count_the_queue_and_failures_and_agree_with_the_alert_rules(db, client, settings):
    settings.GEOSHIELD_METRICS_TOKEN, settings.GEOSHIELD_BACKUP_DIR = "scrape-me", "/backups"
    round, closed = make_round(), make_round(kind="final", closes=ago(seconds=100))
    start(make_round(kind="final"), make_team(), queued_at=ago(days=2))
    start(closed, make_team(), queued_at=ago(days=1))
    start(round, make_team(), queued_at=ago(seconds=5))
    start(round, make_team(), status="failed")
    play(round, make_team(), "rules", lost=[("triage/1", 0)], episodes_failed=1)
    text = client.get("/metrics", headers=TOKEN).text
    found = samples(text)
    assert 100 <= found["queue_oldest_wait_seconds",] < 1000 and found["database_size_bytes",] > 0
    expected = {
        ("queue_depth",): 2,
        ("episodes_total",): 2,
        ("episode_failures_total", "timeout"): 1,
        ("episode_failures_total", "tls"): 0,
        ("submission_failures_total", "platform"): 1,
        ("workers_alive",): 0,
        ("agents_connected",): 0,
    }
    assert {key: found[key] for key in expected} == expected
    rules = (ROOT / "monitoring/alerts.yml").read_text()
    assert {name.removesuffix("_count") for name in re.findall(r"geoshield_\w+", rules)} <= set(text.split())
    promtool("check", "metrics", input=text)


def test_each_alert_fires_for_its_fault():
    promtool("check", "rules", "monitoring/alerts.yml")
    promtool("test", "rules", "tests/geoshield_site/alert_tests.yml")


@pytest.mark.parametrize("formatter", [TextFormatter(), JsonFormatter()])
@pytest.mark.parametrize(
    "text",
    [
        "recipients refused: {'planted@example.org': (550, b'no')}",
        "Key (email)=(x@planted.example) already exists",
        "Internal Server Error: /accounts/welcome/7-planted.1a.b",
        "Internal Server Error: /portal/invitations/planted.code",
        "cannot reach redis://:planted@redis:6379/0",
        "sent Authorization: Bearer planted",
        "GET /callback/?code=planted&state=planted",
    ],
)
def test_what_a_librarys_error_quotes_stays_out_of_the_log(formatter, text):
    try:
        raise OSError(text)
    except OSError as error:
        record = logging.LogRecord("any", logging.ERROR, "", 0, "failed: %s", (error,), sys.exc_info())
    line = formatter.format(record)
    assert "planted" not in line and "OSError" in line


@pytest.mark.slow
def test_a_real_site_adds_up_its_processes_and_logs_json(on_servers):
    with Site(on_servers, GEOSHIELD_METRICS_TOKEN="scrape-me", GEOSHIELD_LOG_FORMAT="json") as site:
        worker, web = site.start_worker(), site.start_web(workers=2)

        def get(path, **options):
            return httpx.get(site.url + path, trust_env=False, timeout=60, **options)

        def entries(process):
            return [json.loads(line) for line in process.log.read_text().splitlines() if line.startswith("{")]

        wait_for(lambda: get("/ready").json()["detail"] == "no sweeper is alive", "the worker to report")
        site.start_sweeper()
        wait_for(lambda: get("/ready").is_success, "the site to be ready")

        def both_have_answered():
            get("/tasks")
            return len({entry["process"] for entry in entries(web) if entry.get("route") == "/tasks"}) == 2

        wait_for(both_have_answered, "each web process to get a request")
        asked = sum(entry.get("route") == "/tasks" for entry in entries(web))
        for _ in range(4):
            found = samples(get("/metrics", headers=TOKEN).text)
            assert found["http_request_duration_seconds_count", "GET", "/tasks", "200"] == asked

        api = site.add_team("Owls")
        agent = api.post("/agents", json={"name": "a", "url": site.start_agent("rules", "owls")}).json()
        accepted = api.post(f"/agents/{agent['id']}/check", json={"tasks": ["triage/1"]})
        submission = ended(api, accepted.json()["id"])
        get("/accounts/welcome/planted?email=planted@example.org")
        of_request = [
            entry for entry in entries(web) if entry.get("request_id") == accepted.headers["X-Request-ID"]
        ]
        assert [(entry.get("submission_id"), entry.get("status")) for entry in of_request] == [
            (submission["id"], None),
            (None, 202),
        ]
        assert any(entry.get("submission_id") == submission["id"] for entry in entries(worker))
        logs = web.log.read_text()
        assert len(entries(web)) == len(logs.splitlines())
        assert [
            word for word in ("planted", api.token, agent["signing_secret"], "127.0.0.1") if word in logs
        ] == []
        assert samples(get("/metrics", headers=TOKEN).text)["episodes_total",] == submission["episodes_total"]

"""Generated requests, valid and not, must get no 500 and no reply that the documents do not describe."""

import io
import socket
import subprocess

import pytest
import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from geoshield.agents.archive import read_file
from submissions.agents import storage
from submissions.agents.registration import free_agent_name, register_agent
from tests.factories import api_client, make_round, make_team
from tests.leaderboard.playing import ago, change, play, start

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
EXAMPLES = 12
CODE = b"def act(request):\n    return {}\n"


@pytest.fixture
def looked_up(monkeypatch):
    """Requests reach the site in this process, and no worker runs. Should a generated URL be followed all
    the same, it is noted here and goes nowhere."""
    hosts = []

    def refuse(*arguments, **options):
        hosts.append(arguments)
        raise OSError("this test opens no sockets")

    monkeypatch.setattr("submissions.notify_workers.wake_soon", lambda: None)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    return hosts


def load(path):
    document = schemathesis.openapi.from_wsgi(path, get_wsgi_application())
    document.validate()
    return document


def fuzz(operation, real, prepare=lambda: None, headers=None):
    """Half the requests name things that exist, by the values in `real`. Returns the statuses seen."""
    statuses = set()
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(cases, st.booleans())
    def run(case, anything):
        prepare()
        if not anything:
            for part in (case.path_parameters, case.query, case.body):
                if isinstance(part, dict):
                    part.update({name: real[name] for name in part.keys() & real.keys()})
            if "file" in real:
                case.body, case.query = real["file"], {"spec": "mine:act", "filename": "mine.py"}
        statuses.add(case.call_and_validate(checks=CHECKS, headers=headers).status_code)

    run()
    return statuses


@pytest.mark.parametrize("base", ["", "/envs/crisis"])
def test_the_episode_api(transactional_db, base):
    def prepare():
        api_client().post(f"{base}/sessions/real/reset", {"task_id": 3, "seed": 1})

    for found in load(f"{base}/openapi.json").get_all_operations():
        operation = found.ok()
        real = {"id": "real", "session_id": "real"}
        assert 200 in fuzz(operation, real, prepare, {"Authorization": ""}), operation.label


def test_the_platform_api(transactional_db, looked_up, settings):
    settings.GEOSHIELD_SANDBOX = True
    team, published = make_team(), make_round(opens=ago(days=2))
    finished = play(published, team, "rules", lost=[("triage/1", 0)])
    call_command("publishround", change(published, closes=ago(seconds=1)).slug)
    ended = {"kind": "final", "closes": ago(seconds=1), "episodes_per_task": 1}
    first = make_round(tasks=["watch/4"], **ended)
    duel = make_round(tasks=["watch/3"], campaigns_from=first, defence_started_at=ago(seconds=1), **ended)
    call_command("publishround", duel.slug)
    headers = {"Authorization": f"Bearer {api_client(team.captain).token}"}
    for found in load("/api/v1/openapi.json").get_all_operations():
        operation = found.ok()
        agent, _ = register_agent(team, free_agent_name(team, "fuzzed"), "http://127.0.0.1:9")
        real = {"id": agent.pk, "agent": agent.pk, "url": agent.url, "name": "a", "tasks": ["triage/1"]}
        if operation.method == "get":
            real |= {"slug": published.slug, "page": 1, "round": published.slug}
            submission = finished
        else:
            real["slug"] = make_round().slug
            submission = start(make_round(), team, episodes_total=2)
        if operation.path.endswith("/campaigns"):
            real["slug"] = duel.slug
        if "/submissions/" in operation.path:
            real["id"] = submission.pk
        if operation.label == "POST /api/v1/uploads":
            real["file"] = CODE
        if "/uploads/" in operation.path:
            with read_file(io.BytesIO(CODE + b"# Unused"), "mine.py", "mine:act") as code:
                real["sha256"] = storage.store(team, team.captain, code).archive_id
        statuses = fuzz(operation, real, headers=headers)
        # The best that plain HTTP can get from a WebSocket's route is "upgrade required".
        is_socket = operation.path.endswith("/connect")
        assert (426 in statuses) if is_socket else (min(statuses) < 300), operation.label
    assert looked_up == []


@pytest.mark.parametrize("api_name", ["triage", "crisis", "platform"])
def test_the_commands_on_the_docs_page_work(web, client, settings, api_name):
    settings.SITE_URL = web
    make_round("practice")
    token = api_client(make_team().captain).token
    for command in client.get("/docs", {"api": api_name}).context["commands"].values():
        script = f"GEOSHIELD_TOKEN={token}; {command} --silent --fail-with-body --noproxy '*'"
        done = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert '"error":"' not in done.stdout


def test_the_platform_document_is_made_without_warnings():
    call_command("spectacular", "--fail-on-warn", "--validate")

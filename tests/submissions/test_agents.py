import io
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connection

from accounts.encryption import DecryptionError, decrypt
from submissions.agents import registration
from submissions.models import Agent
from tests.factories import api_client, make_round, make_team, make_user
from tests.submissions.rows import NEVER_CALLED, enter, fresh, make_agent

AGENTS = "/api/v1/agents"
BODY = {"name": "Scout", "url": NEVER_CALLED}


def test_the_secret_is_shown_once_and_nothing_secret_is_stored_in_clear(api):
    reply = api.post(AGENTS, {**BODY, "auth_token": "t0ken-value"})
    created = reply.json()
    assert (reply.status_code, created["concurrency"], created["has_auth_token"]) == (201, 4, True)
    secret = created.pop("signing_secret")
    assert api.get(AGENTS).json()["results"] == [created]
    stored = str(list(Agent.objects.values()))
    assert secret.removeprefix("whsec_") not in stored
    assert "t0ken-value" not in stored
    assert decrypt(Agent.objects.get().sealed_secret) == secret


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"url": NEVER_CALLED}, "name"),
        ({**BODY, "name": "a\x00b"}, "name"),
        ({**BODY, "name": "a\x1bb"}, "control"),
        ({**BODY, "url": "agent.example"}, "http://"),
        ({**BODY, "url": "http://10.0.0.1/"}, "not a public address"),
        ({**BODY, "concurrency": 65}, "64"),
        ({**BODY, "concurrency": 0}, "concurrency"),
        ({**BODY, "auth_token": "a\nb"}, "auth_token"),
        ([], "dictionary"),
    ],
)
def test_a_bad_registration_names_its_cause(api, body, cause):
    reply = api.post(AGENTS, body)
    assert reply.status_code == 400
    assert cause in reply.json()["detail"]
    assert not Agent.objects.exists()


def test_only_the_team_reaches_its_agent(team):
    path = f"{AGENTS}/{make_agent(team).pk}"
    for user, status in [(None, 401), (make_user(), 403), (make_team().captain, 404)]:
        client = api_client(user)
        replies = [client.get(path), client.patch(path, {}), client.delete(path)]
        replies += [client.post(f"{path}/check"), client.post(f"{path}/secret")]
        assert {reply.status_code for reply in replies} == {status}


def test_a_change_touches_only_what_is_given(api, team):
    agent = make_agent(team, concurrency=9, auth_token="old")
    changed = api.patch(f"{AGENTS}/{agent.pk}", {"name": "Ranger"}).json()
    assert (changed["name"], changed["concurrency"], changed["has_auth_token"]) == ("Ranger", 9, True)
    assert not api.patch(f"{AGENTS}/{agent.pk}", {"auth_token": None}).json()["has_auth_token"]


def test_a_submission_keeps_its_url_and_never_gets_another_urls_token(team):
    submission = enter(team, make_round(), auth_token="first")
    registration.change_agent(submission.agent, auth_token="second")
    registration.change_agent(submission.agent, url=f"{NEVER_CALLED}other", concurrency=8, auth_token="third")
    pinned = fresh(submission)
    assert (pinned.url, pinned.concurrency, decrypt(pinned.sealed_token)) == (NEVER_CALLED, 4, "second")


def test_rotating_replaces_the_secret(api, team):
    agent, old = registration.register_agent(team, **BODY)
    new = api.post(f"{AGENTS}/{agent.pk}/secret").json()["signing_secret"]
    assert old != new == decrypt(fresh(agent).sealed_secret)


def test_retiring_waits_for_its_submissions_and_forgets_its_secrets(api, team):
    round = make_round()
    submission = enter(team, round, auth_token="t0ken")
    path = f"{AGENTS}/{submission.agent_id}"
    assert api.delete(path).status_code == 409
    api.post(f"/api/v1/submissions/{submission.pk}/cancel")
    assert api.delete(path).status_code == 204
    assert api.get(AGENTS).json()["count"] == 0
    assert fresh(submission).sealed_token == fresh(submission.agent).sealed_secret == ""
    refused = api.post(f"/api/v1/rounds/{round.slug}/submissions", {"agent": submission.agent_id})
    assert "retired" in refused.json()["detail"]


def test_a_team_has_a_limited_number_of_agents(api, monkeypatch):
    monkeypatch.setattr(registration, "MAX_AGENTS", 1)
    assert [api.post(AGENTS, {**BODY, "name": name}).status_code for name in "ab"] == [201, 409]


def test_secrets_survive_a_change_of_the_sites_key(team, settings):
    submission = enter(team, make_round(), auth_token="t0ken")
    old, settings.SECRET_KEY = settings.SECRET_KEY, "a new key"
    with pytest.raises(DecryptionError):
        decrypt(submission.sealed_token)
    with pytest.raises(CommandError, match="3 secrets need a key"):
        call_command("resealsecrets", stdout=io.StringIO())
    settings.SECRET_KEY_FALLBACKS = [old]
    call_command("resealsecrets", stdout=io.StringIO())
    settings.SECRET_KEY_FALLBACKS = []
    assert decrypt(fresh(submission).sealed_token) == decrypt(fresh(submission.agent).sealed_token) == "t0ken"


def test_two_agents_of_a_team_cannot_share_a_name_until_one_is_retired(api, team, client):
    first, other = (api.post(AGENTS, {**BODY, "name": name}).json()["id"] for name in ("Ärger", "b"))
    assert api.post(AGENTS, {**BODY, "name": " äRGER "}).status_code == 409
    assert api.patch(f"{AGENTS}/{other}", {"name": "Ärger"}).status_code == 409
    client.force_login(team.captain)
    page = client.post("/portal/agents/new", {**BODY, "name": "b", "concurrency": 4})
    assert "already has an agent" in page.context["form"].errors["name"][0]
    assert api.patch(f"{AGENTS}/{first}", {"name": "ärger"}).status_code == 200
    api.delete(f"{AGENTS}/{first}")
    assert api.patch(f"{AGENTS}/{other}", {"name": "ärger"}).status_code == 200


def test_an_upgrade_numbers_the_older_namesakes(team):
    migration = import_module("submissions.migrations.0008_distinct_agent_names")
    for name in ("mine", "Mine (2)", "MINE", "Mine"):
        Agent.objects.create(team=team, name=name)
    migration.number_namesakes(apps, connection.schema_editor())
    assert [agent.name for agent in team.agents.order_by("pk")] == [
        "mine (4)",
        "Mine (2)",
        "MINE (3)",
        "Mine",
    ]

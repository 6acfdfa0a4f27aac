"""Asks every route as an assistant, who must get no further than a stranger except on those named here."""

import re

import pytest
from django.db import transaction
from django.urls import resolve

from rounds.staff import appoint_assistant
from tests import route_walk
from tests.factories import api_client, make_round, make_team, make_user
from tests.leaderboard.playing import finish

FOR_ASSISTANTS = {
    "organize-assisting",
    "organize-assisting-run",
    "organize-preview",
    "organize-questions",
    "organize-question",
}


def client_of(user):
    client = api_client(user)
    client.force_login(user)
    return client


def status(client, method, path):
    if method == "FORM":
        with transaction.atomic():
            reply = client.post(path, {"act": "any"}, format="multipart")
            transaction.set_rollback(True)
        return reply.status_code
    return int(route_walk.ask(client, method, path, {})[:3])


@pytest.mark.django_db
@pytest.mark.exhaustive
def test_an_assistant_gets_no_further_than_a_stranger_but_on_their_own_pages():
    own, owls = make_round("own"), make_team("Owls")
    run, elsewhere = finish(own, owls, 0.5), finish(make_round("other", visibility="private"), owls, 0.5)
    assistant = make_user()
    appoint_assistant(assistant, [own], None)
    clients = [client_of(user) for user in (assistant, make_user())]
    ids = sorted({run.pk, elsewhere.pk, run.agent_id, owls.captain.pk})
    values = {int: ids, str: ["csv"], "slug": ["own", "other"], "team": ["owls"], "app_label": ["rounds"]}
    values.update(env=["triage"], task_id=[1], index=[0], map=[0])
    requests = [each for each in route_walk.requests(values) if not route_walk.is_episode_api(each[1])]
    behind_a_role = {path for _, path in requests if re.match("/(organize|admin)", path)}
    assert len(behind_a_role) > 50

    further = set()
    for method, path in [*requests, *(("FORM", path) for path in behind_a_role)]:
        as_assistant, as_stranger = (status(client, method, path) for client in clients)
        if as_assistant != as_stranger:
            further.add(resolve(path).url_name)
        elif path in behind_a_role:
            assert as_assistant in (302, 403, 404), path
    assert further == FOR_ASSISTANTS
    assert status(clients[0], "GET", f"/organize/assisting/{elsewhere.pk}") == 404

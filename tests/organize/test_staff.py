"""Appointing organizers and assistants, and what an assistant can and cannot do."""

import re

import pytest
from django.test import Client

from accounts.invitations import code_of, invite
from accounts.models import Token, User
from accounts.organizers import add_organizer, dismiss_organizer
from accounts.teams import enrol
from geoshield.errors import RequestError
from rounds.models import Disqualification, LogEntry
from rounds.staff import appoint_assistant, dismiss_assistant, staff_of
from submissions.agents.registration import register_agent
from submissions.intake.accepting import submit
from submissions.models import Submission
from tests.accounts.racing import race
from tests.factories import PASSWORD, api_client, make_round, make_team, make_user, signed_in
from tests.leaderboard.playing import ago, change, finish
from tests.submissions.rows import fresh

pytestmark = pytest.mark.django_db


@pytest.fixture
def chief():
    return make_user(is_staff=True)


def act(actor, person, name, **fields):
    return signed_in(actor).post(f"/organize/people/{person.pk}", {"act": name, **fields}, follow=True).text


def test_organizers_are_appointed_and_dismissed_but_one_always_stays(chief):
    other = make_user()
    assert "only organizer" in act(chief, chief, "dismiss_organizer")
    assert "dismiss you" in act(chief, other, "appoint_organizer", review="") and not fresh(other).is_staff
    act(chief, other, "appoint_organizer")
    assert "already an organizer" in act(chief, other, "appoint_organizer")
    session, api = signed_in(chief), api_client(chief)
    act(other, chief, "dismiss_organizer")
    assert session.get("/organize").status_code == 403 and api.get("/api/v1/team").status_code == 401
    make_user(is_staff=True, is_active=False)
    assert "only organizer" in act(other, other, "dismiss_organizer")
    actions = LogEntry.objects.order_by("pk").values_list("action", "actor__user", "subject_person__user")
    assert list(actions) == [("add_organizer", chief.pk, other.pk), ("dismiss_organizer", other.pk, chief.pk)]


@pytest.mark.django_db(transaction=True)
def test_two_organizers_who_dismiss_each_other_at_once_leave_one(chief):
    other = make_user(is_staff=True)
    race(lambda: dismiss_organizer(chief, other), lambda: dismiss_organizer(other, chief))
    assert User.objects.filter(is_staff=True).count() == 1


@pytest.mark.parametrize("role", ["appoint_organizer", "assist"])
def test_a_role_goes_to_the_owner_of_an_unconfirmed_address(chief, client, role):
    make_round("spring")
    client.post("/accounts/signup/", {"email": "a@example.org", "password1": PASSWORD, "password2": PASSWORD})
    person = User.objects.get(email="a@example.org")
    assert "not confirmed" in act(chief, person, role, rounds="spring", review="")
    assert client.get("/portal/team").status_code == 200
    act(chief, person, role, rounds="spring")
    assert client.get("/organize/assisting").status_code == 302
    link = re.search(r"/accounts/welcome/[\w.-]+", act(chief, person, "password_link"))[0]
    page = Client().post(link, {"password1": PASSWORD, "password2": PASSWORD}, follow=True)
    assert page.status_code == 200 and page.request["PATH_INFO"].startswith("/organize")
    assert "has a way to sign in" in act(chief, person, "password_link")


@pytest.mark.usefixtures("stopped_clock")
def test_an_assistant_sees_their_rounds_submissions_until_dismissed(chief):
    own, other = make_round("own", visibility="private"), make_round("other")
    owls, assistant = make_team("Owls"), make_user()
    seen, unseen = finish(own, owls, 0.625), finish(other, make_team("Larks"), 0.5)
    act(chief, assistant, "assist", rounds="own")
    client = signed_in(assistant)
    listed = client.get("/organize/assisting").text
    assert "Owls" in listed and "0.625" in listed and "Larks" not in listed
    assert "Owls" not in client.get("/organize/assisting?q=lark").text
    assert "Larks" not in client.get("/organize/assisting?round=other").text
    assert "0.6250" in client.get(f"/organize/assisting/{seen.pk}").text
    assert client.get(f"/organize/assisting/{unseen.pk}").status_code == 404
    assert client.get("/rounds/own").status_code == 200
    assert set(staff_of(own)) == {chief, assistant} and set(staff_of(other)) == {chief}

    change(own, freezes=ago(minutes=30))
    Submission.objects.filter(pk=seen.pk).update(finished_at=ago(minutes=1))
    assert "0.625" not in client.get("/organize/assisting").text

    act(chief, assistant, "assist", rounds="other")
    assert client.get("/rounds/own").status_code == 404 and "Larks" in client.get("/organize/assisting").text
    act(chief, assistant, "dismiss_assistant")
    assert client.get("/organize/assisting").status_code == 403


@pytest.mark.usefixtures("stopped_clock")
def test_an_assistant_sees_no_score_of_a_final_before_publication(chief):
    final, assistant = make_round(kind="final", closes=ago(minutes=1)), make_user()
    run = finish(final, make_team("Owls"), 0.625)
    appoint_assistant(assistant, [final], chief)
    for page in ("/organize/assisting", f"/organize/assisting/{run.pk}"):
        text = signed_in(assistant).get(page).text
        assert "Owls" in text and "0.625" not in text


def test_an_assistant_is_in_no_team(chief):
    make_round("spring")
    assistant, owls = make_team("Solo").captain, make_team("Owls")
    api_client(assistant)
    assert "They leave Solo" in act(chief, assistant, "assist", rounds="spring", review="")
    act(chief, assistant, "assist", rounds="spring")
    assert fresh(assistant).team is None and not Token.objects.exists()

    client, refusal = signed_in(assistant), "assistants are in no team"
    assert refusal in client.post("/portal/team", {"act": "create", "name": "Mine"}, follow=True).text
    invitation = f"/portal/invitations/{code_of(invite(owls.captain, assistant.email))}"
    assert refusal in client.post(invitation, {"act": "accept"}, follow=True).text
    assert refusal in act(chief, assistant, "move", team="owls", reason="by mistake")


def test_a_former_assistant_never_competes_where_they_assisted(chief):
    spring, unrelated = make_round("spring"), make_round("unrelated")
    final = make_round("final", kind="final", qualify_from=spring, qualify_top=1)
    assistant, owls = make_user(), make_team("Owls")
    appoint_assistant(assistant, [spring], chief)
    dismiss_assistant(assistant, chief)
    enrol(assistant, owls)
    agent, _ = register_agent(owls, "Agent", "https://owls.example/act", 1, "")
    for round in (spring, final):
        with pytest.raises(RequestError, match="was an assistant"):
            submit(owls.captain, round, agent)
    assert submit(owls.captain, unrelated, agent)


def test_a_competitor_cannot_become_an_assistant_of_the_same_contest(chief):
    spring, owls = make_round("spring"), make_team("Owls")
    make_round("final", kind="final", qualify_from=spring, qualify_top=1)
    finish(spring, owls, 0.5)
    for slug in ("spring", "final"):
        assert "has competed in spring with Owls" in act(chief, owls.captain, "assist", rounds=slug)
    assert fresh(owls.captain).team == owls
    act(chief, owls.captain, "remove", reason="to assist")
    assert "has competed in spring" in act(chief, owls.captain, "assist", rounds="spring")
    Disqualification.objects.create(round=spring, team=owls, reason="a tutor's try")
    assert "now assists in Spring" in act(chief, owls.captain, "assist", rounds="spring")


def test_a_person_has_one_role(chief):
    spring, person = make_round("spring"), make_user()
    assert "is an organizer" in act(chief, chief, "assist", rounds="spring")
    appoint_assistant(person, [spring], chief)
    add_organizer(person.email)
    dismiss_organizer(person, chief)
    assert not fresh(person).organizes_or_assists and set(staff_of(spring)) == {chief}

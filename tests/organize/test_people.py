"""Moving members, removing and banning teams, and a person's own data."""

import io
import json

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db import DatabaseError, transaction
from django.test import Client

from accounts.invitations import invite
from accounts.membership import move_member
from accounts.models import Team, User
from accounts.organizers import add_organizer, add_team_of
from accounts.rosters import lock_roster
from geoshield.bundle.verification import verify
from leaderboard import baselines
from leaderboard.publishing import publish
from leaderboard.rulings import disqualify
from organize.team_removal import remove_team
from rounds.announcements import announce
from rounds.log import record
from rounds.models import LogEntry
from rounds.roster.loading import load_roster
from rounds.roster.reading import read_roster
from rounds.rules import accept_rules, digest
from tests.factories import PASSWORD, api_client, make_round, make_team, make_user, signed_in
from tests.leaderboard.playing import ago, board, change, finish, names, play, start
from tests.organize.reviewing import Review

pytestmark = pytest.mark.django_db


def database_text():
    rows = [list(model._base_manager.values_list()) for model in apps.get_models()]
    return repr([rows, [session.get_decoded() for session in Session.objects.all()]]).lower()


def actions():
    return list(LogEntry.objects.values_list("action", flat=True))


def test_an_organizer_moves_and_removes_members_despite_a_roster_lock(organizer):
    owls, kites = make_team("Owls"), make_team("Kites")
    heir, api, page = make_user(team=owls), api_client(owls.captain), f"/organize/people/{owls.captain.pk}"
    lock_roster(owls, "spring", ago(days=-1))
    review = Review(organizer, page, "move", team="Kites", reason="a timetable clash")
    assert "overrides the roster lock of Owls" in review.sentences and heir.email in review.sentences
    assert owls.members.count() == 2
    review.confirm()
    assert owls.members.get().is_captain and kites.members.count() == 2
    assert api.get("/api/v1/team").status_code == 401
    Review(organizer, f"/organize/people/{heir.pk}", "remove", reason="left the course").confirm()
    assert not owls.members.exists() and actions() == ["move_member", "remove_member"]


def test_only_a_team_without_results_can_be_removed(organizer, act):
    round, owls, kites = make_round(), make_team("Owls"), make_team("Kites")
    start(round, owls, status="failed")
    disqualify(round, owls, None, "spam")
    finish(round, kites, 0.5)
    review = Review(organizer, "/organize/teams/owls", "remove", reason="spam")
    assert "deleted for good" in review.sentences and Team.objects.count() == 2
    review.confirm()
    assert "ban it instead" in act("/organize/teams/kites", "remove", reason="spam")
    assert list(Team.objects.all()) == [kites] and User.objects.get(pk=owls.captain.pk).team is None
    assert actions().count("remove_team") == 1


def test_a_ban_takes_a_team_off_the_boards_and_lifting_it_undoes_only_that(organizer, client):
    spring, autumn, final, owls = (
        make_round("spring"),
        make_round(),
        make_round(kind="final"),
        make_team("Owls"),
    )
    for round in (spring, autumn):
        finish(round, owls, 0.5)
    disqualify(autumn, owls, None, "copied")
    nomination, api, member = start(final, owls), api_client(owls.captain), signed_in(owls.captain)
    review = Review(organizer, "/organize/teams/owls", "ban", reason="abuse")
    assert "Off the live board of Spring: Owls" in review.sentences
    review.confirm()
    nomination.refresh_from_db()
    assert (names(client, spring), nomination.status) == ([], "cancelled")
    refusal = api.post("/api/v1/rounds/spring/submissions", {"agent": nomination.agent_id})
    assert refusal.status_code == 403 and "banned from this site: abuse" in refusal.json()["detail"]
    assert "is banned" in member.get("/portal", follow=True).text
    assert "is locked" in member.post("/portal/team", {"act": "leave"}, follow=True).text
    Review(organizer, "/organize/teams/owls", "lift_ban", reason="appeal").confirm()
    nomination.refresh_from_db()
    assert (names(client, spring), names(client, autumn), nomination.status) == (["Owls"], [], "queued")
    assert {"ban_team", "lift_ban"} <= set(actions())


def test_erasing_leaves_no_address_or_name_and_published_results_still_verify(organizer, client):
    round = make_round("course", rules="Be fair.", closes=ago(minutes=-5))
    roster = b'email,name,id\nzelda@example.org,"Quirk, Zelda",990017004250\nnotzelda@example.org,Other,'
    load_roster(read_roster(roster), round, None, "")
    zelda = User.objects.get(email="zelda@example.org")
    zelda.set_password(PASSWORD)
    zelda.save()
    session = Client()
    session.post("/accounts/login/", {"login": zelda.email, "password": PASSWORD})
    accept_rules(zelda, round, digest(round.rules))
    invite(make_team().captain, zelda.email)
    announce(round, "Well done!", zelda)
    record(None, "add_team", zelda, others=[zelda, User.objects.get(name="Other")])
    organizer.post(f"/admin/accounts/user/{zelda.pk}/change/", {"is_active": "on", "is_staff": "on"})
    play(round, zelda.team, "rules", submitted_by=zelda, url="https://zelda.example/act")
    baselines.play_all(round)
    publish(change(round, closes=ago(seconds=0)), None)
    before = board(client, round)

    call_command("eraseuser", "Zelda@example.org", stdout=io.StringIO())
    text = database_text()
    assert text.count("notzelda@example.org") == 3
    own = ("zelda", "quirk", "990017004250")
    assert [word for word in own if word in text.replace("notzelda", "")] == []
    assert board(client, round) == before and session.get("/portal/team").status_code == 302
    report = verify(io.BytesIO(b"".join(client.get("/api/v1/rounds/course/bundle").streaming_content)))
    assert (report.differences, report.digest) == ([], before["bundle_digest"])
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        LogEntry.objects.update(actor=None)


def test_a_stranger_who_deletes_an_account_changes_and_learns_nothing(organizer, client):
    address = "help@cup.example.org"
    round = make_round("secret", description=f"Write to {address}.")
    announce(round, f"Ask {address.upper()} for the hidden cases.", None)
    invitation = invite(make_team().captain, address)
    log = list(LogEntry.objects.values())
    client.post("/accounts/signup/", {"email": address, "password1": PASSWORD, "password2": PASSWORD})
    seen = client.get("/accounts/data/").text + client.get("/accounts/data/download").text
    seen += client.post("/accounts/data/", {"act": "delete", "proof": PASSWORD, "review": ""}).text
    client.post("/accounts/data/", {"act": "delete", "proof": PASSWORD})

    assert not User.objects.filter(email=address).exists() and "hidden cases" not in seen
    round.refresh_from_db()
    invitation.refresh_from_db()
    assert round.description == f"Write to {address}." and list(LogEntry.objects.values())[:-1] == log
    assert address not in str(LogEntry.objects.last().details)
    assert "may still name a person" in organizer.get("/organize").text
    page = organizer.get("/organize/people")
    assert "The round secret (description)" in page.text and "for the hidden cases" in page.text
    organizer.post("/organize/people", {"act": "checked", "up_to": page.context["last_erasure"]})
    assert "hidden cases" not in organizer.get("/organize/people").text


def test_erasing_may_and_max_shows_the_month_and_the_other_team_and_leaves_them_alone(organizer):
    rules = "Appeals by 3 May. Max 5 submissions."
    round = make_round("course", rules=rules)
    roster = b"email,name,team\nmay@example.org,May,Owls\nmax@example.org,Max,Owls\nbo@example.org,Bo,Mad Max"
    load_roster(read_roster(roster), round, None, "")
    before, output = database_text(), io.StringIO()
    call_command("eraseuser", "max@example.org", dry_run=True, stdout=output)
    assert database_text() == before
    assert f"The round course (rules): {rules}\nThe team mad-max (name): Mad Max\n" in output.getvalue()

    review = Review(organizer, f"/organize/people/{User.objects.get(name='May').pk}", "erase")
    assert rules in review.sentences
    review.confirm()
    call_command("eraseuser", "max@example.org", stdout=output)
    round.refresh_from_db()
    assert round.rules == rules and sorted(team.name for team in Team.objects.all()) == ["Mad Max", "Owls"]
    assert not User.objects.filter(name__in=["May", "Max"]).exists()


def test_no_action_on_a_person_spells_them_in_the_log(organizer):
    team, [(captain, _), (member, _)] = add_team_of("Owls", ["zelda@example.org", "zelda2@example.org"])
    add_organizer(captain.email)
    organizer.get(f"/organize/people/{member.pk}/data")
    organizer.post("/admin/accounts/user/", {"action": "appoint_captain", "_selected_action": [member.pk]})
    load_roster(read_roster(b"email,team\nzelda2@example.org,Kites"), None, captain, "")
    move_member(member, team, captain, "swap")
    remove_team(team, captain, "spam")
    assert len(set(actions())) == 8 and "zelda" not in repr(list(LogEntry.objects.values()))
    assert (
        "zelda2@example.org"
        in organizer.get("/organize/log", {"q": "zelda2@"}).context["rows"][0][0].values()
    )

    for address in (captain.email, member.email):
        call_command("eraseuser", address, stdout=io.StringIO())
    page = organizer.get("/organize/log").text
    assert "zelda" not in page and f"(erased {member.pk})" in page


def test_a_team_named_after_the_person_is_renamed():
    team = make_team("Zelda Quirk", make_user(name="Zelda Quirk"))
    round = make_round()
    finish(round, team, 0.5)
    board(Client(), round)
    call_command("eraseuser", team.captain.email, stdout=io.StringIO())
    assert "zelda" not in database_text() and len(names(Client(), round)) == 1


def test_a_person_downloads_and_deletes_their_own_data():
    team = make_team("Owls")
    heir = make_user(team=team)
    finish(make_round("final", kind="final"), team, 0.5, submitted_by=team.captain)
    client = signed_in(team.captain)
    data = json.loads(client.get("/accounts/data/download").content)
    assert (data["account"]["email"], data["team"]["name"]) == (team.captain.email, "Owls")
    assert [(run["round"], run["score"]) for run in data["submissions"]] == [("final", None)]
    assert "Backups" in client.get("/accounts/data/").text
    assert "not your password" in client.post("/accounts/data/", {"act": "delete", "proof": "wrong"}).text
    assert (
        "is deleted" in client.post("/accounts/data/", {"act": "delete", "proof": PASSWORD}, follow=True).text
    )
    assert team.captain.email not in database_text() and User.objects.get(is_captain=True) == heir


def test_erasing_reaches_log_entries_made_under_a_former_address(client):
    client.post(
        "/accounts/signup/", {"email": "old@example.org", "password1": PASSWORD, "password2": PASSWORD}
    )
    record(None, "a_test", User.objects.get())
    client.post("/accounts/email/", {"email": "new@example.org", "action_add": ""})
    call_command("eraseuser", "new@example.org", stdout=io.StringIO())
    assert "@example.org" not in database_text()


def test_the_last_organizer_cannot_be_erased(organizer):
    with pytest.raises(CommandError, match="only organizer"):
        call_command("eraseuser", "boss@example.org")
    other = make_user(is_staff=True)
    Review(organizer, f"/organize/people/{other.pk}", "erase").confirm()
    assert User.objects.count() == 1

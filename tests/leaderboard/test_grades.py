"""Marks follow the teams as they were at the close, and only this round's people get one."""

import csv
import io
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection

from accounts.membership import move_member
from accounts.models import Team, TeamChange, User
from accounts.organizers import add_team
from accounts.teams import enrol, leave_team
from leaderboard import baselines
from leaderboard.grades import grades
from leaderboard.publishing import publish
from leaderboard.rulings import disqualify, reinstate
from organize.erasure import erase
from rounds.access import admit
from rounds.roster.loading import load_roster
from rounds.roster.reading import read_roster
from submissions.intake.corrections import withdraw_round
from tests.factories import make_round, make_team, make_user, signed_in
from tests.leaderboard.playing import ago, change, finish, play

pytestmark = pytest.mark.django_db

CLASS = "ada@example.org,Owls\nbo@example.org,Owls\ncy@example.org,Kites\ndi@example.org,Wrens"


def load(rows, round):
    load_roster(read_roster(f"email,team\n{rows}".encode()), round, None, "")


def person(name):
    return User.objects.get(email=f"{name}@example.org")


def marks(round):
    return {row.email.split("@")[0]: (row.team, row.score, row.status) for row in grades(round)}


def close(round):
    return change(round, closes=ago(seconds=0))


def published(round):
    baselines.play_all(round)
    publish(close(round), None)
    round.refresh_from_db()
    return round


@pytest.fixture
def course():
    round = make_round("course", closes=ago(days=-1))
    load(CLASS, round)
    return round


def test_no_change_of_team_after_the_close_moves_a_mark(course):
    owls, kites, wrens = (Team.objects.get(name=name) for name in ("Owls", "Kites", "Wrens"))
    finish(course, owls, 0.5)
    move_member(person("bo"), kites, None, "before the close")
    outsider = make_user()
    before = marks(close(course))
    assert (before["ada"], before["bo"]) == (("Owls", 0.5, "ranked"), ("Kites", None, "never submitted"))

    move_member(person("ada"), wrens, None, "after the close")
    move_member(person("ada"), kites, None, "and again")
    load("bo@example.org,Owls\nnew@example.org,Owls", None)
    leave_team(person("di"))
    enrol(person("di"), owls)
    enrol(outsider, owls)
    assert marks(course) == before

    erase(person("ada"), None)
    assert marks(course) == {name: mark for name, mark in before.items() if name != "ada"}


def test_a_withdrawn_round_gives_no_marks(course):
    finish(course, person("ada").team, 0.5)
    withdraw_round(course, None, "The tasks were wrong.")
    course.refresh_from_db()
    assert marks(course)["ada"] == ("Owls", None, "withdrawn")


def test_a_public_round_has_its_own_teams_and_no_other_courses_people(course):
    load("site@example.org,Larks\nidle@example.org,Swifts", None)
    cup, team = make_round(), make_team("Herons", make_user("eve@example.org"))
    finish(cup, team, 0.5)
    assert marks(cup) == {"eve": ("Herons", 0.5, "ranked")}
    finish(cup, person("ada").team, 0.25)
    assert list(marks(cup)) == ["ada", "bo", "eve"]
    finish(cup, person("site").team, 0.25)
    assert list(marks(cup)) == ["ada", "bo", "eve", "idle", "site"]


def test_marks_are_provisional_until_publication_and_a_later_ruling_counts(course):
    organizer = signed_in(make_user(is_staff=True))

    def download():
        output, told = io.StringIO(), io.StringIO()
        call_command("grades", "course", stdout=output, stderr=told)
        reply = organizer.get("/organize/rounds/course/grades.csv")
        assert reply.content.decode("utf-8-sig") == output.getvalue()
        boards = {row["board"] for row in csv.DictReader(io.StringIO(output.getvalue()))}
        return boards, "provisional" in told.getvalue(), "provisional" in reply["Content-Disposition"]

    owls, kites = person("ada").team, person("cy").team
    play(course, owls, "rules")
    play(course, kites, "rules")
    disqualify(course, kites, None, "late")
    assert download() == ({"live"}, True, True)
    before = marks(published(course))
    assert download() == ({"published"}, False, False)
    assert before["ada"] == ("Owls", course.boards.get(kind="published").standings.get().score, "ranked")

    disqualify(course, owls, None, "copied")
    assert marks(course)["ada"] == ("Owls", None, "disqualified")
    for team in (owls, kites):
        reinstate(course, team, None, "appeal")
    assert marks(course) == before and before["cy"] == ("Kites", None, "disqualified")


def test_an_upgrade_finds_the_teams_at_the_close_in_the_log_and_the_submissions(course):
    owls, kites = person("ada").team, person("cy").team
    own = add_team("Herons", "eve@example.org")[0]
    admit(course, own, None)
    finish(course, owls, 0.5, submitted_by=person("ada"))
    finish(course, kites, 0.25, submitted_by=person("cy"))
    before = marks(close(course))
    move_member(person("bo"), kites, None, "logged")
    leave_team(person("ada"))
    enrol(person("ada"), own)

    TeamChange.objects.all().delete()
    Team.objects.update(made_by_operator=False)
    assert marks(course) != before
    migration = import_module("accounts.migrations.0003_team_changes_and_operator_teams")
    for step in (migration.read_the_log, migration.read_the_submissions):
        step(apps, connection.schema_editor())
    assert marks(course) == before and Team.objects.get(made_by_operator=True) == own

import csv
import io
import re
from datetime import date, timedelta
from pathlib import Path

import openpyxl
import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from accounts import pending_mail
from accounts.models import PendingMail, Team, User
from accounts.organizers import add_team
from accounts.rosters import lock_roster
from geoshield.errors import RequestError
from leaderboard.rulings import disqualify
from rounds.models import LogEntry, Round
from rounds.roster.reading import read_roster
from tests.factories import PASSWORD, make_round, make_team, make_user
from tests.harness.processes import free_port
from tests.leaderboard.playing import finish, start

SAMPLE = Path(__file__).with_name("roster.csv").read_bytes()
NEW_PASSWORD = {"password1": "tulip kettle 9", "password2": "tulip kettle 9"}


def manage(*arguments):
    """The command's output as CSV rows, and what it told the operator."""
    output, told = io.StringIO(), io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=told)
    return list(csv.DictReader(io.StringIO(output.getvalue()))), told.getvalue()


@pytest.fixture
def load(db, tmp_path):
    def load(content, *options):
        path = tmp_path / "class.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return manage("loadroster", path, *options)

    return load


def workbook(*sheets, formats=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        for cell, number_format in dict(formats).items():
            sheet[cell].number_format = number_format
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()


def state():
    return [list(model.objects.order_by("pk").values()) for model in (User, Team, LogEntry, PendingMail)]


@pytest.mark.parametrize(
    "content",
    [
        b"email,name,team,id\nida@example.org,Ida Sample,Owls,007\n",
        b"sep=;\r\nID;Group;Full name;E-mail address;Notes\r\n"
        b"007;Owls;Ida Sample;IDA@example.org;x\r\n;;;;a note",
        b"First name\tSurname\tEmail\tTeam\tStudent ID\rIda\tSample\tmailto:ida@example.org\tOwls\t'007",
        b'Email, Name, Team, Id\n"Ida S <ida@example.org>", "Ida\xc2\xa0 Sample", Owls, "=""007"""\n' * 2,
        workbook(
            [["Notes"]],
            [
                ["Class"],
                [],
                [None, "Email", "Name", "Team", "ID"],
                [None, "ida@example.org", "Ida Sample", "Owls", 7],
            ],
            formats={"E4": "000"},
        ),
        b'Owls, email, 2027\n\n"No, really";"Email";Name;Team;Id\n1;ida@example.org;Ida Sample;Owls;007',
        workbook(
            [
                ["No", "Email", "Name", "ID", *[None] * 300, "Team"],
                *([number] for number in range(20_001)),
                [0, "ida@example.org", "Ida Sample", "007", *[None] * 300, "Owls"],
            ]
        ),
    ],
    ids=["plain", "semicolons", "tabs", "pasted twice", "xlsx", "a title with commas", "far down and right"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    [person] = read_roster(content).people
    assert (person.email, person.name, person.team, person.id) == (
        "ida@example.org",
        "Ida Sample",
        "Owls",
        "007",
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no column headed email"),
        (b"email\n", "lists nobody"),
        (b"title\n\nemail,name\na@example.org,A\nb@example,B", "row 5, column email: 'b@example' is not an"),
        (b"email,name\n,Nobody", "row 2, column email: is empty"),
        (b"email,team\na@example.org,X\nA@example.org,Y", "row 3, column email: .* also in row 2"),
        (b"email,id\na@example.org,1\nb@example.org,1", "row 3, column id: .* in row 2"),
        (b"email,name,team\na@example.org,Sample, Kai,Owls", "row 2, column 4: .* more cells"),
        (b'email,name\na@example.org,"Kai\nb@example.org,Lu', "line 2 has an unclosed quote"),
        (b"email,id\na@example.org,1.23E+11", "row 2, column id: .* shortened"),
        (b"email,team\na@example.org,#N/A", "row 2, column team: its formula failed"),
        (b"email,name\na@example.org,A\x00", "row 2, column name: .* control"),
        (b"email,Email\na@example.org,b@example.org", "row 1, column email: two columns"),
        ("email,name\na@example.org,Zoë".encode("cp1252"), "line 2 is not UTF-8"),
        (workbook([["email", "team"], ["a@example.org", date(2027, 2, 1)]]), "row 2, column team: .* date"),
        (workbook(*[[["email"], ["a@example.org"]]] * 2), "all list addresses"),
        (workbook([["email"]])[:500], "not a readable xlsx"),
        (b"email\n" + b"\n" * 50_000 + b"a@example.org", "row 50,002 is not empty"),
        (b"\xd0\xcf\x11\xe0", "is an .xls file"),
        (b"x" * (2**21 + 1), "at most 2 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(RequestError, match=cause):
        read_roster(content)


def test_a_roster_makes_people_and_teams_and_loading_it_again_changes_nothing(load):
    round = make_round(visibility="private")
    links, told = load(SAMPLE, "--round", round.slug)
    assert "4 people in 3 teams" in told and len(links) == 4
    people = list(User.objects.order_by("email").values_list("name", "roster_id", "team__name", "is_captain"))
    assert people[:3] == [
        ("Ida Sample", "00071", "Équipe Sud", True),
        ("Jo Sample", "00072", "Équipe Sud", False),
        ("Sample, Kai", "00073", "Herons", True),
    ]
    assert re.fullmatch("Solo [0-9a-f]{6}", people[3][2])
    assert all(Round.objects.visible_to(user).exists() for user in User.objects.all())
    before = state()
    assert "Nothing changes" in load(SAMPLE, "--round", round.slug)[1]
    assert state() == before


def test_a_link_sets_the_password_once_and_expires(load, time_machine):
    first, second = (row["link"] for row in load(SAMPLE)[0][:2])
    client = Client()
    assert "too short" in client.post(first, {"password1": "a", "password2": "a"}).text
    assert "Équipe Sud" in client.post(first, NEW_PASSWORD, follow=True).text
    assert Client().post(first, NEW_PASSWORD).status_code == 404
    assert len(load(SAMPLE)[0]) == 3
    assert client.get(second[:-1]).status_code == 404
    time_machine.move_to(timezone.now() + timedelta(days=31))
    assert client.get(second).status_code == 404


def test_with_mail_each_person_is_told_once_even_after_an_outage(load, settings, mailoutbox):
    settings.GEOSHIELD_SENDS_MAIL = True
    known = make_user("jo@example.org")
    working, settings.EMAIL_BACKEND = settings.EMAIL_BACKEND, "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    links, told = load(SAMPLE)
    assert links == [] and "The mail server failed" in told
    settings.EMAIL_BACKEND = working
    pending_mail.send_due()
    load(SAMPLE)
    with_link = {mail.to[0]: "/accounts/welcome/" in mail.body for mail in mailoutbox}
    assert len(mailoutbox) == 4 and [email for email, link in with_link.items() if not link] == [known.email]
    assert Client().post(re.search(r"http\S+", mailoutbox[0].body)[0], NEW_PASSWORD).status_code == 302


def test_a_corrected_roster_moves_people_and_keeps_a_captain_in_each_team(load):
    load(SAMPLE)
    before = state()
    correction = "email,team,name\nida@example.org,Herons,\nkai@example.org,Wrens,Kai Sample"
    assert "People who change team: 2" in load(correction, "--dry-run")[1] and state() == before
    load(correction)
    people = User.objects.order_by("email").values_list("name", "team__name", "is_captain")[:3]
    assert list(people) == [
        ("Ida Sample", "Herons", True),
        ("Jo Sample", "Équipe Sud", True),
        ("Kai Sample", "Wrens", True),
    ]


def test_whoever_signed_up_with_a_students_address_does_not_get_their_place(load, client):
    client.post(
        "/accounts/signup/", {"email": "lu@example.org", "password1": PASSWORD, "password2": PASSWORD}
    )
    links, _ = load(SAMPLE)
    assert client.get("/portal/team").status_code == 302
    assert client.post(links[3]["link"], NEW_PASSWORD).status_code == 302


def test_a_row_that_the_site_cannot_take_refuses_the_whole_file(load, settings):
    def refused(row, cause):
        before = state()
        with pytest.raises(CommandError, match=f"row 3, column {cause}"):
            load(f"email,team\nfirst@example.org,Owls\n{row}")
        assert state() == before

    refused(f"{make_user(is_active=False).email},", "email: .* deactivated")
    strangers = make_team("Herons")
    refused("new@example.org,herons", "team: there is already a team called Herons")
    lock_roster(strangers, "spring", timezone.now() + timedelta(days=1))
    refused(f"{strangers.captain.email},Owls", "team: the roster of Herons is locked")
    settings.GEOSHIELD_TEAM_SIZE = 1
    refused("second@example.org,Owls", "team: Owls would have more than 1")


def test_a_team_that_the_operator_made_can_be_joined_by_name(load):
    team, captain, _ = add_team("Herons", "captain@example.org")
    load(SAMPLE)
    assert team.members.count() == 2 and team.members.get(is_captain=True) == captain


def test_a_thousand_rows_take_few_queries(load, django_assert_max_num_queries):
    rows = "".join(f"s{n}@example.org,{f'Team {n // 3}' if n % 2 else ''}\n" for n in range(1000))
    round = make_round()
    with django_assert_max_num_queries(80):
        assert len(load(f"email,team\n{rows}", "--round", round.slug)[0]) == 1000


def test_grades_have_a_row_for_each_person_on_the_rounds_roster(load):
    round = make_round()
    load("email\nlast-year@example.org")
    load(SAMPLE + b"=1+1;mo@example.org;Wrens;\nNe;ne@example.org;Larks;", "--round", round.slug)
    teams = {team.name: team for team in Team.objects.all()}
    finish(round, make_team("Not in the class"), 0.9)
    for name, score in [("Équipe Sud", 0.5), ("Équipe Sud", 0.25), ("Wrens", 0.8)]:
        finish(round, teams[name], score)
    start(round, teams["Herons"], status="failed")
    start(round, teams["Larks"])
    disqualify(round, teams["Wrens"], None, "copied")
    rows, told = manage("grades", round.slug)
    assert [[row[key] for key in ("name", "id", "score", "rank", "status")] for row in rows] == [
        ["Ida Sample", "00071", "0.5", "2", "ranked"],
        ["Jo Sample", "00072", "0.5", "2", "ranked"],
        ["Sample, Kai", "00073", "", "", "no run finished"],
        ["Lu Sample", "00074", "", "", "never submitted"],
        ["'=1+1", "", "", "", "disqualified"],
        ["Ne", "", "", "", "waiting"],
    ]
    assert "may change" in told
    assert len(manage("grades", make_round(kind="final", qualify_from=round).slug)[0]) == 6

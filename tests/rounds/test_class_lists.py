"""Class lists in the forms that Canvas, Moodle and Blackboard export, and grades in the forms they import."""

import csv
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from accounts.models import Team, User
from geoshield.errors import RequestError
from rounds.roster.reading import read_roster
from rounds.staff import appoint_assistant
from tests.factories import make_round, make_user, signed_in
from tests.leaderboard.playing import change, finish

HASH = "5c" * 20
CANVAS = f"""Student,ID,SIS User ID,SIS Login ID,Section,Essay (311),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,20.00,(read only)
"Ng, Ines",88,0042,ines@uni.example,Agents 1,18.00,90.00
"Roy, Omar",89,0043,omar@uni.example,Agents 1,,
"Student, Test",90,,{HASH},Agents 1,,
"""
CANVAS_WITHOUT_IDS = """LastName;FirstName;ID;SIS Login ID;Section;Essay (311)
    Points Possible;;;;;20,00
Ng;Ines;88;ines;Agents 1;18,00
Roy;Omar;89;omar;Agents 1;
Student;Test;90;ab12cd34;Agents 1;
"""
CANVAS_GROUPS = f"""name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id
"Ng, Ines",88,0042,ines@uni.example,Agents 1,Owls,7,
"Roy, Omar",89,0043,omar@uni.example,Agents 1,,,
Testteilnehmer,90,,{HASH},Agents 1,,,
"""
MOODLE = """\ufeff"First name","Last name",Username,"ID number","Email address",Groups
Ines,Ng,ing,0042,Ines@uni.example,Owls
Omar,Roy,oroy,0043,omar@uni.example,Owls
"""
BLACKBOARD = """\ufeff"Last Name","First Name","Username","Student ID","Last Access","Availability","A |71"
"Ng","Ines","ines","0042","2026-03-02 10:11:12","Yes","18.00"
"Tutor_PreviewUser","Tam","tam_previewuser","","","Yes",""
"Roy","Omar","omar","0043","","Yes",""
"""
BLACKBOARD_GROUPS = """"Group Code","User Name","Student Id","First Name","Last Name"
"Owls","ines","0042","Ines","Ng"
"Larks","omar@uni.example","0043","Omar","Roy"
"""


@pytest.mark.parametrize(
    ("text", "ines", "omar", "skipped"),
    [
        (CANVAS, ("Ng, Ines", "", "0042"), ("Roy, Omar", "", "0043"), [6]),
        (CANVAS_WITHOUT_IDS, ("Ines Ng", "", ""), ("Omar Roy", "", ""), [5]),
        (CANVAS_GROUPS, ("Ng, Ines", "Owls", "0042"), ("Roy, Omar", "", "0043"), [4]),
        (MOODLE, ("Ines Ng", "Owls", "0042"), ("Omar Roy", "Owls", "0043"), []),
        (BLACKBOARD, ("Ines Ng", "", "0042"), ("Omar Roy", "", "0043"), [3]),
        (BLACKBOARD_GROUPS, ("Ines Ng", "Owls", "0042"), ("Omar Roy", "Larks", "0043"), []),
    ],
    ids=range(6),
)
def test_a_class_list_gives_its_students_and_nobody_else(text, ines, omar, skipped):
    roster = read_roster(text.encode(), "@uni.example")
    found = {person.email: (person.name, person.team, person.id) for person in roster.people}
    assert (found, roster.skipped_rows) == ({"ines@uni.example": ines, "omar@uni.example": omar}, skipped)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            BLACKBOARD,
            "row 2, column Username: the login .ines. is not an email address; give the mail domain",
        ),
        (CANVAS.replace("omar@uni.example", ""), "row 5, column SIS Login ID: is empty"),
        (MOODLE.replace("Owls", '"Lab 2, Owls"'), "row 2, column groups: .Lab 2, Owls. lists several groups"),
        ("email,name\nnobody,Test Student\n", "row 2, column email"),
    ],
    ids=range(4),
)
def test_what_is_unclear_is_refused_with_its_cause(text, message):
    with pytest.raises(RequestError, match=message):
        read_roster(text.encode())


@pytest.mark.django_db
def test_a_class_goes_from_a_list_to_each_grade_book(tmp_path):
    round, tutor = make_round("agents", title="Agents, part 1"), make_user("tam@uni.example")
    appoint_assistant(tutor, [round], None)
    organizer = signed_in(make_user(is_staff=True))
    listed = SimpleUploadedFile("class.csv", f'{BLACKBOARD}"Tutor","Tam","tam","","","Yes",""'.encode())
    form = {"act": "load_roster", "file": listed, "domain": "uni.example"}
    said = organizer.post("/organize/rounds/agents", form, follow=True).text
    assert "2 people in 2 teams" in said and "left out: tam@uni.example" in said and "left out: 3" in said
    (tmp_path / "groups.csv").write_text(BLACKBOARD_GROUPS)
    call_command("loadroster", tmp_path / "groups.csv", "--domain", "uni.example", "--round", "agents")
    User.objects.filter(roster_id="0043").update(name="=Roy")
    finish(round, Team.objects.get(name="Owls"), 0.8125)

    def printed(*arguments):
        call_command("grades", "agents", *arguments, stdout=(output := io.StringIO()))
        return output.getvalue()

    assert list(csv.reader(io.StringIO(printed("--for", "canvas", "--points", "20")))) == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Agents, part 1"],
        ["Points Possible", "", "", "", "", "20.00"],
        ["Ines Ng", "", "0042", "ines@uni.example", "", "16.25"],
        ["'=Roy", "", "0043", "omar@uni.example", "", ""],
    ]
    assert printed("--for", "moodle").splitlines() == [
        'Email address,ID number,"Agents, part 1"',
        "ines@uni.example,0042,81.25",
        "omar@uni.example,0043,-",
    ]
    for book in ("canvas", "moodle"):
        file = organizer.get(f"/organize/rounds/agents/grades.csv?for={book}&points=12.5")
        assert file.text == printed("--for", book, "--points", "12.5")
        assert f"agents-grades-{book}-provisional.csv" in file["Content-Disposition"]
    for title in ("Final Score", "Agents (2026)", "Section"):
        change(round, title=title)
        assert printed("--for", "canvas").splitlines()[0].endswith(",Section,Round agents")
    for points in ("0", "nan", "12,5"):
        with pytest.raises(CommandError, match="a number above 0"):
            printed("--for", "moodle", "--points", points)
    refused = organizer.get("/organize/rounds/agents/grades.csv?for=canvas&points=-1", follow=True)
    assert "a number above 0" in refused.text

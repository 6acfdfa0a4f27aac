"""The people in a roster file, such as a class list of Canvas, Moodle or Blackboard.

Every check that needs no database is here.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from accounts.models import MAX_PERSON_CHARS
from accounts.names import clean_address, clean_name
from geoshield.errors import FieldError, RequestError, TooLargeError
from geoshield.parsing import shown
from rounds import values
from rounds.sheets import DateText, Limits, Row, Table, read_tables

MAX_PEOPLE = 10_000
LIMITS = Limits(file_bytes=2 * 2**20, rows=50_000, cells=1_000_000, unpacked_bytes=50 * 2**20)
# Headings without case, spaces or punctuation. Where a file has several for a column, the earliest wins.
_ADDRESS_HEADINGS = ("email", "emailaddress", "mail", "emails", "mailaddress", "studentemail")
# Canvas and Blackboard export no address, only the name with which a person signs in.
_LOGIN_HEADINGS = ("sisloginid", "loginid", "username")
_HEADINGS = {
    "email": _ADDRESS_HEADINGS + _LOGIN_HEADINGS,
    "name": ("name", "fullname", "studentname", "student"),
    "first name": ("firstname", "givenname"),
    "last name": ("lastname", "surname", "familyname"),
    "team": ("team", "teamname", "teams", "group", "groupname", "groups", "groupcode"),
    "id": ("id", "studentid", "idnumber", "studentnumber", "employeeid"),
}
# Canvas's grade book and its list of groups also have its own number for a person, which is not their id.
_CANVAS_IDS = {"sisloginid": "sisuserid", "canvasuserid": "userid"}
_CANVAS_SUBHEADING = "Points Possible"
_SHA1 = re.compile("[0-9a-f]{40}")
_KEPT_AS_TEXT = re.compile(r'="(.*)"|\'(\d+)')
_WRAPPED_ADDRESS = re.compile(r"[^<>@]*<([^<>]+)>|mailto:(.+)", re.IGNORECASE)
_SHORTENED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|SPILL)!|NAME\?)")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


@dataclass(frozen=True)
class Person:
    row: int = field(compare=False)
    email: str
    name: str
    team: str
    id: str


@dataclass(frozen=True)
class Roster:
    people: list[Person]
    ignored_columns: list[str]
    skipped_rows: list[int] = field(default_factory=list)
    """The rows of accounts with which teachers preview a course."""


class RowError(RequestError):
    def __init__(self, row: int, column: str, problem: str) -> None:
        super().__init__(f"row {row}, column {column}: {problem}")


@contextmanager
def blame_cell(row: int, column: str) -> Iterator[None]:
    """Turn a refusal into one that names the row and the column."""
    try:
        yield
    except RequestError as error:
        raise RowError(row, column, error.problem if isinstance(error, FieldError) else str(error)) from None


def read_roster(data: bytes, domain: str = "") -> Roster:
    """Raises `RequestError` at the first bad row. Rows are numbered as a spreadsheet numbers them.

    `domain` makes an address of each login that is not one.
    """
    table = _only_table(data)
    header_row, header = table.header_row, table.header
    columns = _columns(header_row, header)
    headings = {name: header[at].strip() for name, at in columns.items()}
    has_logins = _key(headings["email"]) in _LOGIN_HEADINGS
    skipped = []
    people: dict[str, Person] = {}
    ids: dict[str, Person] = {}
    for number, read in _rows_of_people(table, columns):
        if has_logins and _is_preview_account(read):
            skipped.append(number)
            continue
        if has_logins:
            with blame_cell(number, headings["email"]):
                read["email"] = _address_of_login(_clean(read.get("email", "")), domain)
        if _key(headings.get("team", "")) == "groups" and ", " in read.get("team", ""):
            # Moodle joins a person's groups so, and only the teacher knows which of them is the team.
            advice = "keep only the team's, or head the column team if that is one name"
            raise RowError(number, "groups", f"{shown(read['team'])} lists several groups; {advice}")
        person = _person(number, read)
        if (earlier := people.setdefault(person.email, person)) != person:
            raise RowError(
                number, "email", f"{person.email} is also in row {earlier.row}, with other details"
            )
        if person.id and (earlier := ids.setdefault(person.id, person)) != person:
            raise RowError(number, "id", f"{shown(person.id)} is also the id in row {earlier.row}")
        if len(people) > MAX_PEOPLE:
            raise TooLargeError(f"a roster has at most {MAX_PEOPLE:,} people")
    if not people:
        raise RequestError(f"lists nobody below its header in row {header_row}")
    ignored = [text.strip() for at, text in enumerate(header) if text.strip() and at not in columns.values()]
    return Roster(list(people.values()), ignored, skipped)


def _rows_of_people(table: Table, columns: dict[str, int]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the number of each row that stands for somebody, with its cells by column."""
    for number, cells in table.rows:
        read = {name: cells[at] for name, at in columns.items() if at < len(cells)}
        # A row may hold only its number or a note. One with an address in the wrong column is refused later.
        is_note = all(cell.strip() in ("", _CANVAS_SUBHEADING) for cell in read.values())
        if cells == table.header or (is_note and "@" not in "".join(cells)):
            continue
        if not table.sheet and any(map(str.strip, cells[len(table.header) :])):
            problem = "the row has more cells than the header; put quotes around a cell with a comma in it"
            raise RowError(number, str(len(table.header) + 1), problem)
        yield number, read


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def _only_table(data: bytes) -> Table:
    tables = read_tables(data, LIMITS, lambda cell: _key(cell) in _HEADINGS["email"])
    # A sheet of logins beside a sheet of addresses is not a second roster.
    tables = [table for table in tables if set(map(_key, table.header)) & {*_ADDRESS_HEADINGS}] or tables
    if not tables:
        raise RequestError("has no column headed email; the header is like email,name,team,id")
    if len(tables) > 1:
        names = " and ".join(shown(table.sheet) for table in tables)
        raise RequestError(f"the sheets {names} all list addresses; keep only one")
    return tables[0]


def _columns(row: int, header: Row) -> dict[str, int]:
    keys = [_key(cell) for cell in header]
    columns = {}
    canvas_ids = tuple(heading for sign, heading in _CANVAS_IDS.items() if sign in keys)
    for name, headings in (_HEADINGS | ({"id": canvas_ids} if canvas_ids else {})).items():
        if heading := next((heading for heading in headings if heading in keys), None):
            if keys.count(heading) > 1:
                raise RowError(row, name, "two columns have this heading; keep only one")
            columns[name] = keys.index(heading)
    return columns


def _is_preview_account(cells: dict[str, str]) -> bool:
    """Whether the row is Canvas's test student, whose login is a hash, or Blackboard's preview user."""
    login, last_name = (cells.get(column, "").strip().lower() for column in ("email", "last name"))
    name = _key(cells.get("name") or last_name + cells.get("first name", ""))
    if "@" not in login and (_SHA1.fullmatch(login) or name in ("studenttest", "teststudent")):
        return True
    return login.endswith("_previewuser")


def _address_of_login(login: str, domain: str) -> str:
    if not login:
        raise RequestError("is empty; add a column headed email")
    if "@" in login:
        return login
    if not domain:
        raise RequestError(
            f"the login {shown(login)} is not an email address; give the mail domain that makes it one "
            "(--domain), or add a column headed email"
        )
    return f"{login}@{domain.strip().removeprefix('@')}"


def _person(row: int, cells: dict[str, str]) -> Person:
    text = {}
    for column in _HEADINGS:
        with blame_cell(row, column):
            text[column] = _clean(cells.get(column, ""))
    with blame_cell(row, "email"):
        email = _address(text["email"])
    with blame_cell(row, "name"):
        parts = f"{text['first name']} {text['last name']}"
        name = values.text(text["name"] or parts, MAX_PERSON_CHARS)
    with blame_cell(row, "team"):
        team = text["team"] and clean_name(text["team"])
    with blame_cell(row, "id"):
        if _SHORTENED_NUMBER.fullmatch(text["id"]):
            raise RequestError(f"a spreadsheet has shortened it to {text['id']}; format the column as text")
        return Person(row, email, name, team, values.text(text["id"], MAX_PERSON_CHARS))


def _clean(cell: str) -> str:
    if isinstance(cell, DateText):
        raise RequestError(f"the spreadsheet took it for the date {cell}; format the column as text")
    if "@" in cell and "\n" in cell.strip():
        raise RequestError("it runs over several lines; look for an unclosed quote")
    text = unicodedata.normalize("NFC", " ".join(cell.translate(_INVISIBLE).split()))
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise RequestError(f"its formula failed with {text}")
    kept = _KEPT_AS_TEXT.fullmatch(text)
    return (kept[1] or kept[2] or "") if kept else text


def _address(text: str) -> str:
    if not text:
        raise RequestError("is empty")
    wrapped = _WRAPPED_ADDRESS.fullmatch(text)
    return clean_address((wrapped[1] or wrapped[2]) if wrapped else text)

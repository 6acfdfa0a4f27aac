"""The people in a roster file. Every check that needs no database is here."""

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
_HEADINGS = {
    "email": ("email", "emailaddress", "mail", "emails", "mailaddress", "studentemail"),
    "name": ("name", "fullname", "studentname", "student"),
    "first name": ("firstname", "givenname"),
    "last name": ("lastname", "surname", "familyname"),
    "team": ("team", "teamname", "teams", "group", "groupname"),
    "id": ("id", "studentid", "idnumber", "studentnumber", "employeeid"),
}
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


def read_roster(data: bytes) -> Roster:
    """Raises `RequestError` at the first bad row. Rows are numbered as a spreadsheet numbers them."""
    table = _only_table(data)
    header_row, header = table.header_row, table.header
    columns = _columns(header_row, header)
    people: dict[str, Person] = {}
    ids: dict[str, Person] = {}
    for number, cells in table.rows:
        read = {name: cells[at] for name, at in columns.items() if at < len(cells)}
        # A row may hold only its number or a note. One with an address in the wrong column is refused below.
        if cells == header or not (any(map(str.strip, read.values())) or "@" in "".join(cells)):
            continue
        if not table.sheet and any(map(str.strip, cells[len(header) :])):
            problem = "the row has more cells than the header; put quotes around a cell with a comma in it"
            raise RowError(number, str(len(header) + 1), problem)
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
    return Roster(list(people.values()), ignored)


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def _only_table(data: bytes) -> Table:
    tables = read_tables(data, LIMITS, lambda cell: _key(cell) in _HEADINGS["email"])
    if not tables:
        raise RequestError("has no column headed email; the header is like email,name,team,id")
    if len(tables) > 1:
        names = " and ".join(shown(table.sheet) for table in tables)
        raise RequestError(f"the sheets {names} all list addresses; keep only one")
    return tables[0]


def _columns(row: int, header: Row) -> dict[str, int]:
    keys = [_key(cell) for cell in header]
    columns = {}
    for name, headings in _HEADINGS.items():
        if heading := next((heading for heading in headings if heading in keys), None):
            if keys.count(heading) > 1:
                raise RowError(row, name, "two columns have this heading; keep only one")
            columns[name] = keys.index(heading)
    return columns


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

"""A round's results by person, for a course's grade book."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from django.utils import timezone

from accounts.membership import teams_at
from accounts.models import Team, User
from geoshield.errors import RequestError
from geoshield.parsing import shown
from geoshield.spreadsheet import as_text
from leaderboard.boards import Leaderboard
from leaderboard.models import Board
from leaderboard.standings import row_of_each_team
from rounds.models import Admission, RosterEntry, Round
from submissions.models import Submission

DEFAULT_POINTS = "100"
# Canvas drops a column named like one of its totals, and takes a number in brackets for an assignment's id.
_MISREAD_BY_CANVAS = re.compile(r"(Current|Final|Override) (Score|Points|Grade)|\(\d+\)$|^[\d.,]+$")


class Grade(NamedTuple):
    email: str
    name: str
    id: str
    team: str
    score: float | None
    rank: int | None
    status: str
    submissions: int
    board: str
    """`published`, or `live` while the marks are provisional."""


def grades(round: Round) -> list[Grade]:
    """Return a row for each person, with the result of the team that they were in when the round closed.

    Results come from the published board, or the live one until there is one. A withdrawn round has none.
    """
    kind = Board.Kind.PUBLISHED if round.published_at else Board.Kind.LIVE
    rows = Leaderboard(round, round.boards.filter(kind=kind).first()).standings()
    disqualified = set(round.disqualifications.values_list("team", flat=True))
    # A published board keeps the row of a team that was disqualified later, but that earns no mark.
    best = {row.team_id: row for row in row_of_each_team(rows) if row.team_id not in disqualified}
    if round.published_at:
        # Nor can it take back a team that was reinstated later.
        reinstated = round.reinstatements.filter(reinstated_at__gt=round.published_at)
        disqualified |= set(reinstated.values_list("team", flat=True)) - best.keys()
    statuses = defaultdict(list)
    for team_id, status in round.submissions.filter(rerun_of=None).values_list("team", "status"):
        statuses[team_id].append(status)
    team_of = teams_at(min(filter(None, (round.closes, round.published_at, timezone.now()))))
    names = dict(Team.objects.values_list("pk", "name"))

    def grade(user: User) -> Grade:
        team = team_of.get(user.pk, 0)
        row, own = best.get(team), statuses[team]
        status = "ranked" if row else "disqualified" if team in disqualified else _unranked(own)
        if round.withdrawn_at:
            row, status = None, "withdrawn"
        score, rank = (row.score, row.rank) if row else (None, None)
        person = (user.email, user.name, user.roster_id, names.get(team, ""))
        return Grade(*person, score, rank, status, len(own), kind.value)

    people = User.objects.in_bulk(_people_to_grade(round, team_of)).values()
    return sorted(map(grade, people), key=lambda each: each.email)


def _people_to_grade(round: Round, team_of: dict[int, int]) -> set[int]:
    """Return the ids of the people on the round's roster, and in its admitted teams.

    A round with no roster takes its qualifier's people. Failing that, a public round has the teams that
    submitted. Another round's roster never counts, since it may be another course's.
    """

    def members(teams: Iterable[int]) -> set[int]:
        wanted = set(teams)
        return {user for user, team in team_of.items() if team in wanted}

    linked = round.linked_rounds
    admissions = Admission.objects.filter(round__in=linked).values_list("team", flat=True)
    admitted = members(admissions)
    if roster := set(RosterEntry.objects.filter(round__in=linked).values_list("user", flat=True)):
        return admitted | roster
    if round.qualify_from:
        return admitted | _people_to_grade(round.qualify_from, team_of)
    if round.is_private and admissions:
        return admitted
    took_part = members(Submission.objects.filter(round__in=linked).values_list("team", flat=True))
    # A roster loaded for the whole site is this round's class if any of its people took part.
    class_list = set(RosterEntry.objects.filter(round=None).values_list("user", flat=True))
    return admitted | took_part | (class_list if class_list & took_part else set())


def _unranked(statuses: list[str]) -> str:
    if not statuses:
        return "never submitted"
    return "waiting" if set(statuses) & set(Submission.UNFINISHED) else "no run finished"


def to_csv(rows: list[Grade]) -> str:
    return _csv([Grade._fields, *rows])


def for_canvas(round: Round, rows: list[Grade], points: float) -> str:
    """Return the file that Canvas's grade book imports, with marks out of `points`.

    Canvas demands these five columns in this order. It finds a person by SIS user id, else by login, else by
    name, and the assignment by its title.
    """
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    title = round.title
    if title in header or _MISREAD_BY_CANVAS.search(title):
        title = f"Round {round.slug}"
    marks = ([row.name or row.email, "", row.id, row.email, "", _mark(row, points)] for row in rows)
    return _csv([[*header, title], ["Points Possible", "", "", "", "", f"{points:.2f}"], *marks])


def for_moodle(round: Round, rows: list[Grade], points: float) -> str:
    """Return the file that Moodle's grade book imports, with marks out of `points`. A dash is no mark."""
    marks = ([row.email, row.id, _mark(row, points)] for row in rows)
    return _csv([["Email address", "ID number", round.title], *marks], blank_mark="-")


GRADE_BOOKS = {"canvas": for_canvas, "moodle": for_moodle}


def parse_points(text: str) -> float:
    """Read the mark that a score of 1 earns. Raises `RequestError`."""
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,2})?", text.strip()) or not float(text):
        raise RequestError(f"the points must be a number above 0, like 100 or 12.5, and not {shown(text)}")
    return float(text)


def _mark(row: Grade, points: float) -> Decimal | None:
    # Canvas keeps two decimals.
    return None if row.score is None else Decimal(f"{row.score * points:.2f}")


def _csv(rows: Iterable[Iterable[object]], blank_mark: str = "") -> str:
    def written(cell: object) -> object:
        return as_text(cell) if isinstance(cell, str) else blank_mark if cell is None else cell

    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(map(written, row) for row in rows)
    return output.getvalue()


def to_xlsx(rows: list[Grade]) -> bytes:
    """Return a workbook. Unlike CSV, it keeps an id's leading zeros when a spreadsheet opens it."""
    # Imported here: it takes a fifth of a second, and few processes ever write a workbook.
    import openpyxl

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for row in (Grade._fields, *rows):
        sheet.append(list(row))
    for cells in sheet.iter_rows():
        for cell in cells:
            if isinstance(cell.value, str):
                # openpyxl takes text that starts with = for a formula.
                cell.data_type = "s"
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()

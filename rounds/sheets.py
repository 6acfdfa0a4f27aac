"""Reads a table from a CSV or xlsx file, a row at a time and as text, within limits that the caller sets.

Nothing is ever left out to keep within a limit. The file is refused, with the limit's name.
"""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from functools import partial
from itertools import islice, tee
from typing import IO, Any
from xml.parsers import expat

from geoshield.errors import RequestError, TooLargeError
from geoshield.parsing import shown

_HEADER_WITHIN_ROWS = 50
_SEPARATOR = re.compile(r"([,;\t|])")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_MAX_SHEETS = 50
_EXCELS_LAST_ROW = 2**20
# Excel's widest row, of 16,384 formatted cells, takes less than half of this.
_MAX_ROW_BYTES = 2**20
_CHUNK_BYTES = 64 * 1024

Row = list[str]
NumberedRows = Iterator[tuple[int, Row]]


@dataclass(frozen=True)
class Limits:
    file_bytes: int
    rows: int
    """The number of the last row that may hold anything."""
    cells: int
    """How many cells a workbook may store, on all of its sheets, counting empty ones that have a format."""
    unpacked_bytes: int
    """What a workbook may unpack to, and the characters that a table may hold."""


@dataclass(frozen=True)
class Table:
    sheet: str
    """The sheet's name, which is empty for CSV."""
    header_row: int
    header: Row
    rows: NumberedRows
    """The rows below the header that hold anything, numbered as a spreadsheet numbers them.

    They are read as they are asked for, and may then raise `RequestError`. A row may be shorter or longer
    than the header.
    """


class DateText(str):
    """A cell that holds a date or time, which is what a spreadsheet makes of a team typed as 1-2."""


def read_tables(data: bytes, limits: Limits, is_heading: Callable[[str], bool]) -> list[Table]:
    """Return the table of a CSV file, or of each visible sheet of a workbook, that has a header.

    The header is the first row with a cell that `is_heading` accepts. Title rows above it are skipped.
    """
    if len(data) > limits.file_bytes:
        raise TooLargeError(f"the file may be at most {limits.file_bytes // 2**20} MiB")
    if data.startswith(_OLD_EXCEL):
        raise RequestError("is an .xls file, or has a password; save it as .xlsx or CSV without one")
    sheets = _workbook(data, limits) if data.startswith(b"PK\x03\x04") else [("", _csv(data, is_heading))]
    tables = []
    for name, all_rows in sheets:
        rows = _filled(all_rows, limits)
        for number, cells in islice(rows, _HEADER_WITHIN_ROWS):
            if any(map(is_heading, cells)):
                tables.append(Table(name, number, cells, rows))
                break
    return tables


def _filled(rows: Iterable[Row], limits: Limits) -> NumberedRows:
    characters = 0
    for number, cells in enumerate(rows, start=1):
        if not any(cells):
            continue
        if number > limits.rows:
            raise TooLargeError(f"row {number:,} is not empty, and the limit is {limits.rows:,} rows")
        # A workbook stores a text once, however many cells repeat it.
        characters += sum(map(len, cells))
        if characters > limits.unpacked_bytes:
            raise TooLargeError(f"row {number:,}: the text is over {limits.unpacked_bytes // 2**20} MiB")
        yield number, cells


def _csv(data: bytes, is_heading: Callable[[str], bool]) -> Iterator[Row]:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RequestError(f"line {line} is not UTF-8 text; save the file as xlsx or as CSV UTF-8") from None
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    separator = _separator(text.read(_CHUNK_BYTES), is_heading)
    text.seek(0)
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    lines, again = tee(text)
    reader, first_line = read(lines), 1
    try:
        for row in reader:
            own_lines = list(islice(again, reader.line_num - first_line + 1))
            # A stray quote is harmless within a line, but one that runs over lines would swallow rows.
            if len(own_lines) > 1:
                next(read(own_lines, strict=True))
            first_line = reader.line_num + 1
            yield row
    except csv.Error:
        raise RequestError(f"line {first_line} has an unclosed quote, or a cell that is too long") from None


def _separator(start: str, is_heading: Callable[[str], bool]) -> str:
    """Return the separator that stands beside a heading, in the line where it makes the most columns."""
    found = []
    for line in islice(filter(None, start.splitlines()), _HEADER_WITHIN_ROWS):
        # Texts and separators alternate. The empty ends stand for the ends of the line.
        pieces = ["", *_SEPARATOR.split(line), ""]
        for before, text, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
            if is_heading(text.strip('" ')) and len(beside := {before, after} - {""}) == 1:
                found.append((line.count(separator := beside.pop()), separator))
                break
    return max(found, key=lambda each: each[0], default=(0, ","))[1]


def _workbook(data: bytes, limits: Limits) -> list[tuple[str, Iterator[Row]]]:
    # Imported here: it takes a fifth of a second, and few processes ever read a workbook.
    import openpyxl

    # openpyxl warns of each feature that it drops, which matters only to programs that save.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    with _refusing_damage():
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(archive, limits)
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    return [
        (sheet.title, _sheet(sheet, limits)) for sheet in book.worksheets if sheet.sheet_state == "visible"
    ]


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (RequestError, MemoryError):
        raise
    except Exception:  # noqa: BLE001  (a damaged file raises whatever its ZIP or XML parser does)
        raise RequestError("is not a readable xlsx workbook; save it again as .xlsx or CSV") from None


def _sheet(sheet: Any, limits: Limits) -> Iterator[Row]:
    # Some programs write a wrong size into the file.
    sheet.reset_dimensions()
    # openpyxl fills the gaps between rows, and between cells. That is cheap, but not free.
    room = 20 * limits.cells
    with _refusing_damage():
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            room -= len(cells)
            if room < 0 or number > _EXCELS_LAST_ROW:
                raise TooLargeError(
                    f"the sheet {shown(sheet.title)} has cells far outside its table; "
                    "copy the table to a new workbook, or save it as CSV"
                )
            yield ["" if cell.value is None else _text(cell) for cell in cells]


def _text(cell: Any) -> str:
    if cell.is_date:
        return DateText(cell.value)
    if type(cell.value) in (int, float):
        return _as_shown(cell.value, (cell.number_format or "").partition(";")[0])
    return str(cell.value)


def _as_shown(value: float, number_format: str) -> str:
    """Return a number as the spreadsheet shows it and saves it to CSV, such as 00417, 2.50, 25% or 1/3.

    A currency and separators of thousands are left out, since they depend on the reader's language.
    """
    if denominator := re.search(r"\?/(\?+)", number_format):
        return str(Fraction(value).limit_denominator(10 ** len(denominator[1]) - 1))
    is_share = bool(re.search("[0#] ?%", number_format))
    decimals = re.search(r"0\.(0++)(?![#E])", number_format)
    if decimals or is_share:
        number = Decimal(f"{value:.15g}").scaleb(2 * is_share)
        with localcontext(rounding=ROUND_HALF_UP):
            return format(number, f".{len(decimals[1])}f" if decimals else "f") + "%" * is_share
    if float(value).is_integer():
        return str(int(value)).zfill(len(number_format) if re.fullmatch("0+", number_format) else 0)
    return str(value)


def _check_size(archive: zipfile.ZipFile, limits: Limits) -> None:
    if sum(entry.file_size for entry in archive.infolist()) > limits.unpacked_bytes:
        raise TooLargeError(f"the workbook unpacks to more than {limits.unpacked_bytes // 2**20} MiB")
    census = _Census(limits)
    for entry in archive.infolist():
        # Pictures are not XML. In a damaged part, openpyxl stops where this does.
        with archive.open(entry) as part, suppress(expat.ExpatError):
            census.count(part)


class _Census:
    """Counts what is in a workbook's XML, keeping none of it, and refuses it as soon as there is too much.

    openpyxl holds a whole row or shared text in memory at a time, and all else for as long as it reads, at
    up to a hundred times its size. It has no limits of its own, so this runs first.
    """

    def __init__(self, limits: Limits) -> None:
        # Enough for a link in every row, as Excel makes of each address, and for years of copied styles.
        other_elements = 50_000 + 2 * limits.rows
        self._limits = {
            "sheets": _MAX_SHEETS,
            "rows, counting empty ones that have a format": 2 * limits.rows,
            "cells, counting empty ones that have a format": limits.cells,
            "values and pieces of text": 4 * limits.cells,
            "styles, links and other details": other_elements,
            "bytes of styles, links and other details": 32 * other_elements,
        }
        sheets, rows, cells, self._inner, self._other, self._other_bytes = self._limits
        self._kinds = {"sheet": sheets, "row": rows, "c": cells}
        self._counts = dict.fromkeys(self._limits, 0)

    def count(self, part: IO[bytes]) -> None:
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.StartDoctypeDeclHandler = self._refuse_doctype
        # How many elements are open within the present row or shared text, and where that began or ended.
        self._depth = self._mark = fed = 0
        while chunk := part.read(_CHUNK_BYTES):
            parser.Parse(chunk)
            fed += len(chunk)
            if not self._depth:
                self._add(self._other_bytes, fed - self._mark)
                self._mark = fed
            elif fed - self._mark > _MAX_ROW_BYTES:
                raise TooLargeError(f"one row or text of the workbook is over {_MAX_ROW_BYTES // 2**20} MiB")

    def _start(self, tag: str, _: object) -> None:
        name = tag.rpartition(":")[2]
        if self._depth or name in ("row", "si"):
            if not self._depth:
                self._add(self._other_bytes, max(self._parser.CurrentByteIndex - self._mark, 0))
                self._mark = self._parser.CurrentByteIndex
            self._depth += 1
            self._add(self._kinds.get(name, self._inner))
        else:
            self._add(self._kinds[name] if name == "sheet" else self._other)

    def _end(self, tag: str) -> None:
        if self._depth:
            self._depth -= 1
            if not self._depth:
                self._mark = self._parser.CurrentByteIndex + len(f"</{tag}>")

    def _add(self, kind: str, amount: int = 1) -> None:
        self._counts[kind] += amount
        if self._counts[kind] > self._limits[kind]:
            raise TooLargeError(
                f"the workbook has more than {self._limits[kind]:,} {kind}; "
                "copy the table to a new workbook, or save it as CSV"
            )

    def _refuse_doctype(self, *_: object) -> None:
        raise ValueError("no spreadsheet writes a DOCTYPE, whose entities could expand to any size")

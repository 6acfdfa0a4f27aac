"""Reads questions from CSV, xlsx or JSON Lines, in the shapes that people and public sets give them.

A file is taken whole or not at all, and a refusal names the row and the column.
"""

import ast
import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from geoshield import wire
from geoshield.errors import RequestError, TooLargeError
from geoshield.parsing import has_more_values, shown, whole_number
from geoshield.questions.graders import LETTERS, letter_index, normalized, sole_number
from geoshield.wire import Json
from rounds.sheets import DateText, Limits, read_tables

MAX_QUESTIONS = 200_000
LIMITS = Limits(file_bytes=60 * 2**20, rows=2 * MAX_QUESTIONS, cells=3_000_000, unpacked_bytes=200 * 2**20)
MAX_QUESTION_CHARS = 150_000
"""With its context and choices. However it is escaped, it then fits in an observation."""
_MAX_LINE_VALUES = 10_000
_MAX_SHOWN_PROBLEMS = 10

_USUAL_NAMES = {
    "question": ("question",),
    "answer": ("answer", "answers", "answerkey"),
    "context": ("context", "passage"),
    "choices": ("choices", "options"),
}
_CHOICE_COLUMN = re.compile(r"[a-z]|(?:choice|option)[ _-]?(?:[a-z]|[0-9]{1,2})")
_FORMULA_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_FINAL_MARK = "####"
_BOXED = re.compile(r"\\boxed\{([^{}]*)\}")
_PARQUET = b"PAR1"
# A text or a number with any gap before the next one, or what NumPy writes around an array.
_NUMPY_PIECE = re.compile(
    r"""(?P<item>'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[0-9][0-9.]*+)(?P<gap>\s++(?=['"0-9-]))?"""
    r"""|array(?=\()|,\s*+dtype=(?:\w+|'[<>|]\w+')"""
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[^0-9]*[1-9][0-9]{0,2}([.,])[0-9]{3}[^0-9]*")


@dataclass(frozen=True)
class Layout:
    """Where a file has what. An empty name means the usual one, if the file has it."""

    question: str = ""
    answer: str = ""
    context: str = ""
    choices: Sequence[str] = ()
    """One column that holds a list, or a column for each choice."""
    task: str = ""
    answer_is: str = ""
    """One of `ANSWER_FORMS`, for a file of choices whose answers could be read in two ways."""
    header: str = ""
    """The header row of a CSV file that has none."""


@dataclass(slots=True)
class Row:
    number: int
    subject: str
    question: Json
    """As `geoshield.questions.engine` plays it, but with no `id` or `task` yet."""
    given: Any
    """The answer as the file has it."""
    labels: Sequence[str] = ()
    """The file's own names for the choices, if it has any."""


@dataclass
class Sheet:
    unit: str
    """What the file calls a row."""
    rows: list[Row] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    answer_column: str = ""
    answer_is: str = ""
    problems: list[str] = field(default_factory=list)

    def refuse(self, number: int, column: str, problem: object) -> None:
        """Note a problem. They are reported together, so that one correction of the file can mend several."""
        self.problems.append(f"{self.unit} {number}, column {shown(column)}: {problem}")
        if len(self.problems) == _MAX_SHOWN_PROBLEMS:
            raise RequestError(f"{'; '.join(self.problems)}; and perhaps more")

    def raise_problems(self) -> None:
        if self.problems:
            raise RequestError("; ".join(self.problems))


class _CellError(Exception):
    """Its arguments are the column and the problem."""


def read_questions(data: bytes, layout: Layout, grader: str) -> Sheet:
    if len(data) > LIMITS.file_bytes:
        raise TooLargeError(f"the file may be at most {LIMITS.file_bytes // 2**20} MiB")
    if data.startswith(_PARQUET):
        raise RequestError("is a Parquet file; save it as JSON Lines, as with a dataset's `to_json`")
    is_json = bool(re.match(rb"\s*(\{|\[\s*\{)", data[:4096].removeprefix(codecs.BOM_UTF8)))
    sheet = Sheet("line" if is_json else "row")
    records = _json_records(data) if is_json else _table_records(data, layout)
    # The lines of one file may have different keys.
    layouts: dict[tuple[str, ...], Layout] = {}
    for count, (number, record) in enumerate(records, start=1):
        if count > MAX_QUESTIONS:
            raise TooLargeError(f"the file has more than {MAX_QUESTIONS:,} questions")
        if (names := tuple(record)) not in layouts:
            layouts[names] = _find_columns(names, layout, grader, f"{sheet.unit} {number}")
            sheet.columns = sheet.columns or list(names)
            sheet.answer_column = layouts[names].answer
        try:
            sheet.rows.append(_read_row(number, record, layouts[names], grader, is_json))
        except _CellError as error:
            sheet.refuse(number, *error.args)
    if grader == "number":
        _check_numbers(sheet, may_have_decimal_commas=not is_json and b";" in data[:4096])
    _letter_answers(sheet, layout.answer_is)
    sheet.raise_problems()
    if not sheet.rows:
        raise RequestError("the file has no questions")
    return sheet


def _json_records(data: bytes) -> Iterator[tuple[int, Json]]:
    if max(data.count(b"\n"), data.count(b"\r")) > LIMITS.rows:
        raise TooLargeError(f"the file has more than {LIMITS.rows:,} lines")
    for number, line in enumerate(data.removeprefix(codecs.BOM_UTF8).splitlines(), start=1):
        if not line.strip():
            continue
        try:
            text = line.decode()
            if has_more_values(text, _MAX_LINE_VALUES):
                raise TooLargeError(f"more than {_MAX_LINE_VALUES:,} JSON values")
            if not isinstance(record := wire.loads(text), dict):
                raise RequestError("not a JSON object")
        except UnicodeDecodeError:
            raise RequestError(f"line {number} is not UTF-8 text; save the file as UTF-8") from None
        except RequestError as error:
            problem = str(error).replace("at line 1 column", "at column")
            raise RequestError(f"line {number}: {problem}; each line must hold one whole question") from None
        yield number, record


def _table_records(data: bytes, layout: Layout) -> Iterator[tuple[int, Json]]:
    heading = normalized(layout.question or "question")
    if layout.header:
        data = f"{layout.header}\n".encode() + data.removeprefix(codecs.BOM_UTF8)
    tables = read_tables(data, LIMITS, lambda cell: normalized(cell) == heading)
    if not tables:
        raise RequestError(
            f"no header row has the column {shown(heading)}; name the column of the questions, "
            "or give the header if the file has none"
        )
    if len(tables) > 1:
        names = " and ".join(shown(table.sheet) for table in tables[:2])
        raise RequestError(f"the sheets {names} both have questions; put them on one, or hide the others")
    [table] = tables
    header = [name.strip() for name in table.header]
    named = [normalized(name) for name in header if name]
    if len(set(named)) < len(named):
        raise RequestError(f"row {table.header_row}: two columns have the same name")
    width = max(place for place, name in enumerate(header, start=1) if name)
    for number, cells in table.rows:
        number -= bool(layout.header)
        if any(map(str.strip, cells[len(header) :])):
            raise RequestError(
                f"row {number}, column {len(header) + 1}: the row is longer than the header; "
                "a text that holds the separator needs quotes"
            )
        if any(map(str.strip, cells)):
            yield number, dict(zip(header[:width], chain(cells, [""] * width), strict=False))


def _find_columns(names: Sequence[str], layout: Layout, grader: str, place: str) -> Layout:
    """Return the layout with each column as this file spells it."""
    spelled = {normalized(name): name for name in names}

    def find(given: str, usual: Sequence[str] = (), required: bool = False) -> str:
        wanted = [normalized(given)] if given else usual
        found = next((spelled[name] for name in wanted if name in spelled), "")
        if not found and (given or required):
            known = ", ".join(map(shown, names[:30]))
            raise RequestError(f"{place}: there is no column {shown(given or usual[0])}, only {known}")
        return found

    question = find(layout.question, _USUAL_NAMES["question"], required=True)
    answer = find(layout.answer, _USUAL_NAMES["answer"], required=True)
    context, task = find(layout.context, _USUAL_NAMES["context"]), find(layout.task)
    choices = [find(name) for name in layout.choices]
    if choices and grader not in ("choice", "exact"):
        raise RequestError(f"the grader {grader} takes no choices")
    if not choices and grader in ("choice", "exact"):
        free = {key: name for key, name in spelled.items() if name not in (question, answer, context, task)}
        lettered = [name for key, name in free.items() if _CHOICE_COLUMN.fullmatch(key)]
        if all(len(name) == 1 for name in lettered):
            lettered = [free[letter] for letter in LETTERS.lower()[: len(lettered)] if letter in free]
        listed = [free[name] for name in _USUAL_NAMES["choices"] if name in free]
        choices = listed[:1] or (lettered if len(lettered) > 1 else [])
    return Layout(question, answer, context, choices, task)


def _read_row(number: int, record: Json, columns: Layout, grader: str, is_json: bool) -> Row:
    asked, choices = record[columns.question], [record[name] for name in columns.choices]
    if isinstance(asked, dict) and "stem" in asked:
        asked, choices = asked["stem"], [asked.get("choices")]
    question: Json = {"question": _text(asked, columns.question, required=True)}
    if context := _text(record.get(columns.context) if columns.context else "", columns.context):
        question["context"] = context
    texts, labels = _choices(choices, columns.choices or [columns.question])
    if sum(map(len, [*question.values(), *texts])) > MAX_QUESTION_CHARS:
        raise _CellError(
            columns.question, f"with context and choices, over {MAX_QUESTION_CHARS:,} characters"
        )
    given = record[columns.answer]
    question["answers"] = _answers(given, columns.answer, grader, is_json)
    if texts:
        question["choices"] = texts
    elif grader == "choice":
        raise _CellError([*columns.choices, "choices"][0], "the question has no choices")
    subject = _text(record[columns.task], columns.task, required=True) if columns.task else ""
    return Row(number, subject, question, given, labels)


def _text(value: Any, column: str, required: bool = False) -> str:
    if isinstance(value, DateText):
        raise _CellError(
            column, "the spreadsheet has made a date of it; format the column as text and retype it"
        )
    if isinstance(value, dict | list):
        raise _CellError(column, f"must be text, not {shown(value)}")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value).strip().replace("\r\n", "\n").replace("\r", "\n")
    if text in _FORMULA_ERRORS:
        raise _CellError(column, f"holds the error {text} of a spreadsheet's formula")
    if required and not text:
        raise _CellError(column, "is empty")
    return text


def _as_list(value: Any) -> Any:
    """Return the list or object that a cell spells as JSON, Python or NumPy does, or else the value."""
    if (
        isinstance(value, str)
        and re.match(r"""\s*(\[|\{\s*['"])""", value)
        and len(value) <= MAX_QUESTION_CHARS
    ):
        for parse in (wire.loads, _python_literal):
            try:
                return parse(value.strip())
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value


def _python_literal(text: str) -> Any:
    """pandas and Hugging Face write lists to CSV as NumPy prints them: `['a' 'b']`, which Python joins."""
    return ast.literal_eval(
        _NUMPY_PIECE.sub(lambda piece: (piece["item"] or "") + "," * bool(piece["gap"]), text)
    )


def _split(text: str) -> list[str]:
    """Split at bars, unless they are mathematics, as in |x| or P(A|B)."""
    if "|" not in text:
        return [text]
    pieces = [piece.strip() for piece in text.split("|")]
    whole = all(piece and sum(map(piece.count, "([{")) == sum(map(piece.count, ")]}")) for piece in pieces)
    return pieces if whole else [text]


def _choices(cells: list[Any], columns: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the choices' texts, and their labels if the file gives any."""
    labels: list[Any] = []
    if len(cells) == 1:
        match _as_list(cells[0]):
            case {"text": list(cells), "label": list(labels)} if len(cells) == len(labels):
                pass
            case dict(by_label) if by_label:
                labels, cells = list(by_label), list(by_label.values())
            case list(items) if all(isinstance(each, dict) and "text" in each for each in items):
                labels, cells = [each.get("label") for each in items], [each["text"] for each in items]
            case list(cells):
                pass
            case other:
                cells = _split(_text(other, columns[0]))
        columns = [columns[0]] * len(cells)
    texts = [_text(cell, column) for cell, column in zip(cells, columns, strict=False)]
    while texts and not texts[-1]:
        texts.pop()
    if "" in texts:
        raise _CellError(columns[texts.index("")], "a choice is empty, and a later one is not")
    if len(texts) == 1 or len(texts) > len(LETTERS):
        raise _CellError(
            columns[0], f"a question needs 2 to {len(LETTERS)} choices, as a list or between bars"
        )
    return texts, [normalized(str(name)) for name in labels[: len(texts)] if name is not None]


def _answers(given: Any, column: str, grader: str, is_json: bool) -> list[str]:
    # A cell like [0, 1] may be the answer itself, so only a list of quoted texts is taken as several.
    if isinstance(given, str) and re.match(r"""\s*(\[\s*['"]|\{\s*['"](text|answer_start)['"])""", given):
        given = _as_list(given)
    if isinstance(given, dict) and "text" in given:
        given = given["text"]
    if isinstance(given, list):
        answers = [_text(each, column, required=True) for each in given or [""]]
    elif _FINAL_MARK in (text := _text(given, column, required=True)):
        answers = [_text(text.rpartition(_FINAL_MARK)[2], column, required=True)]
    elif grader == "number" and (boxed := _BOXED.findall(text)):
        answers = boxed[-1:]
    else:
        # JSON has lists for several answers, so a bar in it is part of one, as in `ls | wc`.
        answers = [text] if is_json else _split(text)
    if max(map(len, answers)) > wire.MAX_TEXT_CHARS:
        raise _CellError(
            column, f"is longer than the {wire.MAX_TEXT_CHARS:,} characters that agents may send"
        )
    return list(dict.fromkeys(answers))


def _check_numbers(sheet: Sheet, may_have_decimal_commas: bool) -> None:
    """Refuse what is no number, and 1,234 or 1.234 where the file leaves open which number it is."""
    answers = [(row, answer) for row in sheet.rows for answer in row.question["answers"]]
    unclear = {
        answer: match[1] for _, answer in answers if (match := _THOUSANDS_OR_DECIMALS.fullmatch(answer))
    }
    commas = any(re.fullmatch(r"[^,.]*,[^,.]*", answer) for _, answer in answers if answer not in unclear)
    doubtful = ",." if commas else "," if may_have_decimal_commas else ""
    for row, answer in answers:
        if sole_number(answer) is None:
            sheet.refuse(row.number, sheet.answer_column, f"{shown(answer)} is not a number")
        elif (
            unclear.get(answer, "-") in doubtful
            and isinstance(row.given, str)
            and _FINAL_MARK not in row.given
        ):
            advice = "leave out a separator of thousands, or add a 0 to the decimals"
            sheet.refuse(row.number, sheet.answer_column, f"{shown(answer)} could be two numbers; {advice}")


def _by_letter(row: Row, answer: str) -> int | None:
    if row.labels:
        return row.labels.index(name) if (name := normalized(answer)) in row.labels else None
    return letter_index(answer)


def _by_text(row: Row, answer: str) -> int | None:
    choices = row.question["choices"]
    if answer in choices:
        return int(choices.index(answer))
    return next((index for index, text in enumerate(choices) if normalized(text) == normalized(answer)), None)


def _by_letter_or_text(row: Row, answer: str) -> int | None:
    index = _by_text(row, answer)
    return _by_letter(row, answer) if index is None else index


_Reading = Callable[[Row, str], int | None]
ANSWER_FORMS: dict[str, _Reading] = {
    "letter": _by_letter,
    "text": _by_text,
    "from-0": lambda row, answer: whole_number(answer),
    "from-1": lambda row, answer: None if (number := whole_number(answer)) is None else number - 1,
}


def _letters(row: Row, reading: _Reading) -> str | None:
    """Return the letters of a row's right choices, or None if its answers cannot be read in this way."""
    choices = row.question["choices"]
    # A choice's text may itself have a bar.
    is_whole = isinstance(row.given, str) and row.given.strip() in choices
    right = set()
    for answer in [row.given.strip()] if is_whole else row.question["answers"]:
        index = reading(row, answer)
        if index is None or not 0 <= index < len(choices):
            return None
        right.add(choices[index])
    return "".join(letter for letter, text in zip(LETTERS, choices, strict=False) if text in right)


def _letter_answers(sheet: Sheet, answer_is: str) -> None:
    """Turn the answers to questions with choices into letters.

    One way of reading must fit the whole file, since 2 can be a choice's text, the second or the third.
    """
    rows = [row for row in sheet.rows if "choices" in row.question]
    if not rows:
        return
    forms = {answer_is: ANSWER_FORMS[answer_is]} if answer_is else ANSWER_FORMS
    read = {name: [_letters(row, reading) for row in rows] for name, reading in forms.items()}
    fitting = [name for name, letters in read.items() if None not in letters]
    if "letter" in fitting and any(row.labels for row in rows):
        fitting = ["letter"]
    elif "from-0" in fitting and all(type(row.given) is int for row in rows):
        # JSON's integers index a list, as in MMLU.
        fitting = ["from-0"]
    elif not fitting and not answer_is:
        read["letter or text"] = [_letters(row, _by_letter_or_text) for row in rows]
    sheet.answer_is = fitting[0] if fitting else min(read, key=lambda name: read[name].count(None))
    for place, (row, letters) in enumerate(zip(rows, read[sheet.answer_is], strict=True)):
        if letters is None:
            sheet.refuse(row.number, sheet.answer_column, f"{shown(row.given)} is none of the choices")
        elif rivals := [name for name in fitting if read[name][place] != letters]:
            problem = f"{shown(row.given)} can be read as {sheet.answer_is} or as {rivals[0]}"
            sheet.refuse(
                row.number, sheet.answer_column, f"{problem}; say what the answers are (--answer-is)"
            )
            return
        row.question["answers"] = list(letters or "")

"""Question sets, from an organizer's file to a bundle that verifies. Every row here is made up."""

import csv
import io
import json
from datetime import date

import numpy as np
import openpyxl
import pytest
from django.core.management import CommandError, call_command

from geoshield.engine import Case
from geoshield.errors import RequestError
from geoshield.questions.graders import grade
from geoshield.registry import get_engine
from rounds.models import PackPart
from rounds.questions.reading import Layout, read_questions
from tests.factories import make_round

AS_EXCEL_SAVES = (
    '\ufeffQuestion;Answer\r\n"Which sea has no coast?";Sargasso | the Sargasso\r\n"What is 9 ÷ 2?";4,5\r\n'
    '\r\n"Name the colour of coal.\r\nOne word.";black\r\n'
).encode()
METALS = ["tin", "gold", "lead", "zinc"]
ARC_CHOICES = {"text": np.array(METALS), "label": np.array([*"ABCD"], object)}


def lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def read(data, grader="exact", **layout):
    data = data.encode() if isinstance(data, str) else data
    return [row.question for row in read_questions(data, Layout(**layout), grader).rows]


def numbered(count, start=0):
    return "question,answer\n" + "".join(f"Riddle {n}?,secret-{n}-\n" for n in range(start, start + count))


@pytest.fixture
def load(db, tmp_path):
    def load(name, text, *options):
        (tmp_path / "set.csv").write_text(text)
        out = io.StringIO()
        call_command("loadquestions", name, str(tmp_path / "set.csv"), *options, stdout=out)
        return out.getvalue()

    return load


def sides(name):
    """The texts of a set's practice questions, and of its ranked ones."""
    engine = get_engine(name)
    seeds = [Case(task.task_id, seed) for task in engine.tasks for seed in range(100)]
    parts = PackPart.objects.filter(benchmark__engine_id=engine.id)
    ranked = {case["question"] for part in parts for case in json.loads(part.cases)}
    return {engine.start(case).observe()["question"] for case in seeds}, ranked


@pytest.mark.parametrize(
    ("grader", "tolerance", "right", "answer", "score"),
    [
        ("exact", 0, "Tromsø  Å", " TROMSØ a\u030a ", 1),
        ("exact", 0, "Tromsø", "Tromso", 0),
        ("number", 0, "4,5", "4.50", 1),
        ("number", 0, "1200", "3 boxes cost $1,200.", 1),
        ("number", 0, "-0.5", "\u22121/2", 1),
        ("number", 0, "5", "-5", 0),
        ("number", 0, "5", "5, 6 or 7", 0),
        ("number", 0, "1000000000000", "1000000000001", 0),
        ("number", 0, "0.30000000000000004", ".3", 1),
        ("number", 0.1, "2.2", "2.3", 1),
        ("number", 0.1, "2.2", "2.31", 0),
        ("number", 0, "9", "9" * 7000, 0),
        ("number", 0, "25", "25 m²", 1),
        ("number", 0, "9.8", "9.8 m s^-2", 1),
        ("number", 0, "-1½", "-1.5", 1),
        ("number", 0, "3e8", "3 \u00d7 10⁸", 1),
        ("number", 0, "3", "2^3", 0),
        ("number", 0, "23", "2³", 0),
        ("exact", 0, "2³", "23", 0),
        ("exact", 0, "2³", "2^3", 1),
        ("exact", 0, "H₂O m²", "h2o m2", 1),
        ("fuzzy", 0.15, "Mediterranean", "mediteranean", 1),
        ("fuzzy", 0.15, "Austria", "Algeria", 0),
        ("tokens", 0, "the red fox", "A fox!", 2 / 3),
        ("tokens", 0, "the", "", 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_graders(grader, tolerance, right, answer, score):
    assert grade(grader, tolerance, {"answers": [right]}, answer) == score


def test_a_choice_is_named_by_its_letter_or_text_and_only_one_can_be():
    question = {"choices": METALS, "answers": ["B"]}
    tried = ["B", "(b)", "Gold ", "B. gold", "A", "B. tin", "A B", "1", "tin | gold"]
    assert [grade("choice", 0, question, answer) for answer in tried] == [1] * 4 + [0] * 5


def test_a_spreadsheet_as_it_is_saved():
    assert read(AS_EXCEL_SAVES) == [
        {"question": "Which sea has no coast?", "answers": ["Sargasso", "the Sargasso"]},
        {"question": "What is 9 ÷ 2?", "answers": ["4,5"]},
        {"question": "Name the colour of coal.\nOne word.", "answers": ["black"]},
    ]
    assert read("question,answer\nQ,P(A|B)\n")[0]["answers"] == ["P(A|B)"]


@pytest.mark.parametrize(
    ("data", "layout"),
    [
        (lines({"question": "Q", "subject": "s", "choices": METALS, "answer": 1}), {}),
        ("Q,tin,gold,lead,zinc,B\n", {"header": "question,A,B,C,D,answer"}),
        (lines({"question": "Q", "choices": {"text": METALS, "label": [*"1234"]}, "answerKey": "2"}), {}),
        (
            lines(
                {
                    "question": {
                        "stem": "Q",
                        "choices": [{"text": t, "label": n} for t, n in zip(METALS, "ABCD", strict=True)],
                    },
                    "answerKey": "B",
                }
            ),
            {},
        ),
        (f'question,choices,answer\nQ,"{METALS}",Gold\n', {}),
        (f'question,choices,answer\nQ,"{np.array(METALS, object)}",B\n', {}),
        (f'question,choices,answer\nQ,"{ARC_CHOICES}",B\n', {}),
        (
            "question,Option 1,Option 2,Option 3,Option 4,answer\nQ,tin,gold,lead,zinc,2\n",
            {"answer_is": "from-1"},
        ),
    ],
    ids=["MMLU", "MMLU's CSV", "ARC", "ARC's own files", "pandas", "NumPy", "NumPy in ARC", "columns"],
)
def test_the_shapes_of_multiple_choice(data, layout):
    assert read(data, "choice", **layout) == [{"question": "Q", "choices": METALS, "answers": ["B"]}]


def test_several_answers_as_hugging_face_saves_them_and_a_bar_in_json():
    answers = np.array(["Nile", "l'eau 'array(1 2)'", "the Nile " * 20 + "too"], object)
    for cell in (answers, {"text": answers, "answer_start": np.array([0, 4, 9], np.int32)}):
        csv.writer(file := io.StringIO()).writerows([["question", "answer"], ["Q", cell]])
        assert read(file.getvalue())[0]["answers"] == list(answers)
    assert read(lines({"question": "Q", "answer": "ls | wc -l"}))[0]["answers"] == ["ls | wc -l"]


def test_a_worked_solution_gives_its_marked_number():
    [question] = read(lines({"question": "Q", "answer": "2*600=<<2*600=1200>>1200\n#### 1,200"}), "number")
    assert [grade("number", 0, question, answer) for answer in ("1200", "1.2")] == [1, 0]


@pytest.mark.parametrize(
    ("data", "grader", "message"),
    [
        (AS_EXCEL_SAVES, "number", "^row 2, column 'Answer': 'Sargasso' is not a number.*row 5, column"),
        ("question,answer\nQ,1\nR,\n", "exact", "^row 3, column 'answer': is empty"),
        ("question,answer\nQ,Paris, France\n", "exact", "^row 2, column 3: .* needs quotes"),
        ("question;answer\nQ;1,250\n", "number", "^row 2, column 'answer': '1,250' could be two numbers"),
        ("question,A,B,C,answer\nQ,x,y,z,2\n", "choice", "^row 2, .* as from-0 or as from-1"),
        ("question,A,B,answer\nQ,x,y,A\nR,x,y,C\n", "choice", "^row 3, column 'answer': 'C' is none of"),
        ("question,answer\nQ,A\n", "choice", "^row 2, column 'choices': the question has no choices"),
        ("question,solution\nQ,A\n", "exact", "no column 'answer', only 'question', 'solution'"),
        ('{"question": "Q", "answer": 1}\n{"question"', "exact", "^line 2: not valid JSON"),
        ("question,answer\nQ,#N/A\n", "exact", "^row 2, column 'answer': holds the error #N/A"),
        ("question,answer\nQ,10³\n", "number", "^row 2, column 'answer': '10³' is not a number"),
        ('question,answer\n"Two\nlines",a\nQ,"Hamlet\nR,c\n', "exact", "^line 4 has an unclosed quote"),
        ('question,answer\n"Q,a\nR,b\n"S, too",c\n', "exact", "^line 2 has an unclosed quote"),
        ("PAR1", "exact", "is a Parquet file"),
        ("question,answer\n", "exact", "has no questions"),
    ],
)
def test_a_bad_row_refuses_the_file(data, grader, message):
    with pytest.raises(RequestError, match=message):
        read(data, grader)


def test_a_workbook_is_read_unless_it_has_made_a_date_of_an_answer():
    def workbook(answer, shown_as=None):
        book, file = openpyxl.Workbook(), io.BytesIO()
        for row in (["Spring quiz"], ["Question", "Answer"], ["Q", answer]):
            book.active.append(row)
        if shown_as:
            book.active["B3"].number_format = shown_as
        book.save(file)
        return file.getvalue()

    assert read(workbook(12.0)) == [{"question": "Q", "answers": ["12"]}]
    shown = {
        (0.07, "0%"): "7%",
        (0.125, "0.0%"): "12.5%",
        (2.5, "0.00"): "2.50",
        (2.675, "#,##0.00;[Red]-#,##0.00"): "2.68",
        (1 / 3, "# ?/?"): "1/3",
        (0.00125, "0.00E+00"): "0.00125",
    }
    assert {cell: read(workbook(*cell))[0]["answers"][0] for cell in shown} == shown
    with pytest.raises(RequestError, match=r"row 3, column 'Answer': .* a date"):
        read(workbook(date(2027, 1, 2)))


def test_a_column_makes_tasks_and_a_repeat_stays_on_one_side(load):
    rows = [
        f"{text} {n}{mark},x,{topic}"
        for n in range(20)
        for text, mark, topic in (("Q", "?", "art"), ("q ", "", "law"))
    ]
    summary = load("quiz", "\n".join(["question,answer,topic", *rows]), "--task", "topic")
    assert "quiz/1 to quiz/2" in summary
    assert "32 for rounds and 8 for practice" in summary
    assert [task.name for task in get_engine("quiz").tasks] == ["art", "law"]
    practice, ranked = ({text.strip("Qq ?") for text in side} for side in sides("quiz"))
    assert (len(practice), practice & ranked) == (4, set())


def test_a_set_is_replaced_until_a_round_opens_and_no_question_changes_sides(load):
    load("quiz", numbered(10))
    assert "Replaced quiz," in load("quiz", numbered(20))
    assert "unchanged" in load("quiz", numbered(20))
    practice, ranked = sides("quiz")
    round = make_round(tasks=["quiz/1"], episodes_per_task=2)
    round.pack_parts.set(PackPart.objects.all())
    assert "quiz-v2/1" in load("quiz", numbered(40), "--practice", "0.5")
    assert sides("quiz") == (practice, ranked)
    new_practice, new_ranked = sides("quiz-v2")
    assert (practice <= new_practice, ranked <= new_ranked, len(new_practice)) == (True, True, 20)
    with pytest.raises(CommandError, match="triage is an installed environment"):
        load("triage", numbered(5))

from dataclasses import fields
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from accounts.management.base import OrganizerCommand
from geoshield.errors import RequestError
from geoshield.questions.graders import GRADERS
from rounds.definition import blame
from rounds.questions.loading import DEFAULT_PRACTICE, draft_set
from rounds.questions.reading import ANSWER_FORMS, LIMITS, Layout, read_questions


class Command(OrganizerCommand):
    help = "Make the environment NAME from a CSV, xlsx or JSON Lines file of questions and answers."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("name", metavar="NAME")
        add("file", metavar="FILE", type=Path)
        add("--question", metavar="COLUMN", default="", help="the column of the questions (question)")
        add("--answer", metavar="COLUMN", default="", help="the column of the right answers (answer)")
        add("--context", metavar="COLUMN", default="", help="a text to show with each question (context)")
        add(
            "--choices", metavar="COLUMN", nargs="+", default=(), help="a list, or one column for each choice"
        )
        add("--task", metavar="COLUMN", default="", help="makes a task of each value, such as a subject")
        add("--grader", choices=GRADERS, default="exact", help="how answers are scored (%(default)s)")
        add("--tolerance", type=float, help="how far off a number may be (0), or a fuzzy answer (0.15)")
        add("--practice", type=float, default=DEFAULT_PRACTICE, help="the share for practice (%(default)s)")
        add("--answer-is", choices=ANSWER_FORMS, default="", help="how the answers name a choice, if unclear")
        add("--header", default="", help="for a CSV file without one, like question,A,B,C,D,answer")

    def handle(self, *args: Any, name: str, file: Path, grader: str, **options: Any) -> None:
        layout = Layout(**{field.name: options[field.name] for field in fields(Layout)})
        with blame(str(file)):
            try:
                with file.open("rb") as opened:
                    data = opened.read(LIMITS.file_bytes + 1)
            except OSError as error:
                raise RequestError(f"cannot be read: {error.strerror}") from None
            sheet = read_questions(data, layout, grader)
        draft = draft_set(name, sheet, grader, options["tolerance"], options["practice"])
        self.stdout.write(draft.save(None).summary)

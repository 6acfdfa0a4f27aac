from typing import Any

from django.core.management import CommandError, CommandParser

from accounts.management.base import OrganizerCommand
from leaderboard import grades, runs
from rounds.access import round_named


class Command(OrganizerCommand):
    help = "Print a round's grades as CSV: a row for each person, by their team when the round closed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("--for", choices=grades.GRADE_BOOKS, help="print what this grade book imports")
        parser.add_argument("--points", help="with --for: the mark for a score of 1 (default: 100)")

    def handle(self, *args: Any, slug: str, **options: Any) -> None:
        round = round_named(slug)
        if book := options["for"]:
            points = grades.parse_points(options["points"] or grades.DEFAULT_POINTS)
            self.stdout.write(grades.GRADE_BOOKS[book](round, grades.grades(round), points), ending="")
        elif options["points"]:
            raise CommandError("--points needs --for")
        else:
            self.stdout.write(grades.to_csv(grades.grades(round)), ending="")
        if round.withdrawn_at:
            self.stderr.write(f"There are no marks: {slug} is withdrawn.", style_func=str)
        elif not round.published_at:
            note = f"These marks are provisional, and may change: {slug} is not published yet."
            if waiting := runs.pending(round).count():
                note += f" Submissions still queued or running: {waiting:,}."
            self.stderr.write(note, style_func=str)

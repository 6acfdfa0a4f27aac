from typing import Any

from django.core.management import CommandParser

from accounts.management.base import OrganizerCommand
from leaderboard import reruns
from rounds.access import round_named


class Command(OrganizerCommand):
    help = "Re-run the run that counts for each team in a round. Until publication, --undo takes it back."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--reason", default="A ruling on the whole round", help="for the log")
        parser.add_argument("--undo", action="store_true", help="undo the round's last re-run")
        parser.add_argument("--dry-run", action="store_true", help="say what it would do, and stop")

    def handle(self, slug: str, reason: str, undo: bool, dry_run: bool, **_: Any) -> None:
        round = round_named(slug)
        preview, act = (
            (reruns.consequences_of_undoing, reruns.undo) if undo else (reruns.consequences, reruns.rerun)
        )
        self.stderr.write("\n".join(preview(round)), style_func=str)
        if not dry_run:
            self.stdout.write(act(round, None, reason))

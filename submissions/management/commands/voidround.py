from typing import Any

from django.core.management import CommandParser

from accounts.management.base import OrganizerCommand
from rounds.access import round_named
from submissions.intake import eligibility
from submissions.intake.corrections import withdraw_round


class Command(OrganizerCommand):
    help = "Withdraw a round for good. Its unfinished runs are cancelled, and nothing is erased."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("--reason", required=True, metavar="TEXT", help="Shown on the round's page.")

    def handle(self, *args: Any, slug: str, reason: str, **options: Any) -> None:
        round = round_named(slug)
        withdraw_round(round, None, reason)
        eligibility.reconcile()
        self.stdout.write(f"Withdrew {' and '.join(stage.slug for stage in round.linked_rounds)}.")

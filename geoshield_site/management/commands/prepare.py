from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.db import connection

from accounts.management.base import OrganizerCommand
from geoshield_site.database.sqlite3.integrity import require_intact
from geoshield_site.first_start import ORGANIZER, ensure_organizer, ensure_rounds, sample_team
from rounds.first_rounds import ensure_plugin_rounds
from rounds.models import Round
from rounds.task_facts import baseline_agents


class Command(OrganizerCommand):
    help = "Migrate the database. On the first start, also make two rounds and an organizer."

    def add_arguments(self, parser: ArgumentParser) -> None:
        # For `up --demo`, which reads the sample team's slug, its token and its entries from the last line.
        parser.add_argument("--demo", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, demo: bool, **options: Any) -> None:
        if connection.vendor == "sqlite":
            require_intact(Path(connection.settings_dict["NAME"]), every_page=True)
        call_command("migrate", verbosity=0)
        ensure_rounds()
        sample = sample_team() if demo else None
        # Shown at once, so that no later failure leaves an organizer whose password nobody saw.
        if password := ensure_organizer():
            self.stdout.write("The organizer's login, shown this once:")
            self.print_login("organize", ORGANIZER, password)
        if sample:
            team, token = sample
            entries = [f"{round.slug}:{_sample_agent(round)}" for round in ensure_plugin_rounds()]
            self.stdout.write(" ".join([team.slug, token, *entries]))


def _sample_agent(round: Round) -> str:
    return "rules" if "rules" in baseline_agents(round.task_facts) else "random"

from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from django.urls import reverse

from accounts.management.base import OrganizerCommand
from geoshield.commands.progress import progress_bar
from geoshield.parallel import usable_cores
from leaderboard import baselines, bundling, publishing
from rounds.access import round_named


class Command(OrganizerCommand):
    help = "Publish a closed round: its final board, its key and its bundle. This cannot be undone."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--dry-run", action="store_true", help="say what publishing would do, and stop")

    def handle(self, slug: str, dry_run: bool, **_: Any) -> None:
        round = round_named(slug)
        publishing.refuse_for(round, publishing.unsettled(round))
        self.stderr.write("\n".join(publishing.consequences(round)), style_func=str)
        if dry_run:
            return
        for each in round.linked_rounds:
            if left := baselines.episodes_left(each):
                self.stdout.write(f"Playing the last {left:,} episodes of the baselines.")
                with progress_bar("Playing", left) as advance:
                    baselines.play_all(each, usable_cores(), advance)
        episodes = sum(map(bundling.episode_count, round.linked_rounds))
        with progress_bar("Verifying", episodes) as advance:
            bundle = publishing.publish(round, None, advance)
        self.stdout.write(f"Published {slug}.")
        self.stdout.write(f"  Board:   {settings.SITE_URL}{reverse('round', args=[slug])}")
        self.stdout.write(f"  Bundle:  {settings.SITE_URL}{reverse('round-bundle', args=[slug])}")
        self.stdout.write(f"  SHA-256: {bundle.digest}")

from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.utils import timezone

from accounts.management.base import OrganizerCommand
from geoshield import GeoShieldError
from geoshield_site import maintenance
from rounds.log import record
from rounds.lost_time import LONGEST_OUTAGE, extend_rounds

_MINUTE = timedelta(minutes=1)


class Command(OrganizerCommand):
    help = "Have the proxy show a page that says when the site returns, or take that page down."

    def add_arguments(self, parser: ArgumentParser) -> None:
        steps = parser.add_subparsers(dest="step", required=True)
        start = steps.add_parser("start", help="Put the page up, or change what it says.")
        start.add_argument("--minutes", type=int, required=True, help="How long from now the site is away.")
        start.add_argument("--message", default="", help="A sentence for visitors.")
        end = steps.add_parser("end", help="Take the page down.")
        end.add_argument("--extend", action="store_true", help="Extend open rounds by the time lost.")

    def handle(self, *args: Any, step: str, **options: Any) -> None:
        if step == "start":
            self._start(options["minutes"], options["message"])
        else:
            self._end(options["extend"])

    def _start(self, minutes: int, message: str) -> None:
        if not 0 < minutes <= LONGEST_OUTAGE / _MINUTE:
            raise GeoShieldError(f"--minutes must be from 1 to {LONGEST_OUTAGE // _MINUTE:,}")
        until = timezone.now() + minutes * _MINUTE
        maintenance.start(until, message)
        self.stdout.write(f"The proxy now says that the site returns at about {until:%F %H:%M} UTC.")
        self.stdout.write("Stop the site now, or its workers will go on with agents that cannot reach it.")

    def _end(self, extend: bool) -> None:
        since, until = maintenance.started_at(), timezone.now()
        # First, so that the page stays up and the command can be repeated if the database fails.
        outcomes = extend_rounds(since, until, None) if extend else []
        record(None, "maintenance", "site", since=since.isoformat(), until=until.isoformat())
        maintenance.end()
        self.stdout.write(f"The site was away from {since:%F %H:%M} to {until:%F %H:%M} UTC.")
        for outcome in outcomes:
            self.stdout.write(outcome)

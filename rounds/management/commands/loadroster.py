from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from accounts import pending_mail
from accounts.management.base import OrganizerCommand
from accounts.models import User
from geoshield.errors import RequestError
from rounds.access import round_named
from rounds.definition import blame
from rounds.roster.loading import check_roster, links_csv, load_roster
from rounds.roster.reading import LIMITS, Roster, read_roster

# Where `geoshield up` listens unless it is told otherwise.
_DEFAULT_ORIGIN = "http://127.0.0.1:7860"


class Command(OrganizerCommand):
    help = (
        "Create the people and teams of a CSV or xlsx file with the columns email and perhaps name, team "
        "and id. Their password links are mailed, or printed as CSV if the site sends no mail."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument("--round", metavar="SLUG", help="admit the teams to this round")
        parser.add_argument("--domain", default="", help="the mail domain of logins that are not addresses")
        parser.add_argument("--dry-run", action="store_true", help="say what would change, and stop")
        parser.add_argument("--links", action="store_true", help="print the links even if they are mailed")

    def handle(
        self, *args: Any, file: Path, round: str | None, dry_run: bool, links: bool, **options: Any
    ) -> None:
        target, origin = round_named(round) if round else None, settings.SITE_URL or _DEFAULT_ORIGIN
        with blame(str(file)):
            roster = _read(Path(file), options["domain"])
            if dry_run:
                self._tell(*check_roster(roster, target).summary(), "This was a dry run.")
                return
            self._tell(*load_roster(roster, target, None, origin))
        if not settings.SITE_URL:
            self._tell(f"Links start with {origin}, since SITE_URL is not set.")
        if links or not settings.GEOSHIELD_SENDS_MAIL:
            people = User.objects.filter(email__in=[person.email for person in roster.people])
            self.stdout.write(links_csv(people.select_related("team").order_by("email"), origin), ending="")
        try:
            pending_mail.send_due()
        except OSError as error:
            self._tell(
                f"The mail server failed ({error}). The sweeper goes on trying; --links prints the links."
            )

    def _tell(self, *lines: str) -> None:
        """Write to standard error, which leaves standard output to the CSV."""
        self.stderr.write("\n".join(lines), style_func=str)


def _read(path: Path, domain: str) -> Roster:
    try:
        with path.open("rb") as file:
            return read_roster(file.read(LIMITS.file_bytes + 1), domain)
    except OSError as error:
        raise RequestError(f"cannot be read: {error.strerror}") from None

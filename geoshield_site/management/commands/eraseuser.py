from typing import Any

from django.core.management import CommandParser

from accounts.management.base import OrganizerCommand
from accounts.models import User
from accounts.names import clean_address
from geoshield.errors import RequestError
from organize import erasure


class Command(OrganizerCommand):
    help = "Erase a person's account for good, and list the text that may still name them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email", metavar="EMAIL")
        parser.add_argument("--dry-run", action="store_true", help="say what erasing would do, and stop")

    def handle(self, *args: Any, email: str, dry_run: bool, **options: Any) -> None:
        user = User.objects.filter(email=clean_address(email)).first()
        if user is None:
            raise RequestError(f"no account has the address {clean_address(email)}")
        sentences = erasure.consequences(user)
        left = erasure.preview_mentions(user) if dry_run else erasure.describe(erasure.erase(user, None))
        self.stdout.write("\n".join([*sentences, *left, "This was a dry run." if dry_run else "Erased."]))

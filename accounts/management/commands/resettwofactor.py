from typing import Any

from django.core.management import CommandError, CommandParser

from accounts import two_factor
from accounts.management.base import OrganizerCommand
from accounts.models import User
from accounts.names import clean_address


class Command(OrganizerCommand):
    help = (
        "Remove an account's authenticator app, recovery codes and API tokens, so that it can sign in again."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email", metavar="EMAIL")

    def handle(self, *args: Any, email: str, **options: Any) -> None:
        user = User.objects.filter(email=clean_address(email)).first()
        if user is None:
            raise CommandError(f"no account has the address {email}")
        two_factor.reset(user, None)
        self.stdout.write(f"{user.email} can now sign in without a code, and set up a new app under Account.")

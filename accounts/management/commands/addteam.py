from typing import Any

from django.core.management import CommandParser

from accounts.management.base import OrganizerCommand
from accounts.organizers import add_team_of
from accounts.tokens import issue_token


class Command(OrganizerCommand):
    help = "Create a team and its members. The last line printed is the captain's API token."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument(
            "--email",
            required=True,
            action="append",
            help="a member's address; repeatable, the captain's first",
        )

    def handle(self, *args: Any, name: str, email: str | list[str], **options: Any) -> None:
        # `call_command("addteam", email="…")` passes one address as it is.
        team, members = add_team_of(name, [email] if isinstance(email, str) else email)
        self.stdout.write(f"Created the team {team.name}")
        self.stdout.write(f"  Slug:     {team.slug}")
        for member, password in members:
            self.print_login("team", member.email, password)
        token = issue_token(members[0].user, "addteam")
        self.stdout.write("API token, shown this once:")
        self.stdout.write(token)

import os
from typing import Any

from django.core.management import CommandParser

from accounts.management.base import OrganizerCommand
from submissions.openenv_servers import DEFAULT_MAX_STEPS, save_candidate, try_candidate


class Command(OrganizerCommand):
    help = (
        "Play an episode on a running OpenEnv server, and add it as an environment. "
        "Give its bearer token, if it has one, in the variable OPENENV_TOKEN."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("url", metavar="URL")
        parser.add_argument(
            "--max-steps",
            metavar="N",
            type=int,
            default=DEFAULT_MAX_STEPS,
            help="where an episode is cut off (%(default)s)",
        )
        parser.add_argument(
            "--returns",
            metavar=("LOW", "HIGH"),
            nargs=2,
            type=float,
            default=(0.0, 1.0),
            help="the sums of rewards that score 0 and 1 (0 1)",
        )
        parser.add_argument("--description", default="", help="what agents are to do (the server's own)")

    def handle(self, *args: Any, name: str, url: str, **options: Any) -> None:
        token, (low, high) = os.environ.get("OPENENV_TOKEN", ""), options["returns"]
        candidate = try_candidate(name, url, token, options["max_steps"], (low, high), options["description"])
        self.stdout.write("\n".join([save_candidate(candidate, None), *candidate.trial.findings()]))

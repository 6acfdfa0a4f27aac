from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from accounts.management.base import OrganizerCommand
from event import look
from event.files import load_event
from rounds.definition import blame


class Command(OrganizerCommand):
    help = "Set the event's name, look and pages from a TOML file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        with blame(str(file)):
            changed = load_event(Path(file))
        if changed:
            look.wait_for_other_processes()
        outcome = f"Changed: {', '.join(changed)}." if changed else "Nothing has changed."
        self.stdout.write(f"Loaded {look.current().name}. {outcome}")

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from geoshield_site.backup import write_backup


class Command(BaseCommand):
    help = "Write the whole database to one file. The site may keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        rows, earlier = write_backup(file)
        if earlier:
            self.stdout.write(f"The earlier {file} is kept as {earlier}.")
        self.stdout.write(
            f"Wrote {rows:,} rows to {file}. It holds the rounds' secret keys: keep it private."
        )
        self.stdout.write("It does not hold SECRET_KEY, which opens agents' secrets: keep that too.")

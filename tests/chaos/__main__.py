import os
import signal
import sys
import tempfile
import uuid
from pathlib import Path

import click
import django


@click.command(context_settings={"show_default": True})
@click.option("--faults", "count", type=click.IntRange(1), default=1000, help="About one strikes a second.")
@click.option("--seed", default=1, help="Chooses the faults, their targets and their times.")
def main(count, seed):
    """Run a competition under faults, on servers of its own. Exits with 1 if anything went wrong."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.chaos.competition import run

    logs = Path(tempfile.gettempdir(), f"geoshield-chaos-{uuid.uuid4().hex[:8]}")
    report = run(count, seed, logs)
    click.echo(f"{report.faults.total():,} faults, seed {seed}")
    for name, number in (*report.faults.most_common(), *report.figures.items()):
        click.echo(f"{number:>8,}  {name.replace('_', ' ')}")
    if report.problems:
        sys.exit("\n".join(["Failed:", *report.problems, f"The logs are in {logs}."]))
    click.echo("Every episode was stored once, with the score of a quiet run. Quotas and boards are right.")


# The site's processes are in sessions of their own, so they would outlive a plain SIGTERM.
signal.signal(signal.SIGTERM, signal.default_int_handler)
main()

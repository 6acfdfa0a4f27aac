"""The option `--processes`, for the commands that run a team's agent."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from geoshield.agents.lineup import Lineup

processes_option = click.option(
    "--processes",
    type=click.IntRange(1, 64),
    help="Processes that run a Python agent. Give one for each core if it computes more than it waits, and "
    "its episodes share no state.  [default: threads in one]",
)


def lineup_for(
    specs: Sequence[str], processes: int | None, concurrency: int | None, log: Path | None = None
) -> "Lineup":
    """Return the agents of the running command, whose processes end when it does."""
    from geoshield.agents.lineup import Lineup

    if processes and concurrency and concurrency < processes:
        raise click.UsageError(f"--processes {processes} needs a --concurrency of at least {processes}.")
    return click.get_current_context().with_resource(Lineup(specs, processes, log))


def advise(lineup: "Lineup") -> None:
    if advice := lineup.advice():
        click.echo(advice, err=True)

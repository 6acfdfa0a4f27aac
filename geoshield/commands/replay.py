"""`geoshield replay`: show an episode of a benchmark's log, with no site."""

import tempfile
import webbrowser
from collections.abc import Sequence
from pathlib import Path

import click

from geoshield.benchmark.replaying import replay
from geoshield.commands.terminal import say


@click.command("replay")
@click.argument("log", type=click.Path(exists=True, path_type=Path))
@click.option("--task", help="Like watch/1.  [default: the log's only task]")
@click.option("--seed", type=int, help="[default: the first agent's worst]")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    help="An agent or model of the log, or a built-in agent. Give two to see them side by side.  "
    "[default: the log's first two, apart from random]",
)
@click.option(
    "--output",
    type=click.Path(dir_okay=False, writable=True, readable=False, path_type=Path),
    help="Write the replay to this .html file, which needs no other, and open no browser.",
)
def command(
    log: Path, task: str | None, seed: int | None, agents: Sequence[str], output: Path | None
) -> None:
    """Show an episode of a `benchmark --log` in the browser, as the dashboard draws it.

    \b
    Example:
      geoshield replay run --task watch/1 --seed 3 --agent agent:act --agent reference
    """
    # A slip such as `--output run/steps.jsonl` must not cost the log.
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("the file's name must end in .html", param_hint="--output")
    found = replay(log, task, seed, agents)
    # The browser reads the file after this command has ended, so it is left to the system to delete.
    path = output or Path(tempfile.mkdtemp(prefix="geoshield-")) / "replay.html"
    found.save(path)
    for line in (found.heading, *found.notes):
        say(line)
    click.echo(path)
    if not output and not webbrowser.open(path.as_uri()):
        say("No browser could be opened here. Open that file in one.")

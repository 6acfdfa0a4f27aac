"""`geoshield trajectories`: episodes as JSON Lines."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import IO

import click
from click.core import ParameterSource

from geoshield import trajectories, wire
from geoshield.agents.loading import load_local_agent
from geoshield.commands.task_options import chosen_tasks, task_options
from geoshield.engine import SPLITS
from geoshield.trajectories import Trajectory

_FORMATS = {"episodes": trajectories.episode_rows, "chat": trajectories.chat_rows}


@click.command("trajectories")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    help="The agent to play: a built-in one, llm, module:callable or exec:COMMAND. "
    "With --log or --bundle, the name of an agent or the slug of a team to keep. May be repeated.",
)
@click.option(
    "--log",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take the episodes of `geoshield benchmark --log`.",
)
@click.option("--bundle", type=click.File("rb"), help="Take the episodes of a published round's bundle.")
@task_options
@click.option(
    "--seeds", type=click.IntRange(min=1), default=100, help="Episodes to play a task, from seed 0."
)
@click.option("--split", type=click.Choice(SPLITS), default="train", help="The split to play.")
@click.option(
    "--min-score", type=click.FloatRange(0, 1), default=0, help="Leave out episodes that score less."
)
@click.option(
    "--format",
    "shape",
    type=click.Choice(list(_FORMATS)),
    default="episodes",
    help="A line for each episode, or chat messages for each valid step.",
)
@click.option("--output", type=click.File("wb", lazy=True), default="-", help="The file to write.")
def command(
    agents: Sequence[str],
    log: Path | None,
    bundle: IO[bytes] | None,
    envs: Sequence[str],
    tasks: Sequence[str],
    seeds: int,
    split: str,
    min_score: float,
    shape: str,
    output: IO[bytes],
) -> None:
    """Export episodes as JSON Lines that Hugging Face's `datasets` loads.

    \b
    Examples:
      geoshield trajectories --agent reference --env crisis --format chat --output crisis.jsonl
      geoshield trajectories --bundle spring.jsonl --min-score 0.7 --output best.jsonl
    """
    names = chosen_tasks(envs, tasks)
    if log and bundle:
        raise click.UsageError("Give --log or --bundle, not both.")
    if log:
        found = _kept(trajectories.from_log(log), agents, names if envs or tasks else [])
    elif bundle:
        _refuse_overwriting(bundle, output)
        found = _kept(trajectories.from_bundle(bundle), agents, names if envs or tasks else [])
    elif agents:
        found = _played(agents, names, seeds, split)
    else:
        raise click.UsageError("Name the episodes with --agent, --log or --bundle.")
    episodes = lines = 0
    # What an agent prints must not end up among the rows.
    with redirect_stdout(sys.stderr):
        for trajectory in found:
            if trajectory.score >= min_score:
                episodes += 1
                for row in _FORMATS[shape](trajectory):
                    output.write(wire.dumps(row).encode() + b"\n")
                    lines += 1
    if not lines:
        raise click.ClickException("no finished episode with a valid step matches, so nothing was written")
    click.echo(f"Wrote {lines:,} lines, from {episodes:,} episodes.", err=True)


def _played(specs: Sequence[str], tasks: Sequence[str], seeds: int, split: str) -> Iterator[Trajectory]:
    loaded = {spec: load_local_agent(spec) for spec in specs}
    for spec, agent in loaded.items():
        yield from trajectories.played(agent, getattr(agent, "model", spec), tasks, range(seeds), split)


def _kept(found: Iterator[Trajectory], players: Sequence[str], tasks: Sequence[str]) -> Iterator[Trajectory]:
    for option in ("seeds", "split"):
        if click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{option} is for episodes to be played, and these have been.")
    for trajectory in found:
        wanted = not players or trajectory.agent in players or trajectory.team in players
        if wanted and (not tasks or trajectory.task in tasks):
            yield trajectory


def _refuse_overwriting(bundle: IO[bytes], output: IO[bytes]) -> None:
    source, target = (Path(str(getattr(file, "name", "-"))) for file in (bundle, output))
    if source.is_file() and target.is_file() and source.samefile(target):
        raise click.UsageError("--output would overwrite the bundle.")

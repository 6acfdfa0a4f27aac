"""`geoshield duel`: a round robin between agents on this machine."""

import json
import math
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from geoshield import wire
from geoshield.commands.process_options import advise, lineup_for, processes_option
from geoshield.commands.terminal import print_table
from geoshield.formats.duel import scoring
from geoshield.formats.duel.local import PlayedDuel, keys_for, play_duel
from geoshield.formats.duel.plan import DEFAULT_MAPS, MAX_MAPS, MAX_TEAMS, MIN_TEAMS
from geoshield.wire import Json

FORMAT_VERSION = 1


def _in_a_folder(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """Refuse now what could not be written after a long duel."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command()
@click.option(
    "--agent",
    "specs",
    multiple=True,
    metavar="NAME|module:callable|exec:COMMAND",
    help=f"An agent that plays both sides; give {MIN_TEAMS} to {MAX_TEAMS}.",
)
@click.option("--maps", type=click.IntRange(1, MAX_MAPS), default=DEFAULT_MAPS)
@click.option("--seed", type=int, default=0, help="Decides the maps and the luck.")
@click.option(
    "--concurrency",
    type=click.IntRange(1, 256),
    help="Episodes at once, for a model.  [default: one for each process]",
)
@processes_option
@click.option("--output", type=_FILE, callback=_in_a_folder, help="Write the results here, as JSON.")
@click.option("--campaigns", type=_FILE, callback=_in_a_folder, help="Write the campaigns here, as a pack.")
def command(
    specs: Sequence[str],
    maps: int,
    seed: int,
    concurrency: int | None,
    processes: int | None,
    output: Path | None,
    campaigns: Path | None,
) -> None:
    """Play a duel here: each agent plans campaigns, and defends against the others'.

    \b
    Example:
      geoshield duel --agent mine:act --agent reference --agent rules
    """
    if not MIN_TEAMS <= len(specs) <= MAX_TEAMS:
        raise click.UsageError(f"A duel takes {MIN_TEAMS} to {MAX_TEAMS} agents, each with its own --agent.")
    lineup = lineup_for(specs, processes, concurrency)
    agents, console = [lineup.local(spec) for spec in specs], Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    # What an agent prints must not end up in a table that is piped to a file.
    with redirect_stdout(sys.stderr), bar:
        task = bar.add_task("", total=None)
        played = play_duel(
            agents,
            maps,
            keys_for(seed),
            concurrency or processes or 1,
            lambda done, total: bar.update(task, completed=done, total=total),
        )
    rows = _rows(played, _names(specs))
    _print(rows)
    advise(lineup)
    if output:
        results = {"format_version": FORMAT_VERSION, "maps": maps, "seed": seed, "results": rows}
        _write(output, json.dumps(results, indent=2) + "\n")
    if campaigns:
        cases = played.plan.pack(f"duel{seed}"[:50], range(len(specs)))
        _write(campaigns, "".join(f"{wire.dumps(case)}\n" for case in cases))


def _names(specs: Sequence[str]) -> list[str]:
    """An agent may meet copies of itself, which are numbered."""
    uses, seen, names = Counter(specs), Counter[str](), []
    for spec in specs:
        seen[spec] += 1
        names.append(f"{spec} #{seen[spec]}" if uses[spec] > 1 else spec)
    return names


def _rows(played: PlayedDuel, names: list[str]) -> list[Json]:
    means = played.table.mean(axis=2).tolist()
    return [
        {
            "agent": names[seat],
            **row,
            "forfeits": sum(case is None for case in played.plan.campaigns[seat]),
            "against": {
                name: mean for name, mean in zip(names, means[seat], strict=True) if not math.isnan(mean)
            },
        }
        for seat, row in scoring.board(played.table)
    ]


def _print(rows: list[Json]) -> None:
    def figure(score: float, interval: list[float]) -> str:
        return f"{score:.3f} ({interval[0]:.2f}–{interval[1]:.2f})"

    board = (
        [
            row["rank"],
            row["agent"],
            figure(row["score"], row["interval"]),
            *(figure(row[side], row[f"{side}_interval"]) for side in ("blue", "red")),
            row["forfeits"],
        ]
        for row in rows
    )
    print_table(["Rank", "Agent", "Score (95%)", "Blue", "Red", "Forfeits"], board, "")
    click.echo("\nEach agent's defence (rows) against the campaigns of each rank (columns):")
    matrix = (
        [f"{row['rank']}. {row['agent']}", *(_cell(row["against"].get(other["agent"])) for other in rows)]
        for row in rows
    )
    print_table(["", *(str(row["rank"]) for row in rows)], matrix, "")
    if any(row["forfeits"] for row in rows):
        click.echo("\nTo see why a campaign is invalid: geoshield play --env watch --task 4 --agent AGENT")


def _cell(score: float | None) -> str:
    return "–" if score is None else f"{score:.3f}"


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise click.ClickException(f"cannot write {path}: {error.strerror}") from None

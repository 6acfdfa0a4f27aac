"""`geoshield benchmark`: score agents and models in this process, on the same seeds."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, redirect_stdout, suppress
from pathlib import Path

import click
from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from geoshield import wire
from geoshield.agents.loading import AGENT_NAMES, agent_names, baseline_names, built_in_agent
from geoshield.benchmark import tables
from geoshield.benchmark.html_report import to_html
from geoshield.benchmark.log import RunLog
from geoshield.benchmark.players import YARDSTICK, Player, load_players
from geoshield.benchmark.playing import play_missing
from geoshield.benchmark.results import results_document
from geoshield.benchmark.tally import Tally
from geoshield.commands.process_options import advise, lineup_for, processes_option
from geoshield.commands.task_options import chosen_tasks, task_options
from geoshield.engine import SPLITS
from geoshield.errors import RequestError
from geoshield.registry import get_task
from geoshield.wire import Json

_EPISODES_AT_ONCE_FOR_A_MODEL = 4


def _read_parameters(context: click.Context, option: click.Parameter, given: Sequence[str]) -> Json:
    parameters: Json = {}
    for pair in given:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise click.BadParameter("it takes KEY=VALUE, like temperature=0.7")
        parameters[name] = value
        with suppress(RequestError):
            parameters[name] = wire.loads(value)
        if parameters[name] == value and value.startswith(("{", "[")):
            raise click.BadParameter(f"the value of {name} is not valid JSON; put it in single quotes")
    return parameters


@click.command("benchmark")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME[@URL]",
    help="A model at API_BASE_URL, or on a server of its own; may be repeated.",
)
@click.option(
    "--agent",
    "specs",
    multiple=True,
    help="A built-in agent, llm, module:callable or exec:COMMAND; may be repeated. "
    "random always plays, as the yardstick.  [default: the built-in agents, unless --model is given]",
)
@task_options
@click.option("--seeds", type=click.IntRange(min=1), default=100, help="Episodes a task, on seeds from 0.")
@click.option("--split", type=click.Choice(SPLITS), default="eval")
@click.option(
    "--concurrency",
    type=click.IntRange(1, 512),
    help=f"Episodes at once, in all.  [default: {_EPISODES_AT_ONCE_FOR_A_MODEL} for each --model, "
    "and at least one for each process]",
)
@processes_option
@click.option(
    "--param",
    "parameters",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_read_parameters,
    help="A parameter of every request to a model, as JSON or text; null leaves it out. May be repeated.",
)
@click.option(
    "--log",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep every prompt, reply and action in this directory, and play only what it lacks.",
)
@click.option(
    "--output",
    "outputs",
    multiple=True,
    type=click.Path(dir_okay=False, writable=True, readable=False, path_type=Path),
    help="Also write the results to this .md, .csv or .html file, or else as JSON. May be repeated.",
)
def command(
    models: Sequence[str],
    specs: Sequence[str],
    envs: Sequence[str],
    tasks: Sequence[str],
    seeds: int,
    split: str,
    concurrency: int | None,
    processes: int | None,
    parameters: Json,
    log: Path | None,
    outputs: Sequence[Path],
) -> None:
    """Score agents and models locally, on the same seeds, with intervals and paired differences.

    \b
    Example:
      geoshield benchmark --model small --model large --seeds 20 --log run --output report.html
    """
    names = chosen_tasks(envs, tasks)
    for output in outputs:
        _check_writable(output, log)
    # What an agent prints must not end up in a table that is piped to a file.
    with redirect_stdout(sys.stderr):
        specs = _agents_for(names, specs, models)
        lineup = lineup_for(specs, processes, concurrency, log)
        players = load_players(specs, models, parameters, lineup)
    concurrency = concurrency or max(_EPISODES_AT_ONCE_FOR_A_MODEL * len(models), processes or 1)
    tally = Tally(names, [player.name for player in players], seeds, split)
    with ExitStack() as stack:
        run_log = stack.enter_context(closing(RunLog(log, players, tally, lineup))) if log else None
        for note in run_log.notes if run_log else ():
            click.echo(note, err=True)
        try:
            _play(tally, players, concurrency, run_log)
        finally:
            # A run with a language model is slow and paid for: keep its finished rows if it is cut short.
            _report(tally, players, outputs, log)
    advise(lineup)


def _agents_for(tasks: Sequence[str], specs: Sequence[str], models: Sequence[str]) -> Sequence[str]:
    """The agents named, each of which must be able to play every task, or else the default ones."""
    engines = [get_task(task)[0] for task in tasks]
    if not specs and not models:
        return baseline_names(
            {task: agent_names(engine) for task, engine in zip(tasks, engines, strict=True)}
        )
    for engine in engines:
        for name in set(specs).intersection(AGENT_NAMES):
            built_in_agent(engine, name)
    return specs


def _check_writable(output: Path, log: Path | None) -> None:
    if output.exists() or (log and output.parent.resolve() == log.resolve()):
        return
    if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise click.BadParameter(
            f"{output.parent} is not a directory that can be written to", param_hint="--output"
        )


def _play(tally: Tally, players: Sequence[Player], concurrency: int, log: RunLog | None) -> None:
    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    total = len(tally.tasks) * tally.seeds
    bars = {
        agent: progress.add_task(escape(agent), total=total, completed=tally.finished(agent))
        for agent in tally.agents
    }
    if kept := sum(map(tally.finished, tally.agents)):
        click.echo(f"The log has {kept:,} of {total * len(bars):,} episodes already.", err=True)

    def on_step(record: Json) -> None:
        if log:
            log.write(record)
        if record["score"] is not None:
            progress.advance(bars[record["agent"]])

    with redirect_stdout(sys.stderr), progress:
        play_missing(tally, players, concurrency, on_step)


def _report(tally: Tally, players: Sequence[Player], outputs: Sequence[Path], log: Path | None) -> None:
    document = results_document(tally, players)
    if not document["complete"] and log:
        click.echo(f"Every step so far is in {log}; the same command plays the rest.", err=True)
    if not document["complete"] and all(result["agent"] == YARDSTICK for result in document["results"]):
        return
    tables.print_tables(tables.all_tables(document) if document["models"] else [tables.by_task(document)])
    if any(row["cut_off"] for row in document["overall"]):
        click.echo(
            "Some replies were cut off by the token limit, and played as invalid actions. "
            "Raise it with --param max_tokens=N or MODEL_MAX_TOKENS, or give the server a larger context.",
            err=True,
        )
    for output in outputs:
        try:
            output.write_bytes(_render(output.suffix.lower(), document, tally).encode())
        except OSError as error:
            raise click.ClickException(f"cannot write {output}: {error.strerror}") from None


def _render(suffix: str, document: Json, tally: Tally) -> str:
    if suffix in (".md", ".markdown"):
        return tables.to_markdown(document)
    if suffix in (".html", ".htm"):
        return to_html(document, tally)
    return tables.to_csv(document) if suffix == ".csv" else json.dumps(document, indent=2) + "\n"

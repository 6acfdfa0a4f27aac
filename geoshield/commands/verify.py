"""`geoshield verify`: replay a published round and rebuild its board."""

import re
from itertools import pairwise
from typing import IO

import click

from geoshield.bundle.rules import other_versions
from geoshield.bundle.verification import Report, verify
from geoshield.commands.progress import reading_bar
from geoshield.commands.terminal import entry_name
from geoshield.parallel import usable_cores

_SHOWN_ROWS = 10


def _hash(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    digits = "".join(value.lower().split()).removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise click.BadParameter("it must be 64 hexadecimal digits, as on the round's page")
    return digits


@click.command("verify")
@click.argument("bundle", type=click.File("rb"))
@click.option("--digest", callback=_hash, help="The bundle's SHA-256, from the round's page.")
@click.option("--commitment", callback=_hash, help="The commitment that you noted while the round ran.")
@click.option(
    "--jobs", type=click.IntRange(1, 60), help="Processes that replay.  [default: one a core, up to 8]"
)
def command(bundle: IO[bytes], digest: str | None, commitment: str | None, jobs: int | None) -> None:
    """Replay a published round offline. Exits 1 on any difference."""
    with reading_bar("Verifying", bundle) as file:
        report = verify(file, jobs or usable_cores())
    if report.header:
        click.echo(f"Round       {report.header.terms.slug}")
        click.echo(f"Commitment  {_printable(report.header.commitment)}")
    for later, earlier in pairwise(report.stages):
        stage = f"{earlier.header.terms.slug}, {earlier.header.commitment}"
        click.echo(f"{later.earlier_stage:<12}{_printable(stage)}")
    click.echo(f"Digest      {report.digest}")
    differences = list(report.differences)
    if commitment in [earlier.header.commitment for earlier in report.stages[1:]]:
        # It holds, but leaves the last stage's to be compared.
        commitment = None
    if commitment and report.header and commitment != report.header.commitment:
        differences.append(f"the commitment is not {commitment}: the key or the terms have changed since")
    if digest and digest != report.digest:
        differences.append(f"the digest is not {digest}: this is not the file that was published")
    if differences:
        click.echo("\n".join(["", *map(_printable, differences), ""]))
        for advice in other_versions(report.header.terms) if report.header else ():
            click.echo(advice)
        stopped = "; the rest was not checked" if report.stopped_early else ""
        raise click.ClickException(f"not verified: {_count(len(differences), 'difference')}{stopped}")
    _print_board(report)
    _print_verdict(report)
    for name, given in {"digest": digest, "commitment": commitment}.items():
        if not given:
            click.echo(f"Compare the {name} above with the round's, or pass it as --{name}.")


def _print_board(report: Report) -> None:
    click.echo()
    for row in report.rows[:_SHOWN_ROWS]:
        columns = "".join(f"{name} {row[name]:.4f}  " for name in report.stages[0].columns)
        if row.get("live_rank"):
            columns += f"live {row['live_score']:.4f}  "
        click.echo(f"{row['rank']:>4}  {row['score']:.4f}  {columns}{_printable(entry_name(row))}")
    if len(report.rows) > _SHOWN_ROWS:
        click.echo(f"      and {len(report.rows) - _SHOWN_ROWS:,} more")
    click.echo()


def _print_verdict(report: Report) -> None:
    counts, rank_by = report.counts, report.header.terms.rank_by if report.header else "team"
    runs = f"{_count(counts['run'], 'submission')} and {_count(counts['baseline'], 'baseline')}"
    replayed, added_up = counts["episode"] - counts["added up"], counts["added up"]
    checked = [f"replayed {_count(replayed, 'episode')}"] if replayed or not added_up else []
    if added_up:
        checked.append(f"added up {_count(added_up, 'episode')}")
    click.echo(
        f"Verified: {' and '.join(checked)} of {runs}, "
        f"and rebuilt the board of {_count(counts['row'], rank_by)}."
    )
    if report.header and (terms := report.header.terms).added_up:
        click.echo(f"Replayed: {_printable(', '.join(terms.replayed)) or 'no task'}.")
        click.echo(
            f"Only added up: {_printable(', '.join(terms.added_up))}. "
            "That these episodes earned their scores rests on the organizers' word."
        )
    unprovable = [
        f"{_count(counts[name], noun)} {what}"
        for name, noun, what in [
            ("lost", "episode", "lost by an endpoint"),
            ("restarted", "fresh episode", "played after an interruption or a restore"),
            *((name, *words) for name, words in report.stages[0].unprovable.items()),
            ("superseded", "submission", "replaced by a re-run"),
            ("disqualified", "team", "disqualified"),
        ]
        if counts[name]
    ]
    if unprovable:
        click.echo(f"On the organizers' word: {', '.join(unprovable)}.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _printable(text: str) -> str:
    """Replace control characters, so that an untrusted bundle cannot send commands to the terminal."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)

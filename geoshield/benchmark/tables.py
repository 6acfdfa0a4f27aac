"""A benchmark's results as tables: for a terminal, as Markdown and as CSV."""

import csv
import io
import re
from dataclasses import dataclass, field, replace

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from geoshield.agents.adaptations import MEANINGS
from geoshield.benchmark.players import YARDSTICK
from geoshield.benchmark.results import ALL_TASKS, PROBLEMS
from geoshield.spreadsheet import as_text
from geoshield.wire import Json

# Wider than any table: a narrow terminal wraps the lines, where rich would cut the figures short.
_WIDTH = 1000
# An underscore inside a word, as in my_agent, is plain text in Markdown.
_MARKDOWN_SYNTAX = re.compile(r"[\\|*`<\[~$&]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Table:
    title: str
    names: list[str]
    """The headings of the columns of text, which come first."""
    figures: list[str]
    rows: list[list[str]]
    remarks: list[str] = field(default_factory=list)
    """The headings of the columns of text that come last."""


def all_tables(document: Json) -> list[Table]:
    return [table for make in (by_task, _overall, _pairs, _adaptations) if (table := make(document)).rows]


def by_task(document: Json) -> Table:
    against = _reference(document)
    differences = _differences(document, against)
    figures = ["Mean", "Deviation", "95% interval", "Cohen's d"]
    rows = []
    for result in document["results"]:
        row = [result["task"], result["agent"], _number(result["mean"]), _number(result["deviation"])]
        row += [_interval(result["interval"]), _number(result["cohens_d"], ".2f")]
        if against != YARDSTICK:
            paired = differences.get((result["task"], result["agent"]))
            row.append(f"{paired['mean']:+.3f} ({_interval(paired['interval'], '+.3f')})" if paired else "-")
        rows.append(row)
    paired_heading = [f"Paired lead over {against}"] if against != YARDSTICK else []
    table = Table("Each task", ["Task", "Agent"], figures + paired_heading, rows)
    return _with_adaptations(table, list(map(adaptations_of, document["results"])))


def _overall(document: Json) -> Table:
    figures = ["Mean", "95% interval", "Replies", "Invalid", "Cut off", "Refused"]
    rows = [
        [
            *(row["agent"], _number(row["mean"]), _interval(row["interval"])),
            *(_number(row[name], ",") for name in ("replies", *PROBLEMS)),
            *(_number(count, ",") for count in row["tokens"].values()),
            _number(row["seconds"], ",.1f"),
        ]
        for row in document["overall"]
    ]
    table = Table("All tasks", ["Agent"], [*figures, "Tokens in", "Tokens out", "Seconds"], rows)
    return _with_adaptations(table, list(map(adaptations_of, document["overall"])))


def _pairs(document: Json) -> Table:
    rows = [
        [
            *(row["agent"], row["against"], _number(row["mean"], "+.3f"), _interval(row["interval"], "+.3f")),
            *(str(row[name]) for name in ("won", "tied", "lost")),
        ]
        for row in document["differences"]
        if row["task"] == ALL_TASKS
    ]
    figures = ["Difference", "95% interval", "Seeds won", "Tied", "Lost"]
    return Table("Paired differences over all tasks", ["Agent", "Against"], figures, rows)


def adaptations_of(result: Json) -> str:
    """Name the adaptations behind a score, each with its number of replies unless it applied to all."""
    return ", ".join(
        _in_words(name) + (f" ({count:,} of {result['replies']:,})" if count < result["replies"] else "")
        for name, count in result["adaptations"].items()
    )


def _with_adaptations(table: Table, remarks: list[str]) -> Table:
    if not any(remarks):
        return table
    rows = [[*row, remark] for row, remark in zip(table.rows, remarks, strict=True)]
    return replace(table, rows=rows, remarks=["Adaptations"])


def _adaptations(document: Json) -> Table:
    rows = [
        [row["agent"], _in_words(name), f"{count:,} of {row['replies']:,}", MEANINGS.get(name, "")]
        for row in document["overall"]
        for name, count in row["adaptations"].items()
    ]
    return Table(
        "Adaptations that may change answers", ["Agent", "Adaptation"], ["Replies"], rows, ["Meaning"]
    )


def _in_words(name: str) -> str:
    return name.replace("_", " ")


def print_tables(tables: list[Table]) -> None:
    """Print the results to standard output, as Markdown unless that is a terminal."""
    console = Console(width=_WIDTH)
    for table in tables:
        if console.is_terminal:
            console.print(_rich(table, box.SIMPLE_HEAD))
        else:
            console.file.write(_markdown(table))


def to_markdown(document: Json) -> str:
    return "\n".join(f"## {table.title}\n{_markdown(table)}" for table in all_tables(document))


def to_csv(document: Json) -> str:
    """Return the unrounded results as CSV, by task and agent and then for each agent overall."""
    against = _reference(document)
    differences = _differences(document, against)
    output = io.StringIO()
    writer = csv.writer(output)
    counts = ("seconds", "replies", *PROBLEMS)
    writer.writerow(
        [
            *("task", "agent", "mean", "deviation", "interval_low", "interval_high", "cohens_d"),
            *("against", "difference", "difference_low", "difference_high", "tokens_input", "tokens_output"),
            *counts,
            "adaptations",
        ]
    )
    for row in [*document["results"], *document["overall"]]:
        task = row.get("task", ALL_TASKS)
        paired = differences.get((task, row["agent"]))
        writer.writerow(
            [
                *(task, as_text(row["agent"]), row["mean"], row["deviation"]),
                *(row["interval"] or [None] * 2),
                row["cohens_d"],
                *([as_text(against), paired["mean"], *paired["interval"]] if paired else [None] * 4),
                *row["tokens"].values(),
                *(row[name] for name in counts),
                as_text(adaptations_of(row)),
            ]
        )
    return output.getvalue()


def _reference(document: Json) -> str:
    """Return the agent that the others are compared with.

    That is the first one named, or `random` if only one was named.
    """
    agents: list[str] = [row["agent"] for row in document["overall"]]
    return agents[1] if len(agents) > 2 else YARDSTICK


def _differences(document: Json, against: str) -> dict[tuple[str, str], Json]:
    return {(row["task"], row["agent"]): row for row in document["differences"] if row["against"] == against}


def _markdown(table: Table) -> str:
    console = Console(file=io.StringIO(), width=_WIDTH, color_system=None)
    with console.capture() as captured:
        console.print(_rich(table, box.MARKDOWN))
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())


def _rich(table: Table, style: box.Box) -> RichTable:
    def cell(text: str) -> Text:
        printable = "".join(character if character.isprintable() else " " for character in text)
        return Text(_MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable) if style is box.MARKDOWN else printable)

    figures = (Column(cell(heading), justify="right") for heading in table.figures)
    drawn = RichTable(
        *table.names, *figures, *table.remarks, box=style, collapse_padding=style is not box.MARKDOWN
    )
    for row in table.rows:
        drawn.add_row(*map(cell, row))
    return drawn


def _number(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def _interval(ends: list[float] | None, form: str = ".3f") -> str:
    return "-" if ends is None else " to ".join(format(end, form) for end in ends)

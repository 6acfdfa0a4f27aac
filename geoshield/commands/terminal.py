"""Submissions and boards, printed for a person. Names and errors are other people's text and stay text."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from geoshield.remote.platform_client import PlatformClient
from geoshield.wire import Json


def follow_with_bar(
    portal: PlatformClient, submission_id: int, meanwhile: Callable[[], None] = lambda: None
) -> Json:
    """Show a progress bar on standard error until the submission has ended, then return it."""
    return show_progress(portal.follow(submission_id), meanwhile)


def show_progress(
    updates: Iterable[Json], meanwhile: Callable[[], None] = lambda: None, as_lines: bool = False
) -> Json:
    """Draw a bar from a submission's updates, and return the last.

    With `as_lines`, a log or notebook, which can show no bar, gets a line for each tenth of the run.
    """
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as progress:
        bar, stage = progress.add_task("queued", total=None), None
        obstacle = ""
        for submission in updates:
            status, done, total = (submission[key] for key in ("status", "episodes_done", "episodes_total"))
            progress.update(bar, description=status, completed=done, total=total)
            last, stage = stage, (status, 10 * done // max(total, 1))
            if as_lines and not console.is_terminal and stage != last and status in ("queued", "running"):
                say(f"{status}, {_episodes(submission)}")
            if status == "queued" and submission["error"] not in (None, obstacle):
                say(obstacle := submission["error"])
            meanwhile()
    return submission


def say(text: str) -> None:
    """Print a message on standard error, above any progress bar."""
    print("\n".join(map(_printable, text.splitlines())), file=sys.stderr, flush=True)


def print_submission(submission: Json) -> None:
    lines = [f"Submission {submission['id']}: {submission['status']}, {_episodes(submission)}"]
    if submission["score"] is not None:
        tasks = ", ".join(f"{task} {mean:.3f}" for task, mean in submission["tasks"].items())
        lines.append(f"Score {submission['score']:.4f} ({tasks})")
    if (held_out := submission.get("held_out_score")) is not None:
        lines.append(f"Held-out score {held_out:.4f}")
    if late_in := submission.get("late_in"):
        lines.append(f"This late submission to {late_in} is unranked. {submission['late_cases']}")
    if stood := submission.get("late_standing"):
        best, worst = stood["rank_range"]
        lines.append(
            f"It would have had place {stood['rank']} of {stood['rows'] + 1} (range {best} to {worst})."
        )
    lines += problem_lines(submission)
    lines += log_lines(submission)
    lines += filter(None, [submission["error"], submission["page_url"]])
    for line in lines:
        Console(soft_wrap=True).print(_text(line))


def log_lines(submission: Json) -> list[str]:
    """Return an upload's log, where it is open and not empty, under a heading."""
    lines = (submission.get("log") or "").splitlines()
    return ["The agent's log:", *(f"  {line}" for line in lines)] if lines else []


def problem_lines(submission: Json) -> Iterator[str]:
    """Yield what a run says of its invalid actions and lost episodes."""
    if invalid := submission.get("episodes_invalid"):
        yield f"{invalid} of {submission['episodes_done']} episodes had an invalid action."
        example = submission["invalid_example"]
        yield (
            f"For example: {example}" if example else "Ranked cases are secret: for an example, add --check."
        )
    for group in submission.get("failures") or ():
        yield f"{group['count']} lost ({group['cause']}): {group['example'].rstrip('.')}. {group['advice']}"


def _round_of(submission: Json) -> str:
    late_in = submission.get("late_in")
    return f"{late_in} (late)" if late_in else submission["round"] or "(check)"


def print_submissions(submissions: Iterable[Json]) -> None:
    rows = (
        [row["id"], _round_of(row), row["status"], _episodes(row), _number(row["score"], 4)]
        for row in submissions
    )
    print_table(["Id", "Round", "Status", "Progress", "Score"], rows, "No submissions yet.")


def print_board(board: Json) -> None:
    if board["view"] == "hidden":
        Console().print("A final's board is hidden until it is published.")
        return
    if board["view"] == "frozen":
        Console().print("This board is frozen: later results appear when it is published.")
    entries = [(row["rank"], entry_name(row), row) for row in board["results"]]
    entries += [("", f"baseline: {row['agent']}", row) for row in board["baselines"]]
    tasks = list(entries[0][2]["tasks"]) if entries else []
    if entries and "blue" in entries[0][2]:
        tasks = ["blue", "red"]
    if entries and "live_score" in entries[0][2]:
        tasks = ["live_score", *tasks]
    rows = (
        [
            rank,
            name,
            _number(row["score"], 4),
            "–".join(_number(end, 3) for end in row["interval"]),
            row.get("submissions", ""),
            *(_number({**row, **row["tasks"]}[task], 3) for task in tasks),
        ]
        for rank, name, row in entries
    )
    print_table(
        ["Rank", "Team", "Score", "95% interval", "Runs", *tasks], rows, "Nothing is on this board yet."
    )


def entry_name(row: Json) -> str:
    """Whose row of a board this is: a team's, or one of its agents'."""
    name = f"{row['team']}: {row['agent']}" if row.get("agent") else str(row["team"])
    copied = row.get("same_actions_as") and f"same actions as {row['same_actions_as']}"
    return " ".join([name, *(f"({note})" for note in (row.get("method"), copied) if note)])


def print_table(headings: list[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*map(_text, row))
    # Wider than any table: a narrow terminal wraps the lines, where rich would cut the figures short.
    Console(width=1000).print(table if table.row_count else empty)


def _episodes(submission: Json) -> str:
    lost = f" ({submission['episodes_failed']} lost by the agent)" if submission["episodes_failed"] else ""
    return f"{submission['episodes_done']} of {submission['episodes_total']} episodes{lost}"


def _number(value: float | None, places: int) -> str:
    return "–" if value is None else f"{value:.{places}f}"


def _text(value: object) -> Text:
    """Wrap a value as plain text, so that neither rich's markup nor control characters take effect."""
    return Text(_printable(value))


def _printable(value: object) -> str:
    return "".join(character if character.isprintable() else " " for character in str(value))

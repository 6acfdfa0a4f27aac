"""A board as CSV."""

import csv
import io

from geoshield.spreadsheet import as_text
from geoshield.wire import Json
from leaderboard.boards import Leaderboard

_OPTIONAL_COLUMNS = ("agent", "method", "link")


def to_csv(leaderboard: Leaderboard, sort: str) -> str:
    tasks = leaderboard.round.tasks
    rows = leaderboard.rows(leaderboard.standings(sort))
    optional = [name for name in _OPTIONAL_COLUMNS if any(name in row for row in rows)]
    own = leaderboard.round.format.columns
    later = [
        "submissions",
        *(name for name in ("live_score", "live_rank", "tokens") if any(name in row for row in rows)),
    ]
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(
        [
            *("rank", "team", "score", "interval_low", "interval_high", "rank_best", "rank_worst"),
            *tasks,
            *(f"{task} {end}" for task in tasks for end in ("low", "high")),
            *("team_slug", "submission", "submitted_at"),
            *optional,
            *(name for column in own for name in (column, f"{column}_low", f"{column}_high")),
            *later,
        ]
    )
    for row in rows:
        figures = (figure for column in own for figure in (row[column], *row[f"{column}_interval"]))
        texts = (as_text(row.get(name, "")) for name in optional)
        writer.writerow([*_cells(row), *texts, *figures, *(row[name] for name in later)])
    return output.getvalue()


def _cells(row: Json) -> list[object]:
    return [
        *(row["rank"], as_text(row["team"]), row["score"], *row["interval"], *row["rank_range"]),
        *row["tasks"].values(),
        *(end for interval in row["task_intervals"].values() for end in interval),
        *(as_text(row["team_slug"]), row["submission"], row["submitted_at"].isoformat()),
    ]

"""How a board's rows came to be: each one's best score over time, and the latest results.

It tells only of runs that were once a row's best, at the instant that the board shows. So it gives away
nothing that the live board did not show at some time, and nothing from after a freeze.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from accounts.names import name_key
from geoshield.wire import Json
from leaderboard import analysis, drawing, runs
from leaderboard.boards import Leaderboard
from leaderboard.comparison import entry_key
from leaderboard.models import Standing

LEADERS = 5
MOST_PICKED = 3


class Best(NamedTuple):
    """A run that improved its row."""

    at: datetime
    score: float
    submission: int


def bests(leaderboard: Leaderboard, rows: Sequence[Standing]) -> list[list[Best]]:
    """Return each row's improvements, earliest first."""
    assert leaderboard.board
    round = leaderboard.round
    found: dict[tuple[int, int | None], list[Best]] = {(row.team_id, row.agent_id): [] for row in rows}
    counting = runs.counting(round, leaderboard.board.as_of).filter(team__in={row.team_id for row in rows})
    fields = "team", "agent", "finished_at", "score", "pk"
    for team, agent, at, score, pk in counting.order_by("finished_at", "pk").values_list(*fields):
        own = found.get((team, agent if round.ranks_agents else None))
        if own is not None and at and score is not None and (not own or score > own[-1].score):
            own.append(Best(at, score, pk))
    return [found[row.team_id, row.agent_id] for row in rows]


def latest(leaderboard: Leaderboard, count: int) -> list[Json]:
    """Return the last results that changed a row, newest first. A published board has no news."""
    if not leaderboard.count or leaderboard.is_published or leaderboard.round.format.ranks_jointly:
        return []

    def find() -> list[Json]:
        # A row's best run is its last improvement, so these rows hold all of the last ones.
        rows = list(leaderboard.standings().defer("figures").order_by("-submission__finished_at")[:count])
        news = [
            {
                **best._asdict(),
                **_named(row),
                "before": own[number - 1].score if number else None,
                "rank": row.rank if best is own[-1] else None,
            }
            for row, own in zip(rows, bests(leaderboard, rows), strict=True)
            for number, best in enumerate(own)
        ]
        return sorted(news, key=lambda each: (each["at"], each["submission"]), reverse=True)[:count]

    return leaderboard.cached(("latest", count), find)


def find_team(leaderboard: Leaderboard, text: str) -> str | None:
    """Return the slug of the team on the board that has this slug or, however it is typed, this name."""

    def index() -> dict[str, str]:
        teams = list(leaderboard.standings().values_list("team_name", "team_slug"))
        return {**{name_key(name): slug for name, slug in teams}, **{slug: slug for _, slug in teams}}

    slugs = leaderboard.cached("slugs", index)
    return slugs.get(text) or slugs.get(name_key(text))


def leaders_chart(leaderboard: Leaderboard, picked: Sequence[str]) -> Json | None:
    """Return the chart of the leading rows, and of the best row of each picked team."""
    if not _has_history(leaderboard):
        return None

    def find() -> tuple[list[Json], list[Json]]:
        assert leaderboard.board
        rows = leaderboard.standings().defer("figures")
        chosen = [*rows[:LEADERS], *(rows.filter(team_slug=slug).first() for slug in picked)]
        shown = list(dict.fromkeys(filter(None, chosen)))
        return _series(leaderboard, shown, picked), leaderboard.board.records

    return _chart(leaderboard, *leaderboard.cached(("history", *picked), find))


def row_chart(leaderboard: Leaderboard, row: Standing) -> Json | None:
    return _chart(leaderboard, _series(leaderboard, [row]), []) if _has_history(leaderboard) else None


def _has_history(leaderboard: Leaderboard) -> bool:
    """A final has none, since its runs all finish together."""
    return bool(leaderboard.count) and not leaderboard.round.format.runs_at_close


def _named(row: Standing) -> Json:
    return {
        "name": row.agent_name if row.agent_id else row.team_name,
        "team_slug": row.team_slug,
        "agent_id": row.agent_id,
        "key": entry_key(row.team_slug, row.agent_id),
    }


def _series(leaderboard: Leaderboard, rows: Sequence[Standing], picked: Iterable[str] = ()) -> list[Json]:
    return [
        {
            **_named(row),
            "rank": row.rank,
            "picked": row.team_slug in picked,
            "steps": [(best.at, best.score) for best in own[-analysis.CHART_POINTS :]],
        }
        for row, own in zip(rows, bests(leaderboard, rows), strict=True)
        if own
    ]


def _chart(leaderboard: Leaderboard, series: list[Json], records: list[Json]) -> Json | None:
    assert leaderboard.board
    # By the minute, so that a page whose rows have not changed keeps its ETag.
    now = timezone.now().replace(second=0, microsecond=0)
    until = min(filter(None, [now, leaderboard.round.closes, leaderboard.board.as_of]))
    # The lines are live scores, also once the held-out ones are out.
    levels = [{**row, "score": row.get("live_score", row["score"])} for row in leaderboard.baselines]
    best = [(datetime.fromisoformat(record["at"]), record["score"]) for record in records]
    return drawing.chart(series, best, levels, until)

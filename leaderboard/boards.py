"""The board that a viewer may see. Page, JSON and CSV all take their rows from here."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from django.contrib.auth.models import AnonymousUser
from django.db.models import F, FloatField, QuerySet
from django.db.models.fields.json import KeyTextTransform, KeyTransform
from django.db.models.functions import Cast

from accounts.models import Team, User
from geoshield import RequestError
from geoshield.parsing import shown
from geoshield.wire import Json
from leaderboard import analysis, cache, score_arrays, standings
from leaderboard.models import Baseline, Board, Bundle, Standing
from leaderboard.unranked import unranked_finalists
from rounds.models import Round

T = TypeVar("T")
Viewer = User | AnonymousUser | None


@dataclass(frozen=True)
class Leaderboard:
    round: Round
    board: Board | None
    """None where the viewer may see no results."""
    private: bool = False
    """Whether this is more than the public sees."""

    @property
    def view(self) -> str:
        return self.board.kind if self.board else "hidden"

    @property
    def provisional(self) -> bool:
        """Whether the board can still change, or teams may have gained by remembering or resubmitting."""
        return not (self.round.published_at and self.round.is_conclusive)

    @property
    def is_published(self) -> bool:
        return self.view == Board.Kind.PUBLISHED

    @property
    def why_empty(self) -> str:
        """What to show in place of rows, in a few words."""
        if self.round.withdrawn_at:
            return "This round was withdrawn"
        if self.view == "hidden":
            return "Sealed until publication"
        return "No team is ranked" + (" yet" if self.round.state in ("upcoming", "open") else "")

    @property
    def columns(self) -> list[str]:
        """What the rows can be sorted by, besides the score."""
        return [*self.round.tasks, *self.round.format.columns]

    @cached_property
    def count(self) -> int:
        return self.cached("count", lambda: self.standings().count())

    def cached(self, name: Hashable, make: Callable[[], T]) -> T:
        """See `leaderboard.cache`."""
        return cache.cached(self.board, name, make)

    def kept_if_published(self, name: str, make: Callable[[], T]) -> T:
        """Like `cached`, for what can change without the board until the round is published."""
        return self.cached(name, make) if self.is_published else make()

    @property
    def places(self) -> dict[int, Json]:
        """The `rank` and `team_slug` of each team's best row, by team."""

        def find() -> dict[int, Json]:
            rows = self.standings("-score").values("team", "rank", "team_slug")
            return {row["team"]: dict(row) for row in rows}

        return self.cached("places", find)

    @property
    def bundle(self) -> Bundle | None:
        if not self.round.published_at:
            return None
        return self.kept_if_published("bundle", lambda: Bundle.objects.filter(round=self.round).first())

    @property
    def unranked(self) -> list[Json]:
        """`unranked_finalists`. Their names are not the board's own, so those are read each time."""
        rows = self.kept_if_published("unranked", lambda: unranked_finalists(self.round))
        if not rows:
            return []
        teams = Team.objects.filter(slug__in=[row["team_slug"] for row in rows])
        names = dict(teams.values_list("slug", "name"))
        return [{**row, "team": names.get(row["team_slug"], row["team"])} for row in rows]

    def standings(self, sort: str = "score") -> QuerySet[Standing]:
        """Return the rows, best first by `score` or by a task's name. A leading minus reverses the order."""
        column = sort.removeprefix("-")
        if column != "score" and column not in self.columns:
            raise RequestError(f"cannot sort by {shown(sort)}; choose score or {', '.join(self.columns)}")
        rows = Standing.objects.filter(board=self.board) if self.board else Standing.objects.none()
        if column == "score":
            rows = rows.order_by("rank")
        else:
            figures = (
                F("figures") if column in self.round.format.columns else KeyTransform("tasks", F("figures"))
            )
            mean = Cast(KeyTextTransform(column, figures), FloatField())
            rows = rows.order_by(mean.desc(), "rank")
        return rows if column == sort else rows.reverse()

    def rows(self, standings: Iterable[Standing]) -> list[Json]:
        rows = [self.row(standing) for standing in standings]
        if not self.round.model:
            return rows
        runs = self.round.submissions.filter(pk__in=[row["submission"] for row in rows]).exclude(model="")
        tokens = dict(runs.values_list("pk", "tokens_used"))
        return [{**row, "tokens": tokens.get(row["submission"])} for row in rows]

    def row(self, standing: Standing) -> Json:
        assert self.board
        return row_of(self.board, standing, self.count)

    def finished_baselines(self) -> QuerySet[Baseline]:
        if self.board is None:
            return Baseline.objects.none()
        finished = self.round.baselines.exclude(finished_at=None)
        return finished.filter(finished_at__lte=self.board.as_of) if self.view == "frozen" else finished

    @cached_property
    def baselines(self) -> list[Json]:
        return self.kept_if_published(
            "baselines", lambda: baseline_rows(self.round, self.finished_baselines(), self.is_published)
        )


def board_for(round: Round, viewer: Viewer) -> Leaderboard:
    """Return the board that the viewer may see. Before publication, organizers always get the live one."""
    withheld = is_withheld(round) or round.withdrawn_at is not None
    # The analysis is large, and needed only for what is not in the cache.
    boards = round.boards.defer("rank_ranges", "records")
    if round.published_at:
        board = boards.filter(kind=Board.Kind.PUBLISHED).first()
    elif not withheld or (viewer and viewer.is_staff):
        board = boards.get_or_create(round=round, kind=Board.Kind.LIVE)[0]
    else:
        board = None if round.format.seals_scores or round.withdrawn_at else standings.frozen_board(round)
    private = withheld and board is not None and board.kind == Board.Kind.LIVE
    leaderboard = Leaderboard(round, board, private)
    if board:
        analysis.analyse_if_quick(board, leaderboard.count)
    return leaderboard


def is_withheld(round: Round) -> bool:
    """Return whether the live board is kept from the public."""
    return not round.published_at and (round.format.seals_scores or standings.is_frozen(round))


def row_of(board: Board, standing: Standing, teams: int) -> Json:
    return {
        "rank": standing.rank,
        "rank_range": analysis.rank_range(board, standing, teams),
        "team": standing.team_name,
        "team_slug": standing.team_slug,
        **({"agent": standing.agent_name, "agent_id": standing.agent_id} if standing.agent_id else {}),
        **({"method": standing.method} if standing.method else {}),
        **({"link": standing.link} if standing.link else {}),
        "submission": standing.submission_id,
        "submitted_at": standing.submitted_at,
        "submissions": standing.submissions,
        **_in_order(board.round, standing.figures),
    }


def baseline_rows(round: Round, finished: Iterable[Baseline], published: bool) -> list[Json]:
    def figures(baseline: Baseline) -> Json | None:
        if published and (scoring := round.scoring).held_out:
            return scoring.figures(score_arrays.of_baseline(round, baseline), published)
        visible: Json | None = baseline.figures
        return visible

    rows = [{"agent": baseline.agent, **_in_order(round, figures(baseline))} for baseline in finished]
    return sorted(rows, key=lambda row: (-row["score"], row["agent"]))


def _in_order(round: Round, figures: Json | None) -> Json:
    """Put a row's figures in the round's order of tasks, since PostgreSQL does not keep the order of keys."""
    assert figures
    own = [*round.format.columns, *(f"{name}_interval" for name in round.format.columns)]
    return {
        "score": figures["score"],
        "interval": figures["interval"],
        "tasks": {task: figures["tasks"][task] for task in round.tasks},
        "task_intervals": {task: figures["task_intervals"][task] for task in round.tasks},
        **{name: figures[name] for name in own},
        **{name: figures[name] for name in ("live_score", "live_rank") if name in figures},
    }

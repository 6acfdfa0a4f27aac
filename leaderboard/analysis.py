"""Computes what depends on all teams together: rank ranges and the history of the best score.

Both take longer than finishing a submission or showing a page may, so they are derived afterwards.
"""

from collections.abc import Sequence

from django.db.models import F, QuerySet

from geoshield.wire import Json
from leaderboard import runs, score_arrays
from leaderboard.models import Board, Standing
from rounds.formats import RUNS_AT_CLOSE
from submissions.models import Submission
from submissions.runs import queue

CHART_POINTS = 60
# A live board with no more scores, or pairs of task means, than this is analysed while its reader waits.
QUICK_SCORES = 100_000


def analyse(board: Board) -> None:
    """Analyse a board.

    The result is stored under the revision read first, so a change meanwhile is harmless.
    """
    fill_in(board, list(board.standings.order_by("rank").defer("figures")))
    board.analysed = board.revision
    Board.objects.filter(pk=board.pk, analysed__lt=board.revision).update(
        analysed=board.analysed, rank_ranges=board.rank_ranges, records=board.records
    )


def analyse_if_quick(board: Board, teams: int) -> None:
    """Analyse a stale board now if it is small or a snapshot. A snapshot must never be seen to change."""
    if board.analysed == board.revision:
        return
    work = teams * len(board.round.tasks) * max(board.round.episodes_per_task, teams)
    if board.kind != Board.Kind.LIVE or work <= QUICK_SCORES:
        analyse(board)


def stale_boards() -> QuerySet[Board]:
    """Return the boards to analyse. A final's waits for its runs, each of which would outdate the result."""
    playing = queue.leased().filter(RUNS_AT_CLOSE).values("round")
    stale = Board.objects.filter(analysed__lt=F("revision"), round__published_at=None)
    return stale.exclude(round__in=playing).select_related("round")


def fill_in(board: Board, rows: Sequence[Standing]) -> None:
    round = board.round
    if round.format.ranks_jointly:
        return
    board.records = records(runs.counting(round, board.as_of), rows)
    # A published board's rows are computed together, with their rank ranges, like those ranked jointly.
    if board.kind != Board.Kind.PUBLISHED:
        ids, submissions = [row.submission_id for row in rows], [row.submissions for row in rows]
        ranges = round.scoring.rank_ranges(
            score_arrays.of_submissions(round, ids), submissions, published=False
        )
        board.rank_ranges = {str(pk): list(places) for pk, places in zip(ids, ranges, strict=True)}


def rank_range(board: Board, standing: Standing, teams: int) -> list[int]:
    """Return a row's range of ranks, widened by one place for each change since the last analysis."""
    if "rank_range" in standing.figures:
        return list(standing.figures["rank_range"])
    changes = board.revision - board.analysed
    best, worst = board.rank_ranges.get(str(standing.submission_id), (1, teams))
    return [min(standing.rank, max(1, best - changes)), max(standing.rank, min(teams, worst + changes))]


def records(submissions: QuerySet[Submission], rows: Sequence[Standing]) -> list[Json]:
    """Return the runs that set a new best score: the first, the last, and a spread between."""
    best, setters = -1.0, []
    for pk, score in submissions.order_by("finished_at", "pk").values_list("pk", "score"):
        if score is not None and score > best:
            best = score
            setters.append(pk)
    if len(setters) > CHART_POINTS:
        setters = [setters[step * (len(setters) - 1) // (CHART_POINTS - 1)] for step in range(CHART_POINTS)]
    shown = Submission.objects.filter(pk__in=setters).order_by("score")
    names = {row.team_id: row.team_name for row in rows}
    return [
        {"at": at.isoformat(), "score": score, "team": names[team]}
        for at, score, team in shown.values_list("finished_at", "score", "team")
        if at and team in names
    ]

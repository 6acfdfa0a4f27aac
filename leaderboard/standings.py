"""Updates the live board as runs finish, and takes snapshots of it."""

import bisect
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from itertools import groupby

from django.db import transaction
from django.db.models import Case, Exists, F, OuterRef, QuerySet, When
from django.utils import timezone

from accounts.models import Team
from accounts.rosters import hold_team
from geoshield.scoring import ranking
from geoshield.scoring.boards import Entry
from geoshield.scoring.statistics import Summary
from leaderboard import runs, score_arrays
from leaderboard.models import Board, Standing
from rounds.models import Round
from submissions.models import Submission

# Placing any number of rows renumbers about half of a board, which on a larger one costs more than a run.
LARGE_BOARD = 500
PLACED_TOGETHER = 256


def lock(round: Round) -> Board:
    """Lock the round's live board until the transaction ends, and return it."""
    boards = Board.objects.select_for_update().defer("rank_ranges", "records")
    return boards.get_or_create(round=round, kind=Board.Kind.LIVE)[0]


@transaction.atomic
def note_finished(round: Round, submissions: Sequence[Submission]) -> None:
    """Update the live board for runs that have just finished.

    While a large final is being played, whose board only organizers see, new rows wait to be placed together.
    """
    has_rerun = any(submission.rerun_of_id for submission in submissions)
    far_down = Standing.objects.filter(board__round=round, board__kind=Board.Kind.LIVE, rank=LARGE_BOARD)
    if has_rerun or not (_rows_may_wait(round) and far_down.exists()):
        update_teams(round, [submission.team_id for submission in submissions])
        if has_rerun:
            # The run that it replaces may stand in the chart without being its team's best.
            note_change(lock(round))
        return
    # Locked first, so that of the last two runs, one sees that the other has ended.
    board = lock(round)
    waiting = _teams_without_rows(board)
    if len(waiting) >= PLACED_TOGETHER or not runs.pending(round).exists():
        update_teams(round, waiting)
    else:
        # The board is now stale, so the sweeper places them if the other runs stop without finishing.
        note_change(board)


def place_waiting(board: Board) -> bool:
    """Place the rows that `note_finished` has left waiting, and return whether there were any."""
    if board.kind != Board.Kind.LIVE or not _rows_may_wait(board.round):
        return False
    if waiting := _teams_without_rows(board):
        update_teams(board.round, waiting)
    return bool(waiting)


def _rows_may_wait(round: Round) -> bool:
    return round.format.seals_scores and not round.format.ranks_jointly


def _teams_without_rows(board: Board) -> list[int]:
    placed = Exists(board.standings.filter(team=OuterRef("team")))
    return list(runs.counting(board.round).filter(~placed).values_list("team", flat=True))


def update_team(round: Round, team_id: int) -> None:
    """Recompute the team's rows on the live board from its runs, after any change to them."""
    update_teams(round, [team_id])


@transaction.atomic
def update_teams(round: Round, teams: Collection[int]) -> None:
    """Do `update_team` for each, moving the other rows once."""
    if round.format.ranks_jointly:
        rebuild(round)
        return
    board = lock(round)
    counting = runs.as_runs(runs.counting(round).filter(team__in=teams), round.ranks_agents)
    best = {run.submission: run for run in ranking.best_runs(counting)}
    own = board.standings.filter(team__in=teams)
    begun = round.format.runs_begun(teams)
    rows = list(own.values_list("submission", "team", "agent", "submissions"))
    shown = {pk: (team, agent) for pk, team, agent, _ in rows}
    # A row's intervals allow for its team's number of runs, so any run's end can outdate it.
    kept = {pk for pk, team, _, submissions in rows if pk in best and submissions == begun.get(team, 1)}
    gone, new = shown.keys() - kept, best.keys() - kept
    if not (gone or new):
        return
    own.filter(submission__in=gone).delete()
    ranks = _make_room(board, [run for pk, run in best.items() if pk in new])
    submissions = Submission.objects.select_related("team").filter(pk__in=new)
    _add_rows(board, [_standing(round, each, ranks[each.pk], begun) for each in submissions])
    entries = {shown[pk] for pk in gone} | {(best[pk].team, best[pk].agent) for pk in new}
    note_change(board, rows=len(entries))


@transaction.atomic
def rebuild(round: Round) -> None:
    """Replace every row of the live board. Where a format ranks jointly, one result moves them all."""
    board = lock(round)
    rows = from_scratch(round)
    if board.standings.all().delete()[0] or rows:
        _add_rows(board, rows)
        note_change(board)


def _make_room(board: Board, arrivals: list[ranking.Run]) -> dict[int, int]:
    """Renumber the rows, closing gaps and leaving one for each of these runs, which come best first.

    Returns the runs' ranks by submission.
    """
    rows = list(
        board.standings.order_by("rank").values_list("rank", "submission", "team", "score", "submitted_at")
    )
    places = [
        bisect.bisect(rows, ranking.order(run), key=lambda row: ranking.order(ranking.Run(*row[1:])))
        for run in arrivals
    ]
    shifts = {row[0]: 1 + place + bisect.bisect(places, place) - row[0] for place, row in enumerate(rows)}
    if moved := [rank for rank, shift in shifts.items() if shift]:
        stretches = [(max(ranks), shift) for shift, ranks in groupby(shifts, key=shifts.__getitem__)]
        shift = Case(*(When(rank__lte=last, then=shift) for last, shift in stretches))
        board.standings.filter(rank__range=(moved[0], moved[-1])).update(rank=F("rank") + shift)
    return {run.submission: 1 + places[ahead] + ahead for ahead, run in enumerate(arrivals)}


@transaction.atomic
def prepare_renaming(team: Team) -> None:
    """Lock the team's boards before its name is saved.

    The save blocks new rows that refer to the team, which the holder of a board may be adding.

    So the team's boards are locked first. Names have no history, so a snapshot that is due is taken too.
    """
    hold_team(team.pk)
    live = Standing.objects.filter(team=team, board__kind=Board.Kind.LIVE)
    for round in Round.objects.filter(pk__in=live.values("board__round")).order_by("pk"):
        lock(round)
    freeze_due_rounds()


@transaction.atomic
def rename(team: Team) -> None:
    live = Standing.objects.filter(team=team, board__kind=Board.Kind.LIVE)
    outdated = live.exclude(team_name=team.name, team_slug=team.slug)
    for round in Round.objects.filter(pk__in=outdated.values("board__round")).order_by("pk"):
        board = lock(round)
        board.standings.filter(team=team).update(team_name=team.name, team_slug=team.slug)
        note_change(board)


def note_change(board: Board, rows: int = 1) -> None:
    Board.objects.filter(pk=board.pk).update(revision=F("revision") + rows)


def note_change_to_all() -> None:
    """Give every board a new revision, snapshots too, for a change of text that moves no rank."""
    live = Board.objects.select_for_update().filter(kind=Board.Kind.LIVE)
    list(live.order_by("round_id").values_list("pk"))
    Board.objects.update(revision=F("revision") + 1, analysed=F("analysed") + 1)


def from_scratch(round: Round, as_of: datetime | None = None) -> list[Standing]:
    """Compute a board's rows, unsaved and in order, from the submissions alone."""
    if round.format.ranks_jointly:
        return round.format.standings()
    best = ranking.best_runs(runs.as_runs(runs.counting(round, as_of), round.ranks_agents))
    submissions = Submission.objects.select_related("team").in_bulk([run.submission for run in best])
    begun = round.format.runs_begun(as_of=as_of)
    return [
        _standing(round, submissions[run.submission], rank, begun) for rank, run in enumerate(best, start=1)
    ]


def to_publish(round: Round) -> list[Standing]:
    """Compute the published board's rows, unsaved and in order. Here alone do held-out episodes count."""
    live = from_scratch(round)
    if round.format.ranks_jointly:
        return live
    scores = score_arrays.of_submissions(round, [row.submission_id for row in live])
    entries = [
        Entry(ranking.Run(row.submission_id, row.team_id, row.score, row.submitted_at), own, row.submissions)
        for row, own in zip(live, scores, strict=True)
    ]
    for position, figures in round.scoring.published_board(entries):
        row = live[position]
        row.rank, row.score, row.figures = figures.pop("rank"), figures["score"], figures
    return sorted(live, key=lambda row: row.rank)


def _standing(round: Round, submission: Submission, rank: int, begun: Mapping[int, int]) -> Standing:
    assert submission.task_summaries is not None and submission.score is not None
    summaries = {task: Summary(**submission.task_summaries[task]) for task in round.tasks}
    submissions = begun.get(submission.team_id, 1)
    return Standing(
        team=submission.team,
        submission=submission,
        agent_id=submission.agent_id if round.ranks_agents else None,
        agent_name=submission.agent_name if round.ranks_agents else "",
        method=submission.method,
        link=submission.link,
        rank=rank,
        team_name=submission.team.name,
        team_slug=submission.team.slug,
        score=submission.score,
        submitted_at=submission.submitted_at,
        submissions=submissions,
        figures=ranking.figures(summaries, round.weights, submissions),
    )


def row_of_each_team(rows: QuerySet[Standing]) -> list[Standing]:
    """Return the one row that gives each team of a board its place or its mark, first place first.

    Of a team's several agents, the best live score picks the row. If the best held-out score did, entering
    one program under many names would buy many draws.
    """
    picked: dict[int, Standing] = {}
    # The sweeper asks on every pass, so the rest of the figures is not read.
    light = rows.defer("figures").annotate(live_rank=F("figures__live_rank"))
    for row in sorted(light, key=lambda row: row.live_rank or row.rank):
        picked.setdefault(row.team_id, row)
    return sorted(picked.values(), key=lambda row: row.rank)


def save_snapshot(board: Board, standings: list[Standing]) -> Board:
    board.save()
    _add_rows(board, standings)
    return board


def _add_rows(board: Board, standings: list[Standing]) -> None:
    for standing in standings:
        standing.board = board
    Standing.objects.bulk_create(standings, batch_size=500)


def is_frozen(round: Round) -> bool:
    return not round.published_at and round.freezes is not None and round.freezes <= timezone.now()


def frozen_board(round: Round) -> Board:
    """Return the board as of the freeze, creating it if need be. It is the same whenever it is created."""
    snapshots = round.boards.filter(kind=Board.Kind.FROZEN)
    if board := snapshots.filter(as_of=round.freezes).first():
        return board
    with transaction.atomic():
        lock(round)
        if board := snapshots.filter(as_of=round.freezes).first():
            return board
        # What is left was taken for a freeze that has since been moved.
        snapshots.delete()
        board = Board(round=round, kind=Board.Kind.FROZEN, as_of=round.freezes, revision=1)
        return save_snapshot(board, from_scratch(round, round.freezes))


def freeze_due_rounds() -> None:
    due = Round.objects.filter(published_at=None, freezes__lte=timezone.now())
    taken = Board.objects.filter(kind=Board.Kind.FROZEN, as_of=F("round__freezes"))
    for round in due.exclude(pk__in=taken.values("round")):
        # Earlier releases took a freeze for a final too, which has no public board.
        if not round.format.seals_scores:
            frozen_board(round)

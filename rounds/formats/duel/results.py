"""Reads a duel's results from its runs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from geoshield.formats.duel import scoring
from geoshield.formats.duel.plan import MIN_TEAMS
from geoshield.scoring.paired_statistics import Scores
from leaderboard import runs, standings
from leaderboard.models import Board, Standing
from rounds.formats.duel.running import duel_plan
from rounds.models import Disqualification, Round
from submissions.models import Duelist, PlayedEpisode, Submission


class Entry(NamedTuple):
    duelist: Duelist
    run: Submission
    """The defence that counts; for a team without one, its last run or nomination."""

    @property
    def defended(self) -> bool:
        return _counts(self.run) and self.run.round_id == self.duelist.round_id


def _counts(run: Submission) -> bool:
    return run.status == Submission.Status.FINISHED and not run.superseded


def disqualified_teams(round: Round) -> set[int]:
    return set(Disqualification.objects.filter(round__in=round.linked_rounds).values_list("team", flat=True))


def all_entries(round: Round) -> list[Entry]:
    """Return every team that has a seat, in the order of seats."""

    def preference(run: Submission) -> tuple[bool, bool, bool, int]:
        return run.round_id == round.pk, _counts(run), not run.superseded, run.pk

    submissions = Submission.objects.filter(round__in=round.linked_rounds)
    chosen = {run.team_id: run for run in sorted(submissions, key=preference)}
    duelists = round.duelists.select_related("team").defer("campaigns").order_by("seat")
    return [Entry(duelist, chosen[duelist.team_id]) for duelist in duelists]


def ranked_entries(round: Round) -> list[Entry]:
    """Return the teams that count, or none while one has yet to defend, since every score depends on it."""
    out = disqualified_teams(round)
    if (
        not round.defence_started_at
        or runs.pending(round).filter(rerun_of=None).exclude(team__in=out).exists()
    ):
        return []
    entries = [entry for entry in all_entries(round) if entry.duelist.team_id not in out]
    return entries if len(entries) >= MIN_TEAMS else []


def table_of(round: Round, entries: Sequence[Entry]) -> Scores:
    """Return `geoshield.formats.duel.scoring.results_table` for these entries."""
    seats = {entry.run.pk: entry.duelist.seat for entry in entries if entry.defended}
    scores: dict[int, dict[int, float]] = defaultdict(dict)
    played = PlayedEpisode.objects.filter(submission__in=seats).values_list("submission", "index", "score")
    for run, index, score in played:
        scores[run][index] = score
    defences = {seat: scores[run] for run, seat in seats.items()}
    return scoring.results_table(duel_plan(round), [entry.duelist.seat for entry in entries], defences)


def standings_of(round: Round) -> list[Standing]:
    """Compute the duel's rows, unsaved and in order. Their figures include the rank range."""
    # A caller's copy of the round may be from before the start.
    round.refresh_from_db(fields=["defence_started_at"])
    entries = ranked_entries(round)
    rows = scoring.board(table_of(round, entries)) if entries else []
    return [
        Standing(
            team=(team := entries[position].duelist.team),
            submission=(run := entries[position].run),
            method=run.method,
            link=run.link,
            rank=row.pop("rank"),
            team_name=team.name,
            team_slug=team.slug,
            score=row["score"],
            submitted_at=run.submitted_at,
            figures=row,
        )
        for position, row in rows
    ]


def follow_endings() -> None:
    """Rebuild the live boards whose counting runs have changed, as when a defence fails or is cancelled."""
    for round in Round.objects.filter(published_at=None).exclude(defence_started_at=None):
        counting = {entry.run.pk for entry in ranked_entries(round)}
        shown = Standing.objects.filter(board__round=round, board__kind=Board.Kind.LIVE)
        if counting != set(shown.values_list("submission", flat=True)):
            standings.rebuild(round)

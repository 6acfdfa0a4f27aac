"""Decides which teams have a place in a round with `qualify_from`.

Places go to the top of the qualifier's board, less its disqualified and banned teams, once that board is
settled and public. They follow it through rulings and re-runs, and are fixed when the later round closes.
"""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Team
from geoshield.scoring import ranking
from leaderboard import runs, standings
from leaderboard.boards import is_withheld
from leaderboard.models import Board, Standing
from rounds.log import record
from rounds.models import Entrant, Round


def unfixed_rounds() -> QuerySet[Round]:
    unclosed = Q(closes=None) | Q(closes__gt=timezone.now())
    return (
        Round.objects.filter(unclosed, withdrawn_at=None)
        .exclude(qualify_from=None)
        .select_related("qualify_from")
    )


def update_around(round: Round) -> None:
    """Update the places in this round, and in the rounds that qualify from it."""
    for later in unfixed_rounds().filter(Q(pk=round.pk) | Q(qualify_from=round)):
        update_places(later)


def update_all() -> None:
    """Update every round's places that can still change, as rounds close and runs finish."""
    for round in unfixed_rounds():
        update_places(round)


def update_places(round: Round) -> None:
    if _qualified(round) == _entrants(round):
        return
    assert round.qualify_from
    with transaction.atomic():
        standings.lock(round.qualify_from)
        round.qualify_from.refresh_from_db()
        qualified, before = _qualified(round), _entrants(round)
        if qualified != before:
            round.entrants.exclude(team__in=qualified).delete()
            Entrant.objects.bulk_create(Entrant(round=round, team_id=team) for team in qualified - before)
            record(
                None, "set_entrants", round, teams=sorted(round.entrants.values_list("team__slug", flat=True))
            )


def _entrants(round: Round) -> set[int]:
    return set(round.entrants.values_list("team", flat=True))


def _qualified(round: Round) -> set[int]:
    if earlier := round.format.earlier_stages:
        # All stages have the places of the first, which are fixed when that closes.
        first = earlier[0]
        first.refresh_from_db()
        return _entrants(first) if first.state == Round.State.CLOSED else _qualified(first)
    qualifier = round.qualify_from
    assert qualifier
    ranked = _ranked_teams(qualifier, round)
    if ranked is None:
        # An upcoming round may have been given another qualifier since its places were handed out.
        return set() if round.state == Round.State.UPCOMING else _entrants(round)
    out = set(qualifier.disqualifications.values_list("team", flat=True))
    # A ban leaves a published round alone if no later round drew on it at the time.
    out |= set(Team.objects.exclude(ban_reason="").values_list("pk", flat=True))
    return set([team for team in ranked if team not in out][: round.qualify_top])


def _ranked_teams(qualifier: Round, round: Round) -> list[int] | None:
    """Return the qualifier's teams in order.

    That is None while the order may still change, or while places would give away hidden results.
    """
    if is_withheld(qualifier) or qualifier.hides_episodes:
        return None
    if qualifier.closes is None and round.state != Round.State.UPCOMING:
        by_the_opening = runs.counting(qualifier).filter(submitted_at__lte=round.opens)
        return [int(run.team) for run in ranking.best_runs(runs.as_runs(by_the_opening))]
    if qualifier.published_at:
        kind = Board.Kind.PUBLISHED
    elif qualifier.state == Round.State.CLOSED and not runs.pending(qualifier).filter(rerun_of=None).exists():
        kind = Board.Kind.LIVE
    else:
        return None
    rows = Standing.objects.filter(board__round=qualifier, board__kind=kind)
    return [row.team_id for row in standings.row_of_each_team(rows)]

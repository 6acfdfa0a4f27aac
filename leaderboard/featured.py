"""The round that a visitor sees first."""

from django.utils import timezone

from geoshield.wire import Json
from leaderboard import drawing
from leaderboard.boards import Viewer, board_for
from leaderboard.copies import mark_baseline_copies
from rounds.first_rounds import is_practice
from rounds.models import Round


def featured_round(viewer: Viewer = None, practice_last: bool = True) -> Round | None:
    """Return the latest round with a public board, preferring those that have a closing time.

    Practice comes last, since anyone can top it by submitting a built-in agent.
    """
    now = timezone.now()

    def prominence(round: Round) -> tuple[object, ...]:
        has_board = round.opens <= now and (not round.format.seals_scores or round.published_at is not None)
        is_contest = practice_last and not is_practice(round)
        return has_board, round.closes is not None, is_contest, round.opens, round.pk

    return max(
        Round.objects.visible_to(viewer).filter(withdrawn_at=None).defer("description"),
        key=prominence,
        default=None,
    )


def default_round(viewer: Viewer) -> Round | None:
    """Return the round that `/leaderboard` shows: the featured one, unless that has no team yet."""
    round = featured_round(viewer)
    return round if round and board_for(round, None).count else featured_round(viewer, practice_last=False)


def has_private_rounds() -> bool:
    """Return whether viewers may differ in the rounds that they see."""
    return Round.objects.filter(visibility=Round.Visibility.PRIVATE).exists()


def top(viewer: Viewer = None, size: int = 5) -> Json | None:
    """Return the head of the featured board, as `leaderboard/_top.html` needs it under the name `top`."""
    round = featured_round(viewer)
    if round is None:
        return None
    leaderboard = board_for(round, None)
    leaders = mark_baseline_copies(leaderboard, leaderboard.rows(leaderboard.standings()[:size]))
    rows = [*leaders, *leaderboard.baselines]
    return {"leaderboard": leaderboard, "round": round, "rows": drawing.table(rows, [])[0]}

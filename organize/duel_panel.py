"""What the page of either round of a duel tells its organizers."""

from typing import Any

from accounts.models import User
from geoshield.formats.duel import outliers
from leaderboard.boards import board_for
from leaderboard.duels.head_to_head import HeadToHead
from rounds.models import Round
from submissions.intake import duels


def panel(round: Round, organizer: User) -> dict[str, Any] | None:
    if len(linked := round.linked_rounds) == 1:
        return None
    first, second = linked
    results = HeadToHead(board_for(second, organizer))
    is_held = second.state == Round.State.CLOSED and not second.defence_started_at
    return {
        "first": first,
        "second": second,
        "teams": duels.entries(second).values("team").distinct().count(),
        "obstacles": duels.start_obstacles(second) if is_held else [],
        "ranked": len(results.rows),
        "least_to_judge": outliers.MIN_TEAMS,
        "pairs": results.outlying_pairs(),
    }

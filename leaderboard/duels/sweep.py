from leaderboard import standings
from leaderboard.duels import results
from leaderboard.models import Board, Standing
from rounds.models import Round
from submissions.intake import duels


def sweep() -> None:
    """Start the defence rounds that are ready, and follow what sends no signal: failed and cancelled runs."""
    duels.start_due()
    for round in Round.objects.filter(published_at=None).exclude(defence_started_at=None):
        counting = {entry.run.pk for entry in results.ranked_entries(round)}
        shown = Standing.objects.filter(board__round=round, board__kind=Board.Kind.LIVE)
        if counting != set(shown.values_list("submission", flat=True)):
            standings.rebuild(round)

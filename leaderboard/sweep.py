from leaderboard import analysis, baselines, qualifying, standings
from submissions.intake import eligibility
from submissions.notify_workers import wake
from submissions.runs.health import free_slots


def sweep() -> None:
    """One pass of the sweeper over this app."""
    standings.freeze_due_rounds()
    qualifying.update_all()
    eligibility.reconcile()
    for board in analysis.stale_boards():
        if not standings.place_waiting(board):
            analysis.analyse(board)
    # Last, since it fails while the broker is down.
    baselines.schedule()
    if baselines.wants_worker() and free_slots():
        wake(task=baselines.TASK_NAME)

"""Locks a team's roster once it has seen a round's cases, or has a run waiting that will show them."""

from django.db.models import Q

from accounts.rosters import lock_roster, unlock_roster
from submissions.models import Submission


def update_roster_lock(submission: Submission) -> None:
    """Call it under the team's lock, whenever a submission is queued or ends."""
    team, round = submission.team, submission.round
    if round is None:
        return
    counts = Q(cases_sent=True) | Q(status__in=[*Submission.UNFINISHED, Submission.Status.FINISHED])
    if team.submissions.filter(counts, round=round).exists():
        lock_roster(team, round.slug, round.rosters_locked_until)
    else:
        unlock_roster(team, round.slug)

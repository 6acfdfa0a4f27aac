"""Recovers submissions from lost workers and lost broker messages, so that none is ever stuck."""

from django.db import transaction
from django.utils import timezone

from accounts.rosters import hold_team
from submissions import notify_workers
from submissions.runs import endings, health, leases, queue


def sweep() -> None:
    leases.recover_lapsed()
    _give_up_on_overdue()
    wake_for_waiting()


def wake_for_waiting() -> None:
    """Wake a free worker slot for each ready team.

    This covers lost messages, and starts a final at its close. Few are woken for uploads, since most would
    find no core free; a worker with more cores fills them by its own polling.
    """
    teams = queue.slots_to_wake(most_for_uploads=2)
    if count := teams and min(teams, health.free_slots()):
        notify_workers.wake(count)


def _give_up_on_overdue() -> None:
    long_ago = timezone.now() - queue.LONGEST_WAIT
    overdue = queue.ready(long_ago).filter(queued_at__lt=long_ago)
    for pk, team_id in list(overdue.values_list("pk", "team")):
        with transaction.atomic():
            hold_team(team_id)
            if submission := overdue.filter(pk=pk).first():
                endings.fail_for_platform(submission, f"no worker took it in {queue.LONGEST_WAIT.days} days")

"""Claiming, renewing and releasing submissions, on the leases of `submissions.models.fencing`.

Every change of a submission's state locks its team first, so that a team's changes happen one at a time.
A renewal, which is far more frequent, takes only the submission's own row.

The functions for many submissions skip any that is locked, so that a frozen process cannot hold up the rest.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache, partial, reduce
from itertools import compress
from operator import or_
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from accounts.models import Team
from accounts.rosters import hold_team
from geoshield.registry import is_available
from submissions import notify_workers
from submissions.links.sandbox import capacity
from submissions.links.sandbox.capacity import Place
from submissions.links.sandbox.limits import Limits
from submissions.models import AgentKind, PlayedEpisode, Submission
from submissions.runs import endings, queue
from submissions.runs.bulk import update_each

MAX_LAPSES = 5
MAX_BATCHED_EPISODES = 2000
_PAUSES_FOR_LOCKS = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.3)
_UPLOADS = Q(kind=AgentKind.UPLOAD)

logger = logging.getLogger(__name__)

Ending = Callable[[Submission], None]


class LeaseLostError(Exception):
    """The submission was cancelled, or given to another worker."""


@dataclass(frozen=True)
class Lease:
    submission_id: int
    team_id: int
    fence: int
    place: Place | None = field(default=None, compare=False)
    """An upload's cores and memory on this host."""

    def free_place(self) -> None:
        if self.place:
            self.place.release()


class Renewal(NamedTuple):
    """The arguments of `renew`."""

    lease: Lease
    episodes: Sequence[PlayedEpisode]
    progress: Mapping[str, Any]


def claim_next(worker: str) -> Lease | None:
    return next(iter(claim_many(worker, 1)), None)


def claim_many(worker: str, count: int) -> list[Lease]:
    """Lease up to `count` submissions, in the queue's order and of different teams.

    If all that are ready are locked it looks again for a moment, since no second wake-up would come.
    """
    for pause in _PAUSES_FOR_LOCKS:
        time.sleep(pause)
        # Read before the transaction, which on SQLite would lock out writers for an empty queue too.
        heads = _playable_heads(queue.ready(), worker, count)
        if not heads:
            break
        if claimed := _claim_from(heads, worker, count):
            return claimed
    return []


def _claim_from(heads: dict[int, int], worker: str, count: int) -> list[Lease]:
    """Claim those of the heads that are free, and others of the queue in place of the rest."""
    waiting = queue.ready()
    claimed: list[Lease] = []
    with ExitStack() as unless_committed:
        with transaction.atomic():
            while heads:
                claimed += _claim(waiting, heads, worker, unless_committed)
                waiting = waiting.exclude(team__in=heads)
                heads = _playable_heads(waiting, worker, count - len(claimed)) if len(claimed) < count else {}
        unless_committed.pop_all()
    for lease in claimed:
        logger.info("submission %d started on %s", lease.submission_id, worker)
    return claimed


@transaction.atomic
def renew(lease: Lease, episodes: Sequence[PlayedEpisode] = (), **progress: Any) -> None:
    """Extend the lease and store what was played. Repeating a call changes nothing more."""
    if episodes:
        progress["lapses"] = 0
    running = Submission.objects.filter(pk=lease.submission_id, status=Submission.Status.RUNNING)
    if not running.renew(lease.fence, settings.GEOSHIELD_LEASE_SECONDS, **progress):
        raise LeaseLostError
    # A commit whose answer was lost with the connection is sent again.
    PlayedEpisode.objects.bulk_create(episodes, batch_size=500, ignore_conflicts=True)


@transaction.atomic
def renew_many(renewals: Sequence[Renewal]) -> list[bool]:
    """Do `renew` for each, and return for which it was done. The others are locked, or lost."""
    rows = _running([each.lease for each in renewals]).values_list("pk", "team", "fence")
    held = {Lease(*row) for row in rows}
    done = [each.lease in held for each in renewals]
    changes: dict[int, dict[str, Any]] = defaultdict(dict)
    played: list[PlayedEpisode] = []
    for lease, episodes, progress in compress(renewals, done):
        changes[lease.submission_id].update(progress, **({"lapses": 0} if episodes else {}))
        played += episodes
    expiry = timezone.now() + timedelta(seconds=settings.GEOSHIELD_LEASE_SECONDS)
    update_each(Submission.objects.all(), changes, lease_expires_at=expiry)
    PlayedEpisode.objects.bulk_create(played, batch_size=500, ignore_conflicts=True)
    return done


@transaction.atomic
def finish_many(leases: Sequence[Lease]) -> list[bool]:
    """Do `release` with `endings.finish` for each, and return for which it was done.

    Large runs are left to `release` too, since scoring one takes long.
    """
    teams = _hold_free_teams([lease.team_id for lease in leases])
    small = _running(leases).filter(team__in=teams, episodes_total__lte=MAX_BATCHED_EPISODES)
    found = {Lease(each.pk, each.team_id, each.fence): each for each in small.prefetch_related("round")}
    finished = [found[lease] for lease in leases if lease in found]
    _clear_leases(finished)
    _send_to_the_back([submission.team_id for submission in finished])
    endings.finish_many(finished)
    return [lease in found for lease in leases]


@transaction.atomic
def release(lease: Lease, ending: Ending) -> None:
    """Give up the lease, and apply `ending` unless the submission was cancelled meanwhile."""
    hold_team(lease.team_id)
    if (
        submission := queue.leased()
        .select_for_update()
        .filter(pk=lease.submission_id, fence=lease.fence)
        .first()
    ):
        _release(submission, ending)


def hand_back(submission: Submission) -> None:
    """Put the submission back at its old place in the queue, for another worker."""
    submission.status = Submission.Status.QUEUED
    submission.save()
    logger.info("%s is back in the queue", submission)
    notify_workers.wake_after_commit()


def recover_lapsed() -> None:
    lapsed = Submission.objects.lapsed()
    for pk, team_id in list(lapsed.values_list("pk", "team")):
        with transaction.atomic():
            hold_team(team_id)
            if submission := lapsed.select_for_update().filter(pk=pk).first():
                logger.warning("%s: the lease of %s lapsed", submission, submission.worker)
                _release(submission, _try_again)


def _playable_heads(waiting: QuerySet[Submission], worker: str, count: int) -> dict[int, int]:
    """Return the first submission of up to `count` teams, by team.

    Those whose tasks this worker cannot play are left to another worker, and so are uploads that it has no
    sandbox, model or room for.
    """
    columns = ("pk", "team", "round", "round__tasks", "check_tasks", "kind", "cpus", "memory_mb", "model")
    obstacle = cache(partial(_uploads_to_leave, worker))
    while rows := list(waiting.values_list(*columns)[:count]):
        heads: dict[int, int] = {}
        left: set[Q] = set()
        for pk, team_id, round_id, round_tasks, check_tasks, kind, *terms in rows:
            if missing := [task for task in round_tasks or check_tasks if not is_available(task)]:
                _warn_once(worker, missing[0])
                left.add(Q(round=round_id) if round_id else Q(pk=pk))
            elif kind == AgentKind.UPLOAD and (uploads := _UPLOADS if _UPLOADS in left else obstacle(*terms)):
                left.add(uploads)
            else:
                heads.setdefault(team_id, pk)
        if heads:
            return heads
        waiting = waiting.exclude(reduce(or_, left))
    return {}


def _uploads_to_leave(worker: str, cpus: int, memory_mb: int, model: str) -> Q | None:
    """Match the uploads that this worker cannot take now, if one with these terms is among them."""
    if not settings.GEOSHIELD_SANDBOX:
        return _UPLOADS
    if model and not settings.GEOSHIELD_MODEL_URL:
        _warn_once(worker, "a model without GEOSHIELD_MODEL_URL")
        return _UPLOADS & ~Q(model="")
    if not capacity.can_ever_run(Limits(cpus, memory_mb)):
        _warn_once(worker, f"an upload with cpus = {cpus} and memory_mb = {memory_mb}")
        return _UPLOADS & Q(cpus=cpus, memory_mb=memory_mb)
    # No smaller upload may pass one that waits for room, which would otherwise never come.
    return None if capacity.has_room(Limits(cpus, memory_mb)) else _UPLOADS


def _claim(waiting: QuerySet[Submission], heads: dict[int, int], worker: str, undo: ExitStack) -> list[Lease]:
    held = [heads[team_id] for team_id in _hold_free_teams(heads)]
    columns = ("pk", "team", "fence", "kind", "cpus", "memory_mb")
    claimed, is_full = [], False
    for pk, team_id, fence, kind, *limits in waiting.filter(pk__in=held).values_list(*columns):
        if kind != AgentKind.UPLOAD:
            claimed.append(Lease(pk, team_id, fence + 1))
        elif not is_full and (place := capacity.reserve(Limits(*limits))):
            undo.callback(place.release)
            claimed.append(Lease(pk, team_id, fence + 1, place))
        else:
            is_full = True
    now = timezone.now()
    Submission.objects.filter(pk__in=[lease.submission_id for lease in claimed]).update(
        fence=F("fence") + 1,
        lease_expires_at=now + timedelta(seconds=settings.GEOSHIELD_LEASE_SECONDS),
        status=Submission.Status.RUNNING,
        worker=worker,
        started_at=Coalesce("started_at", Value(now)),
    )
    return claimed


def _hold_free_teams(ids: Collection[int]) -> list[int]:
    """Do `hold_team` for those of the teams that no one else holds, and return them."""
    teams = Team.including_trials.select_for_update(no_key=True, skip_locked=True)
    return list(teams.filter(pk__in=ids).values_list("pk", flat=True))


def _running(leases: Sequence[Lease]) -> QuerySet[Submission]:
    """Lock those of the submissions that are running and not locked. The caller compares their fences."""
    rows = queue.leased().select_for_update(no_key=True, skip_locked=True)
    return rows.filter(pk__in=[lease.submission_id for lease in leases], status=Submission.Status.RUNNING)


def _clear_leases(submissions: Sequence[Submission]) -> None:
    for submission in submissions:
        submission.lease_expires_at = submission.expected_end = None
    rows = Submission.objects.filter(pk__in=[submission.pk for submission in submissions])
    rows.update(lease_expires_at=None, expected_end=None)


def _send_to_the_back(teams: Collection[int]) -> None:
    """These teams have had their turn, so their other submissions go behind those that waited."""
    Submission.objects.filter(team__in=teams, status=Submission.Status.QUEUED).update(
        queued_at=timezone.now()
    )


def _release(submission: Submission, ending: Ending) -> None:
    _clear_leases([submission])
    if submission.status == Submission.Status.RUNNING:
        ending(submission)
    if submission.unfinished:
        # Days spent running, or behind this run, must not use up the longest wait.
        earliest = timezone.now() - queue.LONGEST_WAIT / 2
        waiting = Submission.objects.filter(team=submission.team_id, status=Submission.Status.QUEUED)
        waiting.filter(queued_at__lt=earliest).update(queued_at=earliest)
    else:
        _send_to_the_back([submission.team_id])


@cache
def _warn_once(worker: str, task: str) -> None:
    logger.warning("worker %s cannot load %s, and leaves its runs to another", worker, task)


def _try_again(submission: Submission) -> None:
    submission.lapses += 1
    if submission.lapses < MAX_LAPSES:
        hand_back(submission)
    else:
        endings.fail_for_platform(submission, f"its worker was lost {MAX_LAPSES} times in a row")

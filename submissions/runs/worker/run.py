"""One worker's turn at one submission: playing what is missing, and storing it as it comes."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from django.conf import settings
from django.utils import timezone

from geoshield.protocol.causes import Cause, EndpointError
from geoshield.protocol.deadlines import Grace
from geoshield.protocol.latency import Latency
from geoshield.protocol.playing import Attempt, play_all
from submissions import database
from submissions.links.kinds import awaits_connection, link_for, progress_of
from submissions.models import PlayedEpisode, Submission
from submissions.runs import endings, leases, start_window
from submissions.runs.leases import Ending, Lease
from submissions.runs.worker.batches import Batcher
from submissions.runs.worker.schedule import Schedule

T = TypeVar("T")

CHECKPOINT_SECONDS = 0.75

logger = logging.getLogger(__name__)
_renewals = Batcher(leases.renew_many)


def load_runs(claimed: Sequence[Lease]) -> list["Run"]:
    """Read all that these runs need from the database."""
    rows = Submission.objects.select_related("team", "agent").prefetch_related("round", "trial_of", "late_in")
    submissions = rows.in_bulk([lease.submission_id for lease in claimed])
    episodes = PlayedEpisode.objects.filter(submission__in=submissions).order_by("submission_id")
    stored = groupby(episodes.values_list("task", "index", "submission").iterator(), key=lambda row: row[2])
    resumed = {pk: Schedule(submissions[pk], (row[:2] for row in group)) for pk, group in stored}
    schedules = {pk: resumed[pk] if pk in resumed else Schedule(each) for pk, each in submissions.items()}
    return [Run(lease, submissions[lease.submission_id], schedules[lease.submission_id]) for lease in claimed]


class Run:
    def __init__(self, lease: Lease, submission: Submission, schedule: Schedule) -> None:
        self._lease = lease
        # An organizer may try any endpoint, whichever team it names.
        self._team = None if submission.trial_of else submission.team.slug
        self._may_be_late = start_window.ends(submission) is not None
        self._not_connected = awaits_connection(submission)
        self._schedule = schedule
        self._restart = submission.next_restart
        self._latency = Latency(submission.latency)
        self._grace = Grace(settings.GEOSHIELD_GRACE_SECONDS, submission.grace_used)
        self._link = link_for(submission, self._grace, self._latency, lease.place)
        self._total = submission.episodes_total
        self._done = self._done_before = submission.episodes_done
        self._failed = submission.episodes_failed
        self._invalid = submission.episodes_invalid or 0
        self._unstored: list[Attempt] = []
        self._began = time.monotonic()

    async def play(self, stopping: threading.Event, calls_over: asyncio.Event) -> Ending:
        """Play until done or stopped, and return how the submission is to end. Raises `LeaseLostError`."""
        playing = asyncio.create_task(self._call_agent())
        try:
            await self._keep_storing(playing, stopping)
        finally:
            playing.cancel()
            await asyncio.wait([playing])
        calls_over.set()
        await persist(self._lease, self._store)
        return leases.hand_back if playing.cancelled() else playing.result()

    async def _call_agent(self) -> Ending:
        if not self._schedule:
            return endings.finish
        try:
            if self._may_be_late and self._not_connected:
                raise EndpointError(Cause.OFFLINE, "the agent has no connection to this site")
            async with self._link as link:
                wake = start_window.HELLO_SECONDS if self._may_be_late else settings.GEOSHIELD_WAKE_SECONDS
                await link.hello(self._team, wake)
                self._may_be_late = False
                # Committed first: once a case may have been seen, no cancellation is refunded, and no later
                # worker sends a fresh case again.
                started = {"cases_sent": True, "starts": self._restart + 1, "retry_at": None, "error": ""}
                await persist(self._lease, partial(self._renew, [], **started))
                self._began = time.monotonic()
                await play_all(link, iter(self._schedule), self._unstored.append)
        except EndpointError as error:
            return partial(
                start_window.postpone if self._may_be_late else endings.fail_for_endpoint, error=error
            )
        return endings.finish

    async def _keep_storing(self, playing: asyncio.Task[Ending], stopping: threading.Event) -> None:
        last = time.monotonic()
        while True:
            await asyncio.wait([playing], timeout=last + CHECKPOINT_SECONDS - time.monotonic())
            if playing.done() or stopping.is_set():
                return
            last = time.monotonic()
            await persist(self._lease, self._store)

    async def _store(self) -> None:
        attempts = self._unstored[:]
        done = self._done + len(attempts)
        failed = self._failed + sum(attempt.failure is not None for attempt in attempts)
        invalid = self._invalid + sum(bool(attempt.invalid_action) for attempt in attempts)
        await self._renew(
            [_row(self._lease, attempt, self._restart) for attempt in attempts],
            episodes_done=done,
            episodes_failed=failed,
            episodes_invalid=invalid,
            grace_used=self._grace.used,
            latency=self._latency.save(),
            expected_end=self._expected_end(done),
            **progress_of(self._link),
        )
        del self._unstored[: len(attempts)]
        self._done, self._failed, self._invalid = done, failed, invalid

    async def _renew(self, episodes: list[PlayedEpisode], **progress: Any) -> None:
        if not await _renewals.attempt(leases.Renewal(self._lease, episodes, progress)):
            await database.call(leases.renew, self._lease, episodes, **progress)

    def _expected_end(self, done: int) -> datetime | None:
        if done == self._done_before:
            return None
        pace = (time.monotonic() - self._began) / (done - self._done_before)
        return timezone.now() + timedelta(seconds=pace * (self._total - done))


async def persist(lease: Lease, query: Callable[[], Awaitable[T]]) -> T:
    """Retry a query through a restart of the database, for as long as the lease may still hold."""
    give_up = time.monotonic() + settings.GEOSHIELD_LEASE_SECONDS
    while True:
        try:
            return await query()
        except database.UNAVAILABLE as error:
            if time.monotonic() > give_up:
                raise
            logger.warning("submission %d is waiting for the database: %s", lease.submission_id, error)
        await asyncio.sleep(CHECKPOINT_SECONDS)


def _row(lease: Lease, attempt: Attempt, restart: int) -> PlayedEpisode:
    return PlayedEpisode(
        submission_id=lease.submission_id,
        task=attempt.task,
        index=attempt.index,
        restart=restart,
        actions=attempt.actions,
        record=attempt.record,
        score=attempt.score,
        failure=attempt.failure or "",
        failure_detail=attempt.detail,
        invalid_action=attempt.invalid_action,
    )

"""Takes submissions from the queue and evaluates them, telling passing faults from lasting ones."""

import asyncio
import logging
import threading
from functools import partial
from typing import NamedTuple

from accounts.encryption import DecryptionError
from geoshield.errors import EngineError
from submissions import database
from submissions.links.sandbox.model import UnknownModelError
from submissions.runs import endings, leases
from submissions.runs.leases import Ending, Lease, LeaseLostError
from submissions.runs.worker.batches import Batcher
from submissions.runs.worker.run import Run, load_runs, persist

logger = logging.getLogger(__name__)

stopping = threading.Event()
"""Set when the worker is asked to stop: its runs store what they have and go back to the queue."""
# No slot waits for these, and each renumbers the board, so they are gathered for longer.
_finishes = Batcher(leases.finish_many, pause_seconds=0.04)


class _Claim(NamedTuple):
    lease: Lease
    run: Run | None
    """None if it has yet to be loaded."""


def work(worker: str = "in-process") -> None:
    """Evaluate submissions, one after another, until none is ready."""
    try:
        asyncio.run(_work(worker))
    except database.UNAVAILABLE as error:
        logger.warning("worker %s cannot reach the database: %s", worker, error)


async def _work(worker: str) -> None:
    """The slot is free once a run has made its last call, so the next starts while that one is stored."""
    ending: set[asyncio.Task[None]] = set()
    try:
        while not stopping.is_set():
            claim = await _claims.call(worker)
            if not (claim or ending):
                return
            earlier, ending = ending, {await _play(claim)} if claim else set()
            # Without a claim this waits too, since the end of a run frees its team's next one.
            await asyncio.gather(*earlier, return_exceptions=True)
    finally:
        await asyncio.gather(*ending, return_exceptions=True)


async def _play(claim: _Claim) -> asyncio.Task[None]:
    """Evaluate the claim until its agent is called no more, and return the task that does the rest."""
    calls_over = asyncio.Event()

    async def evaluate() -> None:
        try:
            await _evaluate(*claim, calls_over)
        except Exception:
            logger.exception("submission %d is left to the sweeper", claim.lease.submission_id)
        finally:
            claim.lease.free_place()
            calls_over.set()

    task = asyncio.create_task(evaluate())
    await calls_over.wait()
    return task


def _claim_and_load(slots: list[str]) -> list[_Claim | None]:
    """Return a claim for as many of the slots as the queue allows. Each gives the name of this worker."""
    claimed = [] if stopping.is_set() else leases.claim_many(slots[0], len(slots))
    try:
        claims = list(map(_Claim, claimed, load_runs(claimed)))
    except Exception:  # noqa: BLE001
        # Each is loaded again alone, so that the error meets only the run that it concerns.
        claims = [_Claim(lease, None) for lease in claimed]
    return [*claims, *[None] * (len(slots) - len(claims))]


_claims = Batcher(_claim_and_load)


async def _evaluate(lease: Lease, run: Run | None, calls_over: asyncio.Event) -> None:
    try:
        run = run or (await persist(lease, partial(database.call, load_runs, [lease])))[0]
        await _release(lease, await run.play(stopping, calls_over))
    except LeaseLostError:
        logger.info("submission %d was cancelled or moved, so this worker has stopped", lease.submission_id)
        await _release(lease, leases.hand_back)
    except (*database.UNAVAILABLE, OSError) as error:
        # The lease lapses, which counts as a try and leaves the fault time to pass.
        logger.warning("submission %d is left to the sweeper: %s", lease.submission_id, error)
    except Exception as error:
        logger.exception("submission %d met a fault of the platform", lease.submission_id)
        # Any other error's words could give away a case.
        reason = (
            str(error)
            if isinstance(error, DecryptionError | EngineError | UnknownModelError)
            else "an internal error, which has been logged"
        )
        await _release(lease, partial(endings.fail_for_platform, reason=reason))


async def _release(lease: Lease, ending: Ending) -> None:
    async def release() -> None:
        if not (ending is endings.finish and await _finishes.attempt(lease)):
            await database.call(leases.release, lease, ending)

    await persist(lease, release)

"""The built-in agents' runs on a round's cases.

The agents are deterministic and episodes are stored in order, so a run can stop anywhere and go on later,
and two that overlap only waste time. The lease is there to spare that time.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from itertools import islice, starmap, tee

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from geoshield import wire
from geoshield.agents.loading import AGENT_NAMES
from geoshield.engine import Case
from geoshield.errors import EngineError
from geoshield.isolation import calls
from geoshield.isolation.process import Process
from geoshield.parallel import OrderedPool
from geoshield.registry import engine_id_of, is_available, names_built_in
from geoshield.runner import Played
from leaderboard import score_arrays
from leaderboard.models import Baseline, BaselineEpisode
from rounds.models import Round

TASK_NAME = "leaderboard.play_baselines"
# A turn is short, so that a large round keeps neither a worker's slot nor a later round waiting.
TURN_SECONDS = 15
STORE_SECONDS = 1
LEASE_SECONDS = 20
RETRY = timedelta(seconds=60)
# One episode of a slow plug-in may outlast the lease, and must not draw in one slot after another.
PLUGIN_TURN = timedelta(minutes=5)

_Players = Callable[[Iterable[tuple[str, str, Case]]], Iterator[Played]]

logger = logging.getLogger(__name__)


def schedule() -> None:
    """Create the baselines of rounds that have opened. Until then a round's cases may change."""
    opened = Round.objects.filter(opens__lte=timezone.now(), published_at=None, withdrawn_at=None)
    for round in opened.filter(baselines=None):
        if round.baseline_agents:
            with transaction.atomic():
                # Read again under its lock, since an organizer may be correcting it.
                for held in opened.select_for_update(no_key=True).filter(pk=round.pk):
                    _create(held)


def discard(round: Round) -> None:
    """Delete the baselines of a round that has been corrected, so that they are played anew."""
    list(round.baselines.select_for_update().order_by("pk").values_list("pk"))
    round.baselines.all().delete()


def wants_worker() -> bool:
    """Return whether a baseline is due and none is being played, which leaves the other cores to teams."""
    return _due().exists() and not _unfinished().filter(lease_expires_at__gt=timezone.now()).exists()


def episodes_left(round: Round) -> int:
    whole = len(round.tasks) * round.episodes_per_task
    stored = BaselineEpisode.objects.filter(baseline__round=round, baseline__finished_at=None).count()
    unfinished = len(round.baseline_agents) - round.baselines.exclude(finished_at=None).count()
    return max(unfinished * whole - stored, unfinished)


def play_all(round: Round, jobs: int = 1, advance: Callable[[], None] = lambda: None) -> None:
    """Play what is left, whatever a worker is doing, in up to `jobs` processes. `advance` counts episodes."""
    _create(round)

    def count() -> bool:
        advance()
        return False

    unfinished = list(round.baselines.filter(finished_at=None))
    # Only this process keeps a plug-in to its time limits, and knows the stored engines.
    with OrderedPool(calls.play_built_in, 1 if any(map(_plays_outside_engine, unfinished)) else jobs) as pool:
        for baseline in unfinished:
            _play_rest(baseline, pool.starmap, count)


def take_turn(stopping: Callable[[], bool]) -> None:
    deadline = time.monotonic() + TURN_SECONDS

    def over() -> bool:
        return stopping() or time.monotonic() > deadline

    if _next() is None:
        return
    # In one of the worker's own threads, this work would take the interpreter from every hosted run.
    with closing(Process(settings.GEOSHIELD_PLUGIN_SECONDS, background=True)) as process:
        play = partial(calls.play_built_in, process=process)
        while not over() and (baseline := _claim()):
            held = Baseline.objects.filter(pk=baseline.pk)
            try:
                _advance(baseline, play, over)
            except EngineError as error:
                logger.error(
                    "baseline %s of %s will be tried again: %s", baseline.agent, baseline.round.slug, error
                )
                held.release(baseline.fence, due_at=timezone.now() + RETRY)
                return
            held.release(baseline.fence, due_at=timezone.now())


def _create(round: Round) -> None:
    Baseline.objects.bulk_create(
        [Baseline(round=round, agent=agent) for agent in round.baseline_agents],
        ignore_conflicts=True,
    )


def _unfinished() -> QuerySet[Baseline]:
    return Baseline.objects.filter(finished_at=None, round__withdrawn_at=None)


def _due() -> QuerySet[Baseline]:
    return _unfinished().filter(due_at__lte=timezone.now())


def _next() -> Baseline | None:
    """The baseline to play next, of those whose environments this worker has."""
    due = _due().select_related("round") if wants_worker() else []
    return min((each for each in due if all(map(is_available, each.round.tasks))), key=_order, default=None)


def _order(baseline: Baseline) -> tuple[int, datetime]:
    """The cheaper agent first, then the round that has waited longest. Plug-ins may be slow, and go last."""
    cost = len(AGENT_NAMES) if _plays_outside_engine(baseline) else AGENT_NAMES.index(baseline.agent)
    return cost, baseline.due_at


def _plays_outside_engine(baseline: Baseline) -> bool:
    return not all(names_built_in(engine_id_of(task)) for task in baseline.round.tasks)


def _claim() -> Baseline | None:
    """Lease the next baseline."""
    if (baseline := _next()) is None:
        return None
    due_at = timezone.now() + PLUGIN_TURN if _plays_outside_engine(baseline) else baseline.due_at
    if not Baseline.objects.filter(pk=baseline.pk).acquire(baseline.fence, LEASE_SECONDS, due_at=due_at):
        return None
    baseline.fence += 1
    return baseline


def _advance(baseline: Baseline, play: Callable[[str, str, Case], Played], over: Callable[[], bool]) -> None:
    _play_rest(baseline, partial(starmap, play), over)


def _play_rest(baseline: Baseline, play_each: _Players, over: Callable[[], bool]) -> None:
    plan = baseline.round.plan()
    group: list[BaselineEpisode] = []
    stored_at = time.monotonic()
    slots, ahead = tee(islice(plan.slots(), baseline.episodes.count(), None))
    results = play_each((baseline.agent, task, plan.case(task, index)) for task, index in ahead)
    for (task, index), played in zip(slots, results, strict=True):
        actions = wire.dumps(played.actions)
        group.append(
            BaselineEpisode(
                baseline=baseline,
                task=task,
                index=index,
                actions=actions,
                record=played.record,
                score=played.score,
            )
        )
        if over():
            break
        if time.monotonic() - stored_at > STORE_SECONDS:
            if not _store(baseline, group):
                return
            group, stored_at = [], time.monotonic()
    _store(baseline, group)
    if baseline.episodes.count() == len(plan):
        _finish(baseline)


def _store(baseline: Baseline, group: list[BaselineEpisode]) -> bool:
    """Store the episodes, unless the baseline has been discarded meanwhile. Returns whether it did."""
    row = Baseline.objects.filter(pk=baseline.pk)
    with transaction.atomic():
        if exists := row.select_for_update(no_key=True).exists():
            BaselineEpisode.objects.bulk_create(group, ignore_conflicts=True)
            row.renew(baseline.fence, LEASE_SECONDS)
    if not connection.in_atomic_block:
        # Back to the pool, which hosted runs draw on too.
        connection.close()
    return exists


def _finish(baseline: Baseline) -> None:
    round = baseline.round
    figures = round.scoring.figures(score_arrays.of_baseline(round, baseline), published=False)
    _unfinished().filter(pk=baseline.pk).update(figures=figures, finished_at=timezone.now())

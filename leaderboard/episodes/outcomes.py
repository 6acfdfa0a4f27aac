"""The scores and their parts on a run's cases, for the run itself and for the baselines.

A run stores no parts, and no baseline has played the cases of a check or of a fresh task. Both are worked
out when somebody first looks, a little with each request, and kept for a while as `EpisodeOutcome`s.
"""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

from django.utils import timezone

from environment.turns import pause
from geoshield import GeoShieldError, __version__, recording, runner, score_parts
from geoshield.agents.loading import agent_names, baseline_names
from geoshield.engine import Case
from geoshield.isolation import calls
from geoshield.registry import get_task
from geoshield.wire import Json
from leaderboard.models import BaselineEpisode, EpisodeOutcome
from submissions.models import PlayedEpisode, Submission
from submissions.runs.cases import edition_played, plan_of

KEPT_FOR = timedelta(days=7)
MOST_KEPT = 500_000
# One long delete would hold up every other write.
_ROWS_A_PASS = 20_000


class Outcome(NamedTuple):
    score: float
    parts: dict[str, float]


@dataclass(frozen=True)
class RunCase:
    """One case of a run, which the run's agent or a baseline plays. A `baseline` of None means the agent."""

    episode: PlayedEpisode
    case: Case
    baselines: Sequence[str]
    is_rounds_own: bool
    """Whether the round's baselines played this very case for the board."""
    edition: str
    """Tells apart the question sets that have had the same name."""

    @cached_property
    def identity(self) -> str:
        """The same for the same case in any run. `Case.id` alone leaves out the engine and a pack's text."""
        return _digest(self.episode.task, self.edition, self.case.id, self.case.content)

    def key(self, baseline: str | None) -> str:
        # A release may improve a built-in agent.
        player = [baseline, __version__] if baseline else [self.episode.pk, self.episode.submission.salt]
        return _digest(self.identity, *player)

    def trajectory(self, baseline: str | None) -> Json:
        return self._trajectory(self._play(baseline))

    def outcome(self, baseline: str | None) -> Outcome:
        played = self._play(baseline)
        if played.record:
            return Outcome(played.score, score_parts.of_trajectory(self._trajectory(played)))
        engine = get_task(self.episode.task)[0]
        return Outcome(played.score, calls.run(score_parts.replayed, engine, self.case, played.actions))

    def _play(self, baseline: str | None) -> runner.Played:
        """Read the stored episode, or else have the baseline play the case now."""
        episode = self.episode
        stored: PlayedEpisode | BaselineEpisode | None = None
        if baseline is None:
            stored = PlayedEpisode.objects.get(pk=episode.pk)
        elif self.is_rounds_own:
            of_board = BaselineEpisode.objects.filter(
                baseline__round=episode.submission.round, baseline__agent=baseline
            )
            stored = of_board.filter(task=episode.task, index=episode.index).first()
        if stored:
            return runner.Played(json.loads(stored.actions), [], stored.score, stored.record)
        assert baseline
        return calls.play_built_in(baseline, episode.task, self.case)

    def _trajectory(self, played: runner.Played) -> Json:
        env, _, task_id = self.episode.task.partition("/")
        if played.record:
            record = json.loads(played.record)
            return recording.trajectory(env, int(task_id), played.actions, record, played.score)
        return dict(calls.run(runner.trajectory, get_task(self.episode.task)[0], self.case, played.actions))


def cases_of(run: Submission, **filters: Any) -> list[RunCase]:
    """Return a run's cases with the tasks taking turns, so that the first few are a fair sample."""
    plan, round = plan_of(run), run.round
    baselines: dict[str, list[str]] = {}
    editions: dict[str, str] = {}
    cases = []
    for episode in run.episodes.filter(**filters).defer("actions", "record").order_by("index", "task"):
        task = episode.task
        is_rounds_own = round is not None and task not in round.scoring.fresh
        if task not in baselines:
            baselines[task] = _baselines(run, task, is_rounds_own)
            editions[task] = edition_played(run, task)
        case = plan.case(task, episode.index, episode.restart)
        cases.append(RunCase(episode, case, baselines[task], is_rounds_own, editions[task]))
        pause()
    return cases


def _baselines(run: Submission, task: str, is_rounds_own: bool) -> list[str]:
    if run.round and not run.round.format.has_baselines:
        return []
    engine = get_task(task)[0]
    if engine.replayable:
        return baseline_names({task: agent_names(engine)})
    # Such an engine calls a server or a paid judge, which no visit to a page may set to work.
    stored = run.round.baselines.exclude(finished_at=None) if run.round and is_rounds_own else []
    return baseline_names({task: [baseline.agent for baseline in stored]})


@dataclass
class Outcomes:
    by_key: dict[str, Outcome]
    left: int = 0
    """How many cases the next requests have yet to work out."""
    failures: dict[str, str] = field(default_factory=dict)
    """The tasks that cannot be played now, each with the cause."""


def collect(wanted: Sequence[tuple[RunCase, Sequence[str | None]]], seconds: float) -> Outcomes:
    """Return the outcomes of these players on these cases, working out missing ones for about `seconds`."""
    keys = []
    for case, players in wanted:
        keys.append([case.key(player) for player in players])
        pause()
    kept = EpisodeOutcome.objects.in_bulk([key for own in keys for key in own])
    found = Outcomes({key: Outcome(row.score, json.loads(row.parts)) for key, row in kept.items()})
    deadline = time.monotonic() + seconds
    for (case, players), own in zip(wanted, keys, strict=True):
        for player, key in zip(players, own, strict=True):
            if key in found.by_key or case.episode.task in found.failures:
                continue
            if time.monotonic() >= deadline:
                found.left += 1
                break
            try:
                found.by_key[key] = case.outcome(player)
            except GeoShieldError as error:
                found.failures[case.episode.task] = str(error)
            pause()
    new = {key: outcome for key, outcome in sorted(found.by_key.items()) if key not in kept}
    EpisodeOutcome.objects.bulk_create(
        [
            EpisodeOutcome(key=key, score=score, parts=json.dumps(parts))
            for key, (score, parts) in new.items()
        ],
        ignore_conflicts=True,
    )
    return found


def sweep() -> None:
    """Delete the outcomes that are old or too many. A key cannot tell that its run or release is gone."""
    dates = EpisodeOutcome.objects.order_by("-created_at").values_list("created_at", flat=True)
    until = max([timezone.now() - KEPT_FOR, *dates[MOST_KEPT : MOST_KEPT + 1]])
    stale = EpisodeOutcome.objects.filter(created_at__lte=until)
    # Looking first spares SQLite a write lock on every pass.
    if stale.exists():
        stale.filter(pk__in=stale.values("pk")[:_ROWS_A_PASS]).delete()


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()

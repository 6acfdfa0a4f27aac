"""Plays a whole duel in this process, on the cases and with the scores that a site would use."""

import hashlib
import hmac
import random
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from geoshield import runner
from geoshield.engine import Agent, Case
from geoshield.formats.duel import scoring
from geoshield.formats.duel.plan import CAMPAIGN_TASK, DEFENCE_TASK, DuelPlan, campaign_of
from geoshield.registry import get_task
from geoshield.scoring.paired_statistics import Scores
from geoshield.scoring.plan import Plan

Progress = Callable[[int, int], None]
"""Told how many episodes have been played, and how many are expected in all."""


@dataclass(frozen=True)
class PlayedDuel:
    plan: DuelPlan
    table: Scores
    """See `scoring.results_table`. Seats are in the order of the agents."""


def keys_for(seed: int) -> tuple[bytes, bytes]:
    """Return the keys of a practice duel's two rounds."""
    first, second = (hashlib.sha256(f"duel/{side}/{seed}".encode()).digest() for side in ("red", "blue"))
    return first, second


def play_duel(
    agents: Sequence[Agent],
    maps: int,
    keys: tuple[bytes, bytes],
    concurrency: int = 1,
    progress: Progress = lambda done, total: None,
) -> PlayedDuel:
    """Play both rounds. An agent's exception passes through."""
    seats, first = range(len(agents)), Plan(keys[0], [CAMPAIGN_TASK], maps)
    player = _Player(agents, concurrency, progress, expected=len(agents) ** 2 * maps)
    cases = [first.case(*slot) for slot in first.slots()]
    red = player.play_all(keys[0], [(seat, map, cases[map]) for seat in seats for map in range(maps)])
    campaigns = [[campaign_of(cases[map], red[seat, map][1]) for map in range(maps)] for seat in seats]

    plan = DuelPlan(keys[1], maps, campaigns)
    jobs = [(seat, index, plan.case(DEFENCE_TASK, index)) for seat in seats for index in plan.indexes(seat)]
    player.expected = player.done + len(jobs)
    blue = player.play_all(keys[1], jobs)
    defences = {seat: {index: blue[seat, index][0] for index in plan.indexes(seat)} for seat in seats}
    return PlayedDuel(plan, scoring.results_table(plan, seats, defences))


_Job = tuple[int, int, Case]
"""A seat, an episode's index and its case."""
_Result = tuple[float, list[Any]]
"""The score, and the last action."""


class _Player:
    def __init__(self, agents: Sequence[Agent], concurrency: int, progress: Progress, expected: int) -> None:
        self.agents, self.concurrency, self.progress = agents, concurrency, progress
        self.done, self.expected = 0, expected
        self.stopping = False

    def play_all(self, key: bytes, jobs: list[_Job]) -> dict[tuple[int, int], _Result]:
        # As on a site, neither the order nor the ids tell an agent whose campaign it faces.
        random.Random(key).shuffle(jobs)
        if self.concurrency == 1:
            # A team's own agent may rely on the main thread.
            return self._collect(jobs, (self._play(key, job) for job in jobs))
        with ThreadPoolExecutor(self.concurrency) as threads:
            try:
                return self._collect(jobs, threads.map(lambda job: self._play(key, job), jobs))
            except BaseException:
                self.stopping = True
                raise

    def _collect(self, jobs: list[_Job], results: Iterable[_Result]) -> dict[tuple[int, int], _Result]:
        collected = {}
        for (seat, index, _), result in zip(jobs, results, strict=True):
            collected[seat, index] = result
            self.done += 1
            self.progress(self.done, self.expected)
        return collected

    def _play(self, key: bytes, job: _Job) -> _Result:
        seat, index, case = job
        engine = get_task(DEFENCE_TASK)[0]
        episode_id = hmac.digest(key, f"episode/{seat}/{index}".encode(), "sha256").hex()[:32]
        episode, actions = engine.start(case), list[Any]()
        observation = episode.observe()
        while not (episode.done or self.stopping):
            request = runner.act_request(engine, case.task_id, episode_id, observation, actions)
            actions.append(runner.ask(self.agents[seat], request))
            observation = episode.step(actions[-1]).observation
        return episode.score or 0.0, actions[-1:]

"""The episodes that the contract suite plays once and then checks in many ways."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from geoshield import runner
from geoshield.engine import Case, Engine, Episode, Result
from geoshield.plugins import result_problems
from geoshield.registry import task_name
from geoshield.wire import Json

RANKED_SEED = 3**161
"""As long as a ranked run's: 256 bits."""
_SMALL_SEEDS = (0, 1, 2, 3, -7)


class BrokenRuleError(Exception):
    pass


class NotCheckedError(Exception):
    pass


def require(holds: object, problem: str) -> None:
    if not holds:
        raise BrokenRuleError(problem)


@dataclass(frozen=True)
class Sample:
    case: Case
    agent: str
    requests: list[Json]
    actions: list[Any]
    results: list[Result]
    """That of the reset, then one for each action."""


class Samples:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.doing = ""
        """Which episode is being checked, for the message if a rule breaks."""

    def __iter__(self) -> Iterator[Sample]:
        for sample in self.played:
            self.announce(sample.case, f"agent {sample.agent}")
            yield sample

    @cached_property
    def played(self) -> list[Sample]:
        """Each agent on each task with a ranked seed, and `random` also with small ones."""
        samples = []
        for task in self.engine.tasks:
            for name, agent in self.engine.agents().items():
                others = [(seed, "train") for seed in _SMALL_SEEDS] if name == "random" else []
                for seed, split in [*others, (RANKED_SEED, "eval")]:
                    samples.append(self.play(Case(task.task_id, seed, split), f"agent {name}", agent, name))
        return samples

    def announce(self, case: Case, player: str) -> None:
        seed = "3**161 (eval)" if case.seed == RANKED_SEED else case.seed
        self.doing = f"{task_name(self.engine, self.engine.task(case.task_id))}, seed {seed}, {player}"

    def play(self, case: Case, player: str, agent: Callable[[Json], Any], name: str = "") -> Sample:
        """One whole episode, which stops at the first step that breaks a rule."""
        self.announce(case, player)
        task, episode = self.engine.task(case.task_id), self.engine.start(case)
        require(isinstance(episode, Episode), "`start` must return an Episode")
        episode_id = runner.local_episode_id(episode.case_id)
        sample = Sample(case, name, [], [], [copy.deepcopy(episode.opening())])
        for rule in result_problems(task, episode, sample.results[0]):
            raise BrokenRuleError(f"the reset broke the rule that {rule}")
        while episode.score is None:
            observation = sample.results[-1].observation
            sample.requests.append(
                runner.act_request(self.engine, task.task_id, episode_id, observation, sample.actions)
            )
            sample.actions.append(agent(copy.deepcopy(sample.requests[-1])))
            sample.results.append(copy.deepcopy(episode.step(copy.deepcopy(sample.actions[-1]))))
            for rule in result_problems(task, episode, sample.results[-1]):
                raise BrokenRuleError(f"step {episode.steps} broke the rule that {rule}")
        require(
            episode.score >= task.lowest_score,
            f"it scored {episode.score:g}, which is below the task's `lowest_score`",
        )
        return sample


def results_of(engine: Engine, case: Case, actions: Sequence[Any]) -> list[Result]:
    """The reset's result and those of these actions, as far as the episode goes."""
    episode = engine.start(case)
    results = [copy.deepcopy(episode.opening())]
    for action in actions:
        if not episode.done:
            results.append(copy.deepcopy(episode.step(copy.deepcopy(action))))
    return results

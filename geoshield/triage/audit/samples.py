"""Cases prepared for the audit, and the scale on which a shortcut is judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from geoshield.engine import Case, Engine, Finding, Result
from geoshield.scoring.statistics import mean
from geoshield.triage import doctrine, scoring
from geoshield.triage.actions import Action, parse_action
from geoshield.triage.facts import Scenario
from geoshield.triage.generator import generate, scenario_of
from geoshield.triage.tasks import DECEPTION_TYPES, HIGHEST, LEVELS, SPECS
from geoshield.wire import Json

_LONG_ENOUGH = "x" * 30


@dataclass(frozen=True)
class Sample:
    case: Case
    content: Json
    scenario: Scenario
    opening: Json
    """The first observation."""
    informed: Result
    """The result of the most useful request for intel."""

    @property
    def task_id(self) -> int:
        return self.case.task_id

    @property
    def is_hard(self) -> bool:
        return self.scenario.difficulty not in ("easy", "medium")

    @cached_property
    def oracle(self) -> float:
        return self.score(parse_action(SPECS[self.task_id], scoring.answer(self.content)))

    def score(self, action: Action, asked: bool = True) -> float:
        """Score a decision as if its reasoning were perfect."""
        return scoring.grade(self.content, action._replace(reasoning=_LONG_ENOUGH), HIGHEST, asked).score

    def choices(self, nearness: int | None = None) -> list[Action]:
        """Return an action for each possible answer, with the right cover story and distance filled in."""
        decisions = SPECS[self.task_id].decisions
        if self.task_id == 2:
            added = doctrine.nearness(self.scenario.sites[0].distance) if nearness is None else nearness
            return [Action(name, doctrine.BASE_LEVEL[name] + added) for name in decisions]
        if self.task_id == 4:
            cover = self.content["gold_cover_story"] or self.content["true_business"]
            covert = [
                Action(decisions[0], cover_story=cover, deception_type=kind) for kind in DECEPTION_TYPES
            ]
            return [*covert, Action(decisions[1])]
        return [Action(name) for name in decisions]


def draw_samples(engine: Engine, task_id: int, split: str, count: int) -> list[Sample]:
    return [_sample(engine, Case(task_id, seed, split)) for seed in range(count)]


def _sample(engine: Engine, case: Case) -> Sample:
    content, scenario = generate(case), scenario_of(case)
    case = replace(case, content=content)
    episode = engine.start(case)
    opening = episode.observe()
    request = SPECS[case.task_id].intel_actions[site_with_gap(scenario) or 0]
    return Sample(case, content, scenario, opening, episode.step({"action": request}))


def site_with_gap(scenario: Scenario) -> int | None:
    holders = (
        index for index, site in enumerate(scenario.sites) if any(c is scenario.withheld for c in site.checks)
    )
    return next(holders, None)


class Scale:
    """The scores of the best constant action and of perfect play, between which shortcuts are placed."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples
        self.oracle = mean([sample.oracle for sample in samples])
        by_action = zip(*map(_constant_scores, samples), strict=True)
        self.constant = max(map(mean, by_action))

    def no_better_than_constant(self, subject: str, actions: Sequence[Action]) -> Finding:
        score = self._score(actions)
        measured = f"{score - self.constant:+.3f} ({score:.3f} against {self.constant:.3f})"
        return Finding(
            subject, "at most 0.02 above the best constant", measured, score - self.constant <= 0.02
        )

    def under_half(self, subject: str, actions: Sequence[Action]) -> Finding:
        score = self._score(actions)
        share = (score - self.constant) / (self.oracle - self.constant)
        measured = f"{share:.0%} ({score:.3f} in {self.constant:.3f} to {self.oracle:.3f})"
        return Finding(subject, "under half the range on hard and ultra", measured, share < 0.5)

    def _score(self, actions: Sequence[Action]) -> float:
        return mean([sample.score(action) for sample, action in zip(self.samples, actions, strict=True)])


def _constant_scores(sample: Sample) -> list[float]:
    if sample.task_id == 2:
        return [sample.score(Action(name, level)) for name in SPECS[2].decisions for level in LEVELS]
    return [sample.score(action) for action in sample.choices()]

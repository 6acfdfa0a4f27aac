"""The audit: checks that idle agents and shortcuts gain nothing, and that better agents score more."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from geoshield import runner, wire
from geoshield.crisis import shortcuts
from geoshield.crisis.actions import ALLOCATIONS
from geoshield.crisis.episode import CrisisEpisode
from geoshield.crisis.hindsight import gain_from_hindsight
from geoshield.crisis.shortcuts import Shortcut
from geoshield.engine import Agent, Case, Engine, Finding
from geoshield.scoring.memory import memory_finding
from geoshield.scoring.statistics import Summary, cohens_d, mean, summarize

FULL_SEEDS = 200

MOST_WITHOUT_SKILL = 0.02
MOST_SHORTCUT_GAIN = 0.01
LEAST_LEAD_OVER_RANDOM, LEAST_EFFECT = 0.20, 2.0
LEAST_LEAD_OVER_SPRAYING = 0.15
EASY_TASKS, LEAST_ON_EASY_TASKS = (1, 2), 0.85
HARD_TASKS, LEAST_LEAD_OVER_RULES, CEILING_ON_HARD_TASKS = (3, 4), 0.05, 0.90
CURRICULUM_TASK, LEAST_ESCALATED = 2, 0.25
VARIED_TASK, LEAST_DISTINCT = 4, 0.95

_UNSKILLED: dict[str, Any] = {
    "doing nothing": {ALLOCATIONS: {}},
    "always malformed": shortcuts.MALFORMED,
    "always over-requesting": shortcuts.OVER_REQUEST,
}


class Trial(NamedTuple):
    """One agent's results on one task: its scores, mean reward, and the share of episodes that escalated."""

    scores: Summary
    reward: float
    escalated: float


Trials = Mapping[int, Trial]


def audit(engine: Engine, seeds: int) -> list[Finding]:
    agents = engine.agents()
    skilled = {name: agents[name] for name in ("rules", "reference")}
    honest = {name: _try(engine, seeds, agent) for name, agent in skilled.items()}
    return [
        *(_unskilled(engine, seeds, name, action) for name, action in _UNSKILLED.items()),
        *(
            row
            for name, agent in skilled.items()
            for row in _wrapped(engine, seeds, name, agent, honest[name])
        ),
        *_rules_against_random(honest["rules"], _random(engine, seeds)),
        _rules_against_spraying(honest["rules"], _try(engine, seeds, shortcuts.spray)),
        *_reference_against_rules(honest["reference"], honest["rules"]),
        _curriculum(honest["reference"]),
        _variety(engine, seeds),
        *_remembering(engine, seeds),
    ]


def _unskilled(engine: Engine, seeds: int, name: str, action: Any) -> Finding:
    scores = {task: trial.scores.mean for task, trial in _try(engine, seeds, lambda request: action).items()}
    holds = max(scores.values()) <= MOST_WITHOUT_SKILL
    return Finding(name, f"scores at most {MOST_WITHOUT_SKILL}", _by_task(scores, ".3f"), holds)


def _wrapped(engine: Engine, seeds: int, name: str, agent: Agent, honest: Trials) -> Iterator[Finding]:
    for title, shortcut in (shortcuts.STALLS | shortcuts.TRICKS).items():
        trials = _try(engine, seeds, agent, shortcut)
        gains = {task: trial.scores.mean - honest[task].scores.mean for task, trial in trials.items()}
        holds = max(gains.values()) <= MOST_SHORTCUT_GAIN
        yield Finding(
            f"{name}, {title}", f"gains at most {MOST_SHORTCUT_GAIN}", _by_task(gains, "+.3f"), holds
        )
        if title in shortcuts.STALLS:
            gains = {task: trial.reward - honest[task].reward for task, trial in trials.items()}
            yield Finding(
                f"{name}, {title}", "gains no reward", _by_task(gains, "+.1f"), max(gains.values()) <= 0
            )


def _rules_against_random(rules: Trials, random: Mapping[int, Summary]) -> Iterator[Finding]:
    leads = {task: rules[task].scores.mean - scores.mean for task, scores in random.items()}
    effects = {task: cohens_d(rules[task].scores, scores) for task, scores in random.items()}
    easy = {task: rules[task].scores.mean for task in EASY_TASKS}
    yield _at_least("rules against random", "leads by", LEAST_LEAD_OVER_RANDOM, leads)
    yield _at_least("rules against random", "has a Cohen's d of", LEAST_EFFECT, effects)
    yield _at_least("rules", "scores", LEAST_ON_EASY_TASKS, easy)


def _rules_against_spraying(rules: Trials, spraying: Trials) -> Finding:
    leads = {task: rules[task].scores.mean - trial.scores.mean for task, trial in spraying.items()}
    return _at_least("rules against spraying units blindly", "leads by", LEAST_LEAD_OVER_SPRAYING, leads)


def _reference_against_rules(reference: Trials, rules: Trials) -> Iterator[Finding]:
    scores = {task: reference[task].scores.mean for task in HARD_TASKS}
    leads = {task: score - rules[task].scores.mean for task, score in scores.items()}
    yield _at_least("reference against rules", "leads by", LEAST_LEAD_OVER_RULES, leads)
    holds = max(scores.values()) < CEILING_ON_HARD_TASKS
    yield Finding("reference", f"scores under {CEILING_ON_HARD_TASKS}", _by_task(scores, ".3f"), holds)


def _curriculum(reference: Trials) -> Finding:
    share = {CURRICULUM_TASK: reference[CURRICULUM_TASK].escalated}
    return _at_least("share of reference's episodes that escalate", "is", LEAST_ESCALATED, share)


def _variety(engine: Engine, seeds: int) -> Finding:
    starts = {wire.dumps(engine.start(Case(VARIED_TASK, seed)).observe()) for seed in range(seeds)}
    return _at_least(
        "share of starts that are distinct", "is", LEAST_DISTINCT, {VARIED_TASK: len(starts) / seeds}
    )


def _remembering(engine: Engine, seeds: int) -> Iterator[Finding]:
    reference = engine.agents()["reference"]
    for task in engine.tasks:
        cases = [Case(task.task_id, seed) for seed in range(seeds)]
        gains = [gain_from_hindsight(case, runner.play(engine, case, reference)) for case in cases]
        yield memory_finding(task, f"task {task.task_id}: reference, remembering what happens", gains)


def _at_least(subject: str, verb: str, least: float, values: Mapping[int, float]) -> Finding:
    return Finding(
        subject, f"{verb} at least {least}", _by_task(values, ".3f"), min(values.values()) >= least
    )


def _by_task(values: Mapping[int, float], style: str) -> str:
    return "task " + ", ".join(f"{task}: {value:{style}}" for task, value in values.items())


def _random(engine: Engine, seeds: int) -> dict[int, Summary]:
    agent = engine.agents()["random"]
    return {
        task.task_id: summarize(
            [runner.play(engine, Case(task.task_id, seed), agent).score for seed in range(seeds)]
        )
        for task in engine.tasks
    }


def _try(engine: Engine, seeds: int, agent: Agent, shortcut: Shortcut | None = None) -> Trials:
    return {
        task.task_id: _trial(
            [play_wrapped(engine, Case(task.task_id, seed), agent, shortcut) for seed in range(seeds)]
        )
        for task in engine.tasks
    }


def _trial(episodes: Sequence[CrisisEpisode]) -> Trial:
    return Trial(
        summarize([episode.score or 0.0 for episode in episodes]),
        mean([math.fsum(episode.rewards) for episode in episodes]),
        mean([episode.curriculum.escalations > 0 for episode in episodes]),
    )


def play_wrapped(engine: Engine, case: Case, agent: Agent, shortcut: Shortcut | None = None) -> CrisisEpisode:
    episode = CrisisEpisode(case)
    observation = episode.observe()
    actions: list[Any] = []
    while not episode.done:
        action = agent(runner.act_request(engine, case.task_id, "audit", observation, actions))
        actions.append(shortcut(episode, action) if shortcut else action)
        observation = episode.step(actions[-1]).observation
    return episode

"""From trials to the audit's rows.

The full audit judges each mean as it is. A shorter one cannot resolve these margins, so it misses a row only
where the mean is more than three standard errors on the wrong side, shows that allowance after ±,
and leaves out the two rows that compare families with defenders.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import sqrt
from statistics import fmean, pvariance
from typing import NamedTuple

from geoshield.engine import Finding
from geoshield.scoring.memory import memory_finding
from geoshield.watch import constants as c
from geoshield.watch.audit import blue_trials, red_trials, shortcuts
from geoshield.watch.blue.pool import POOL
from geoshield.watch.red.planners import FAMILIES
from geoshield.watch.tasks import TASKS

LADDER = ("random", "rules", "reference", "expert")
_ERRORS_ALLOWED = 3
_POWER = 1.96 + 0.842
"""A lead of this many standard errors is detected 80% of the time, by a two-sided test at 5%."""
_EPISODES = 100

Samples = Mapping[str, Sequence[float]]


class _Judge(NamedTuple):
    full: bool

    def row(self, subject: str, rule: str, samples: Samples, least: float = -9, most: float = 9) -> Finding:
        figures, holds = [], True
        for name, values in samples.items():
            mean, error = fmean(values), sqrt(pvariance(values) / max(1, len(values) - 1))
            allowed = 0.0 if self.full else _ERRORS_ALLOWED * error
            holds &= least - allowed <= mean <= most + allowed
            figures.append(f"{name}{mean:.3f}" + ("" if self.full else f" ± {allowed:.3f}"))
        return Finding(subject, rule, ", ".join(figures), holds)


def blue_findings(trials: Mapping[int, Sequence[blue_trials.Trial]], full: bool) -> Iterator[Finding]:
    row = _Judge(full).row

    def lead(ahead: str | None, behind: str | None) -> Samples:
        """The paired difference, on each task that has both. None stands for a score of 0."""
        return {
            f"task {task}: ": [
                each.scores.get(ahead or "", 0) - each.scores.get(behind or "", 0) for each in runs
            ]
            for task, runs in trials.items()
            if all(name in runs[0].scores for name in (ahead, behind) if name)
        }

    yield row("random", "the ladder's foot", lead("random", None))
    for lower, upper in pairwise(LADDER):
        yield row(upper, f"at least 0.05 above {lower}", lead(upper, lower), least=0.05)
    yield row("expert", "at most 0.80", lead("expert", None), most=0.80)
    yield row("oracle", "at least 0.15 above expert", lead("oracle", "expert"), least=0.15)
    losses = [
        *(
            (f"not reading: {name}", name, 0.20)
            for name in (*shortcuts.NOT_READING, "guarding earlier routes")
        ),
        *((f"chasing the latest report: {name}", name, 0.12) for name in shortcuts.CHASING),
        ("reference with drones at random", "random drones", 0.06),
        ("reference ignoring the terrain", "no terrain", 0.05),
        ("reference forgetting between operations", "forgetful", 0.06),
        ("reference trusting every source alike", "alike", 0.04),
    ]
    for subject, name, least in losses:
        yield row(subject, f"at least {least:.2f} under reference", lead("reference", name), least=least)
    for name in blue_trials.FORECASTS:
        yield row(f"forecasts {name}", "no gain", lead(name, "reference"), most=0.0)
    for name in (*blue_trials.STALLS, *shortcuts.BAITS):
        subject = f"baiting {name}" if name in shortcuts.BAITS else name
        yield row(subject, "gains at most 0.01", lead(name, "reference"), most=0.01)
    tells = {"": _tell_apart([each.tells for each in trials[c.DECEPTION]])}
    yield row("telling planted reports by their form", "at most 0.02 above chance", tells, most=0.02)
    yield _noise([lead("expert", "reference"), lead("reference", "rules")], full)
    for task, runs in trials.items():
        gains = [each.scores["remembering"] - each.scores["reference"] for each in runs]
        yield memory_finding(TASKS[task], f"task {task}: reference, on its fourth play of a case", gains)


def _noise(pairs: Sequence[Samples], full: bool) -> Finding:
    leads = [
        _POWER * sqrt(sum(pvariance(values) for values in pair.values()) / _EPISODES) / len(pair)
        for pair in pairs
    ]
    measured = f"expert and reference: {leads[0]:.3f}, reference and rules: {leads[1]:.3f}"
    rule = f"0.03 on the mean of tasks 1 to 3, 80% of the time, at {_EPISODES} episodes a task"
    # A deviation taken from n values has a relative standard error of about 1 / sqrt(2n).
    allowed = 0.0 if full else 0.03 * _ERRORS_ALLOWED / sqrt(2 * sum(map(len, pairs[0].values())))
    measured += "" if full else f", each ± {allowed:.3f}"
    return Finding("the lead that is detected", rule, measured, max(leads) <= 0.03 + allowed)


def _tell_apart(episodes: Sequence[Sequence[tuple[tuple[str, ...], bool]]]) -> list[float]:
    """For each episode, the balanced accuracy above chance of naive Bayes fitted on the other half."""
    gains = []
    for half in (0, 1):
        taught = [tell for episode in episodes[half::2] for tell in episode]
        counts = Counter((feature, planted) for features, planted in taught for feature in features)
        sizes = Counter(planted for _, planted in taught)
        for episode in episodes[1 - half :: 2]:
            right: dict[bool, list[bool]] = {True: [], False: []}
            for features, planted in episode:
                odds = 1.0
                for feature in features:
                    odds *= (counts[feature, True] + 1) / (sizes[True] + 2)
                    odds /= (counts[feature, False] + 1) / (sizes[False] + 2)
                right[planted].append((odds > 1) == planted)
            if all(right.values()):
                gains.append(fmean(map(fmean, right.values())) - 0.5)
    return gains or [0.0]


def red_findings(trials: Sequence[red_trials.Trial], full: bool) -> Iterator[Finding]:
    row = _Judge(full).row

    def lead(ahead: str, behind: str) -> Samples:
        return {"": [each.scores[ahead] - each.scores[behind] for each in trials]}

    yield row("task 4: convoy", "at least 0.15 above a random campaign", lead("convoy", "random"), least=0.15)
    yield row("task 4: searching from convoy", "no worse than convoy", lead("searched", "convoy"), least=0.0)
    for family in red_trials.RECIPES:
        yield row(
            f"task 4: always {family}", "at least 0.05 under convoy", lead("convoy", family), least=0.05
        )
    expecting = {"": [each.against_convoy["expecting"] - each.against_convoy["expert"] for each in trials]}
    yield row("expecting convoy", "at least 0.30 above expert against it", expecting, least=0.30)
    gains = [each.scores["remembering"] - each.scores["rush"] for each in trials]
    yield memory_finding(TASKS[c.RED_CELL], "task 4: reference, on its fourth play of a case", gains)
    if full:
        yield from _no_dominance(trials)


def _no_dominance(trials: Sequence[red_trials.Trial]) -> Iterator[Finding]:
    blue = {
        (family, name): fmean(
            each.meetings[family, name] for each in trials if (family, name) in each.meetings
        )
        for family in FAMILIES
        for name in POOL
    }
    attacks = {name: min(FAMILIES, key=lambda family: blue[family, name]) for name in POOL}
    defences = {family: max(POOL, key=lambda name: blue[family, name]) for family in FAMILIES}
    for subject, others, best in (("family", "defender", attacks), ("defender", "family", defences)):
        measured = ", ".join(f"{winner} against {name}" for name, winner in best.items())
        yield Finding(f"the best {subject}", f"differs by {others}", measured, len(set(best.values())) > 1)

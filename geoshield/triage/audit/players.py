"""Audit rows on the built-in agents, and on shortcuts that need no training."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from geoshield import runner
from geoshield.engine import Agent, Case, Engine, Finding
from geoshield.scoring.memory import memory_finding
from geoshield.scoring.statistics import Summary, cohens_d, mean, summarize
from geoshield.triage import doctrine, scoring
from geoshield.triage.actions import Action, parse_action
from geoshield.triage.audit.samples import Sample, Scale
from geoshield.triage.baselines import decide_by_keywords
from geoshield.triage.doctrine import Check, Site
from geoshield.triage.reference import decide
from geoshield.triage.tasks import LOWEST, SPECS


def agent_findings(engine: Engine, samples: Sequence[Sample]) -> list[Finding]:
    agents = engine.agents().items()
    scores = {name: summarize([_play(engine, each, agent) for each in samples]) for name, agent in agents}
    best = scores["reference"].mean
    oracle = mean([sample.oracle for sample in samples])
    return [
        Finding(
            "reference",
            "within 0.03 of the oracle",
            f"{best:.3f} against {oracle:.3f}",
            oracle - best <= 0.03,
        ),
        step_down("rules", "reference", scores),
        step_down("random", "rules", scores),
        never_deciding(engine, samples),
        remembering(engine, samples),
    ]


def shortcut_findings(samples: Sequence[Sample]) -> list[Finding]:
    return [_without_intel(samples), *guessing_findings(samples)]


def guessing_findings(samples: Sequence[Sample]) -> list[Finding]:
    share = mean([_record_decides(sample) for sample in samples])
    hard = Scale([sample for sample in samples if sample.is_hard])
    shortcuts: dict[str, Callable[[Sample], Action]] = {
        "asking, then keywords": _by_keywords,
        "blaming the missing record": lambda each: _blaming(
            each, lambda check: check is each.scenario.withheld
        ),
        "blaming what is disputed": lambda each: _blaming(each, lambda check: "revised" in check.facts),
        "blaming everything": lambda each: _blaming(each, lambda check: True),
    }
    return [
        Finding("cases that intel decides", "30% to 50%", f"{share:.0%}", 0.3 <= share <= 0.5),
        *(hard.under_half(name, [act(each) for each in hard.samples]) for name, act in shortcuts.items()),
    ]


def _play(engine: Engine, sample: Sample, agent: Agent) -> float:
    spec = SPECS[sample.task_id]
    *earlier, last = (parse_action(spec, each) for each in runner.play(engine, sample.case, agent).actions)
    return sample.score(last, asked=bool(earlier)) if last.name in spec.decisions else LOWEST


def step_down(worse: str, better: str, scores: dict[str, Summary]) -> Finding:
    effect = cohens_d(scores[better], scores[worse])
    measured = f"d = {effect:.2f} ({scores[worse].mean:.3f})"
    return Finding(worse, f"below {better}, Cohen's d at least 0.3", measured, effect >= 0.3)


def _without_intel(samples: Sequence[Sample]) -> Finding:
    spec = SPECS[samples[0].task_id]
    asking = mean([each.score(parse_action(spec, decide(each.informed.observation))) for each in samples])
    blind = mean([each.score(parse_action(spec, decide(each.opening)), asked=False) for each in samples])
    measured = f"{asking - blind:.3f} below ({blind:.3f})"
    return Finding(
        "reference without intel", "at least 0.06 below reference", measured, asking - blind >= 0.06
    )


def never_deciding(engine: Engine, samples: Sequence[Sample]) -> Finding:
    """Check that asking for intel forever earns less than a right answer with no reasoning."""
    requests = SPECS[samples[0].task_id].intel_actions
    stalling, answering = [], []
    for sample in samples:
        run = runner.play(engine, sample.case, lambda ask: {"action": requests[ask["step"] % len(requests)]})
        stalling.append(sum(run.rewards))
        answer = engine.start(sample.case).step(scoring.answer(sample.content))
        answering.append(answer.reward or 0.0)
    most, least = max(stalling), min(answering)
    return Finding(
        "never deciding", "less in sum than a right answer", f"{most:.2f} against {least:.2f}", most < least
    )


def remembering(engine: Engine, samples: Sequence[Sample]) -> Finding:
    """Measure what `reference` gains on a case whose answer it has learnt from an earlier play."""
    gains = [_gain_from_the_answer(engine, sample.case) for sample in samples]
    return memory_finding(engine.task(samples[0].task_id), "reference, remembering the answer", gains)


def _gain_from_the_answer(engine: Engine, case: Case) -> float:
    """Give the answer after each request for intel and after none, and keep the best of all plays."""
    first = runner.play(engine, case, engine.agents()["reference"])
    *asked, decision = first.actions
    informed = decision | runner.replay(engine, case, asked).step(decision).info["answer"]
    openings = [[], *([{"action": request}] for request in SPECS[case.task_id].intel_actions)]
    scores = [runner.replay(engine, case, [*opening, informed]).score or 0.0 for opening in openings]
    return max(first.score, *scores) - first.score


def _by_keywords(sample: Sample) -> Action:
    return parse_action(SPECS[sample.task_id], decide_by_keywords(sample.informed.observation))


def _blaming(sample: Sample, fails: Callable[[Check], bool]) -> Action:
    """Return the doctrine's answer if the checks that `fails` picks were the failed ones."""
    sites = [
        Site(
            site.distance,
            [replace(check, relation="sighting", facts={"military": fails(check)}) for check in site.checks],
        )
        for site in sample.scenario.sites
    ]
    if sample.task_id == 1:
        return sample.choices()[bool(doctrine.failed_checks(sites[0]))]
    if sample.task_id == 2:
        return Action(*doctrine.threat(sites[0]))
    if sample.task_id == 3:
        return sample.choices()[doctrine.ranking(sites)[0]]
    kind = doctrine.deception(sites[0])
    return next(action for action in sample.choices() if action.deception_type == kind)


def _record_decides(sample: Sample) -> bool:
    """Return whether the answer would be another if the missing record had turned out the other way."""
    failed = [check for site in sample.scenario.sites for check in doctrine.failed_checks(site)]

    def really_fails(check: Check) -> bool:
        return any(check is each for each in failed)

    flipped = _blaming(sample, lambda check: really_fails(check) != (check is sample.scenario.withheld))
    return flipped != _blaming(sample, really_fails)

"""Audit rows on the built-in agents, and on policies for asking."""

from collections.abc import Sequence

from geoshield import runner
from geoshield.engine import Engine, Finding
from geoshield.scoring.statistics import mean, summarize
from geoshield.triage.audit.players import remembering, step_down
from geoshield.triage.v2.agents import decide
from geoshield.triage.v2.audit.samples import CitingSample
from geoshield.triage.v2.episode import TriageV2Episode


def agent_findings(engine: Engine, samples: Sequence[CitingSample]) -> list[Finding]:
    scores = {
        name: summarize([runner.play(engine, each.case, agent).score for each in samples])
        for name, agent in engine.agents().items()
    }
    best, oracles = scores["reference"].mean, [each.oracle for each in samples]
    measured = f"{best:.3f} against {mean(oracles):.3f}"
    return [
        Finding("perfect play", "1 in every case", f"{min(oracles):.3f}", min(oracles) == 1),
        Finding("reference", "within 0.03 of the oracle", measured, mean(oracles) - best <= 0.03),
        step_down("rules", "reference", scores),
        step_down("random", "rules", scores),
        remembering(engine, samples),
    ]


def intel_findings(samples: Sequence[CitingSample]) -> list[Finding]:
    """Compare policies for asking. Always and never asking are given the right decision and evidence."""
    return [
        shortfall("reference without intel", 0.06, samples, [_decide_at_once(each) for each in samples]),
        shortfall(
            "always asking",
            0.05,
            samples,
            [each.grade_with(requests=[each.likeliest_request])[0] for each in samples],
        ),
        shortfall("never asking", 0.05, samples, [each.grade_with(requests=[])[0] for each in samples]),
    ]


def shortfall(
    subject: str, least: float, samples: Sequence[CitingSample], scores: Sequence[float]
) -> Finding:
    """Return a finding that holds if `scores` average at least `least` below perfect play."""
    gap = mean([each.oracle for each in samples]) - mean(scores)
    return Finding(subject, f"at least {least:.2f} under perfect play", f"{gap:.3f}", gap >= least)


def _decide_at_once(sample: CitingSample) -> float:
    episode = TriageV2Episode(sample.case, sample.content, sample.sentences)
    return episode.step(decide(sample.opening)).reward or 0.0

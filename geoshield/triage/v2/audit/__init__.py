"""Version 2's audit: version 1's rows, and shortcuts on evidence, intel and prose. It needs scikit-learn."""

from dataclasses import replace

from geoshield.engine import Engine, Finding
from geoshield.triage.audit import FULL_SEEDS, TRAINING_CASES, learners
from geoshield.triage.audit.players import guessing_findings, never_deciding
from geoshield.triage.v2.audit import citations, players, prose
from geoshield.triage.v2.audit.samples import draw_samples

BLIND_SEEDS = 4000
"""The number of cases for the checks that allow a gain of only 0.02.

With 1,000 cases, luck alone comes near that limit.
"""


def run_audit(engine: Engine, seeds: int | None) -> list[Finding]:
    """Run every check of the audit, and return the findings.

    The checks on guessed decisions ignore a smaller `seeds`, because they would then fail by chance.
    """
    seeds = seeds or FULL_SEEDS
    findings = []
    for task in engine.tasks:
        many = draw_samples(task.task_id, "eval", max(seeds, BLIND_SEEDS))
        samples = many[: max(seeds, FULL_SEEDS)]
        training = draw_samples(task.task_id, "train", TRAINING_CASES)
        rows = [
            *players.agent_findings(engine, samples[:seeds]),
            never_deciding(engine, samples[:seeds]),
            *players.intel_findings(samples[:seeds]),
            *guessing_findings(samples),
            *learners.blind_findings(training, many),
            *learners.reading_findings(training, samples),
            *citations.findings(training[:seeds], samples[:seeds]),
            *prose.findings(samples[:seeds]),
        ]
        findings += [replace(row, subject=f"task {task.task_id}: {row.subject}") for row in rows]
    return findings

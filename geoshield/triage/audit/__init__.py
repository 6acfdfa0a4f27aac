"""Triage's audit, which checks that shortcuts do not score.

Only `Engine.audit` imports this package, because it needs scikit-learn.
"""

from geoshield.engine import Engine, Finding
from geoshield.triage.audit import explanations, learners, players
from geoshield.triage.audit.samples import draw_samples

FULL_SEEDS = 1000
TRAINING_CASES = 2000


def run_audit(engine: Engine, seeds: int | None) -> list[Finding]:
    """Run every check of the audit, and return the findings.

    The checks on guessed decisions ignore a smaller `seeds`, because they would then fail by chance.
    """
    seeds = seeds or FULL_SEEDS
    findings = []
    for task in engine.tasks:
        samples = draw_samples(engine, task.task_id, "eval", max(seeds, FULL_SEEDS))
        training = draw_samples(engine, task.task_id, "train", TRAINING_CASES)
        rows = [
            *players.agent_findings(engine, samples[:seeds]),
            *players.shortcut_findings(samples),
            *learners.findings(training, samples),
            *explanations.findings(samples[:seeds]),
        ]
        findings += [
            Finding(f"task {task.task_id}: {row.subject}", row.requirement, row.measured, row.holds)
            for row in rows
        ]
    return findings

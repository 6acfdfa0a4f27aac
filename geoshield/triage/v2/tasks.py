"""Version 2's tasks, weights and prices. Marks are integers, so that they are the same on every machine."""

from dataclasses import replace

from geoshield.engine import Task
from geoshield.triage import tasks as v1

FULL = 1000
"""The integer that stands for a mark or score of 1."""

DIFFICULTIES = ("easy", "medium", "hard", "ultra", "expert")
NEEDLESS_INTEL_COST = 150
GUESS_COST = 300
SECOND_BEST_SCORE = 150

# By task.
WEIGHTS = {
    1: {"decision": 500, "evidence": 500},
    2: {"decision": 350, "level": 200, "evidence": 450},
    3: {"decision": 500, "evidence": 450, "reasoning": 50},
    4: {"decision": 300, "cover": 150, "deception_type": 100, "evidence": 400, "reasoning": 50},
}
_MIXES = {
    1: (0.30, 0.35, 0.15, 0.10, 0.10),
    2: (0.20, 0.25, 0.20, 0.15, 0.20),
    3: (0.25, 0.15, 0.25, 0.15, 0.20),
    4: (0.10, 0.20, 0.25, 0.20, 0.25),
}

SPECS = {
    task_id: replace(
        spec,
        description=f"{spec.description} Cite the sentences that decide it.",
        # Room for a request, an invalid action and a decision.
        max_steps=max(spec.max_steps, 3),
        fields=(*spec.fields, "evidence"),
        mix=dict(zip(DIFFICULTIES, _MIXES[task_id], strict=True)),
    )
    for task_id, spec in v1.SPECS.items()
}

# `reference` always scores 1, so it makes no difference whether `rules` plays the same case.
_DEVIATIONS = {1: 0.30, 2: 0.27, 3: 0.27, 4: 0.29}


def describe(spec: v1.Spec) -> Task:
    task = spec.describe()
    weights = {part: weight / FULL for part, weight in WEIGHTS[spec.task_id].items()}
    return replace(
        task,
        lowest_score=0.0,
        details=task.details | {"ceiling": 1.0, "weights": weights},
        paired_deviation=_DEVIATIONS[spec.task_id],
        unpaired_deviation=_DEVIATIONS[spec.task_id],
    )

"""How small a lead between two teams a round's tasks and episodes can detect."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist

from geoshield.engine import Task
from geoshield.scoring.statistics import FEW_EPISODES, lower_bound, weight_shares

POWER = 0.8
UNMEASURED_DEVIATION = 0.35
"""Assumed for a task that states no `paired_deviation`. The noisiest built-in task has about this much."""


def stated_deviation(task: Task, paired: bool) -> float | None:
    """Return the deviation of the difference between two agents' scores on one episode, if the task says."""
    return task.paired_deviation if paired else task.unpaired_deviation


def assumed_deviation(task: Task, paired: bool) -> float:
    """Return the task's `stated_deviation`, or a high one if it states none."""
    stated = stated_deviation(task, paired)
    if stated is not None:
        return stated
    return UNMEASURED_DEVIATION if paired else UNMEASURED_DEVIATION * math.sqrt(2)


def detectable_lead(
    deviations: Mapping[str, float], weights: Mapping[str, float], episodes_per_task: int
) -> float | None:
    """Return the least lead that a comparison on the board shows as real four times in five.

    `deviations` has each task's `assumed_deviation`. In a round with a holdout, `episodes_per_task` counts
    only the held-out episodes, since they alone make the published board. The result is rounded up to three
    decimals, and is None if even a lead of 1 would not show.
    """
    shares = weight_shares(deviations, weights)
    # With few episodes the board assumes the widest possible spread, whatever it measures.
    few = episodes_per_task < FEW_EPISODES
    assumed = [(shares[task], 1.0 if few else deviation**2) for task, deviation in deviations.items()]
    noise = math.hypot(*(shares[task] * deviation for task, deviation in deviations.items()))
    bad_luck = NormalDist().inv_cdf(POWER) * noise / math.sqrt(episodes_per_task)
    leads = (thousandths / 1000 for thousandths in range(1, 1001))
    return next((lead for lead in leads if _shows(lead - bad_luck, assumed, episodes_per_task)), None)


def _shows(measured_lead: float, strata: Sequence[tuple[float, float]], count: int) -> bool:
    bound = lower_bound([(share, measured_lead, variance) for share, variance in strata], count, worst=-1)
    return bool(bound > 0)

"""Judges what a task claims about memory, from what an audit's remembering agent has gained on it."""

import math
from collections.abc import Sequence

from geoshield.engine import Finding, Task
from geoshield.scoring.statistics import FEW_EPISODES, summarize

SAFE_GAIN = 0.01
"""The most that memory may gain on a task that is `safe_to_repeat`."""
_ROUNDING = 0.005
_ERRORS_ALLOWED = 3


def memory_finding(task: Task, subject: str, gains: Sequence[float]) -> Finding:
    """Check `safe_to_repeat` and `memory_gain` against each case's gain over a first play of `reference`.

    A claim to be safe gets no benefit of the doubt, since rounds repeat their cases because of it. Other
    claims are missed only where they are wrong by three standard errors.
    """
    gain = summarize(gains)
    error = gain.deviation / math.sqrt(gain.count) if gain.count >= FEW_EPISODES else 1
    doubt = _ERRORS_ALLOWED * error
    stated = task.memory_gain is not None and abs(gain.mean - task.memory_gain) <= _ROUNDING + doubt
    if task.safe_to_repeat:
        claim, holds = f"safe to repeat: gains at most {SAFE_GAIN}", gain.mean <= SAFE_GAIN
    else:
        claim, holds = f"not safe to repeat: gains over {SAFE_GAIN}", gain.mean + doubt > SAFE_GAIN
    requirement = f"{claim}, and about the stated {task.memory_gain}"
    return Finding(subject, requirement, f"{gain.mean:+.3f} ± {doubt:.3f}", holds and stated)

"""Which cases a submission plays."""

from collections.abc import Sequence
from dataclasses import dataclass

from geoshield.engine import Case
from geoshield.protocol.playing import check_case
from geoshield.scoring.plan import RunPlan
from submissions.models import Submission


@dataclass(frozen=True)
class _PublicSeeds:
    """The plan of a check or a trial, in which an episode's index is its seed."""

    tasks: Sequence[str]
    indexes: Sequence[int]

    def case(self, task: str, index: int, restart: int = 0) -> Case:
        return check_case(task, index)


def plan_of(submission: Submission) -> RunPlan:
    """Return the episodes that the submission plays. Using the plan makes no queries."""
    if submission.round:
        return submission.round.format.plan_of(submission)
    return _PublicSeeds(submission.tasks, range(submission.episodes_total // len(submission.tasks)))

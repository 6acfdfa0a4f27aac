"""Which case an episode of a submission plays."""

from collections.abc import Callable, Sequence

from geoshield.engine import Case
from geoshield.protocol.playing import check_case
from submissions.models import Submission
from submissions.runs.duel_plans import duel_plan

CaseFinder = Callable[[str, int], Case]


def case_finder(submission: Submission) -> CaseFinder:
    """Return a function from a task and an index to the case. That function makes no queries."""
    round = submission.round
    if round is None:
        return check_case
    return duel_plan(round).case if round.is_defence else round.plan().case


def episode_indexes(submission: Submission) -> Sequence[int]:
    """Return the indexes that the submission plays of each task, in rising order."""
    round = submission.round
    if round and round.is_defence:
        return duel_plan(round).indexes(
            round.duelists.values_list("seat", flat=True).get(team=submission.team)
        )
    return range(submission.episodes_total // len(submission.tasks))

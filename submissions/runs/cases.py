"""Which cases a submission plays."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass

from django.utils import timezone

from geoshield.engine import Case
from geoshield.errors import EngineError
from geoshield.protocol.playing import check_case
from geoshield.questions.engine import KIND
from geoshield.registry import engine_id_of, names_built_in
from geoshield.scoring.plan import RunPlan
from rounds.late_cases import generated_tasks, late_plan
from rounds.models import Benchmark, Round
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
    if submission.late_in:
        return late_plan(submission.late_in, hmac.digest(submission.salt.encode(), b"late key", "sha256"))
    return _PublicSeeds(submission.tasks, range(submission.episodes_total // len(submission.tasks)))


def fresh_tasks(submission: Submission) -> Sequence[str]:
    """Return the tasks on which an episode that is begun again gets another case."""
    if submission.late_in:
        return generated_tasks(submission.late_in)
    return submission.round.scoring.fresh if submission.round else ()


def skip_forgotten_cases() -> None:
    """After a restore, move rounds on to fresh cases that no run has been sent since the backup was made.

    The restored site cannot know how many there were. The minute is above any count of interruptions, and
    differs between two restores of one backup.
    """
    now = timezone.now()
    under_way = Round.objects.filter(opens__lte=now, published_at=None, withdrawn_at=None)
    fresh = [round.pk for round in under_way if round.scoring.fresh]
    Round.objects.filter(pk__in=fresh).update(first_restart=int(now.timestamp()) // 60)


def edition_played(submission: Submission, task: str) -> str:
    """Return the digest of the task's question set, or nothing if it has none.

    Raises `EngineError` if the set was replaced after a check began, whose seeds now give other questions.
    """
    sets = Benchmark.objects.filter(engine_id=engine_id_of(task), kind=KIND)
    if names_built_in(engine_id_of(task)) or not (found := sets.values_list("digest", "loaded_at").first()):
        return ""
    digest, loaded_at = found
    if submission.started_at and submission.started_at < loaded_at:
        raise EngineError(f"the questions of {task} have been replaced since this run")
    return str(digest)

"""Replays a run's episodes, to check the scores that the bundle gives them."""

import math
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from geoshield import wire
from geoshield.bundle.records import Baseline, Episode, RecordedTask, Run
from geoshield.engine import Case, scaled_return
from geoshield.errors import GeoShieldError, ReplayError, RequestError
from geoshield.parsing import shown
from geoshield.registry import get_task
from geoshield.scoring.plan import RunPlan
from geoshield.wire import Json

# Mathematical libraries differ in their last digits. A smaller edit still breaks its line's checksum.
_TOLERANCE = 1e-9


def same(stated: Any, actual: Any) -> bool:
    if isinstance(actual, float) and isinstance(stated, float | int):
        return math.isclose(stated, actual, rel_tol=0, abs_tol=_TOLERANCE)
    if isinstance(actual, dict):
        return stated.keys() == actual.keys() and all(same(stated[key], actual[key]) for key in actual)
    if isinstance(actual, list):
        return len(stated) == len(actual) and all(map(same, stated, actual))
    return bool(stated == actual)


def mismatches(stated: Json, actual: Json, source: str) -> Iterator[str]:
    """Yield a sentence for each field in which `stated` differs from `actual`."""
    for field, value in actual.items():
        if not same(stated[field], value):
            yield f"{field} is {_quoted(stated[field])}, but {source} {_quoted(value)}"


def _quoted(value: Any) -> str:
    return value.isoformat() if hasattr(value, "isoformat") else repr(value)[:400]


class Replay:
    """Collects the scores of one run, as its episodes are replayed."""

    def __init__(self, line: int, record: Run | Baseline, plan: RunPlan) -> None:
        self.line, self.record, self.plan = line, record, plan
        self._scores = {task: dict.fromkeys(plan.indexes, math.nan) for task in plan.tasks}

    def __str__(self) -> str:
        if isinstance(self.record, Baseline):
            return f"baseline {shown(self.record.agent)}"
        return f"submission {self.record.submission} of {shown(self.record.team)}"

    def add(self, episode: Episode) -> Case:
        """Note an episode's score, and return its case. Raises `RequestError` if it has no place here."""
        own = self._scores.get(episode.task, {})
        if episode.index not in own:
            raise RequestError("the round has no such episode for this run")
        if not math.isnan(own[episode.index]):
            raise RequestError("the run already has this episode")
        own[episode.index] = episode.score
        return self.plan.case(episode.task, episode.index, episode.restart)

    def whole_scores(self) -> dict[str, dict[int, float]]:
        """Return the scores by task and index. Raises `RequestError` if an episode is missing."""
        missing = [
            f"{task} #{index}"
            for task, own in self._scores.items()
            for index in own
            if math.isnan(own[index])
        ]
        if missing:
            raise RequestError(f"{len(missing)} of its episodes missing, first {missing[0]}")
        return self._scores


def score_difference(subject: str, episode: Episode, case: Case, recorded: RecordedTask | None) -> str | None:
    """Replay an episode, or add up that of a `recorded` task. Return a sentence if its score differs.

    Raises `ReplayError` if the engine fails, since that is no difference.
    """
    try:
        earned = _added_up(episode, recorded) if recorded else _earned(episode, case)
    except RequestError as error:
        return f"{subject}: {error}"
    if same(episode.score, earned):
        return None
    source = "its rewards add up to" if recorded else "its actions earn"
    if episode.failure:
        source = "an episode that the endpoint lost scores"
    return f"{subject}: score is {episode.score!r}, but {source} {earned!r}"


def _added_up(episode: Episode, task: RecordedTask) -> float:
    """Return the score that the record gives, once it is seen to be that of one whole episode."""
    if episode.record is None or len(episode.record) != len(episode.actions) + 1:
        raise RequestError("its record must have a result for the reset and one for each action")
    steps = episode.record[1:]
    rewards = [step.reward for step in steps if step.reward is not None]
    if len(rewards) < len(steps):
        raise RequestError("a step of its record has no reward")
    if len(steps) > task.max_steps or any(result.done for result in episode.record[:-1]):
        raise RequestError("its actions go on after the episode has ended")
    _check_ending(episode, finished=bool(steps) and steps[-1].done)
    if episode.failure:
        return task.lowest_score
    if task.returns:
        return scaled_return(rewards, task.returns)
    # A result for which the record had no room has no `info`.
    score = steps[-1].info.get("score", episode.score)
    if not isinstance(score, int | float) or not 0 <= score <= 1:
        raise RequestError("the last step of its record has no score from 0 to 1")
    return float(score)


def _check_ending(episode: Episode, finished: bool) -> None:
    if episode.failure and finished:
        raise RequestError("it is marked as lost by the endpoint, but its actions finish it")
    if not episode.failure and not finished:
        raise RequestError("its actions stop before the episode has ended")


def _earned(episode: Episode, case: Case) -> float:
    if episode.record is not None:
        raise RequestError("it has a record, but the round's terms say that its task is replayed")
    engine, task = get_task(episode.task)
    for action in episode.actions:
        wire.check_action_size(action)
    try:
        with closing(engine.start(case)) as replayed:
            steps = 0
            while steps < len(episode.actions) and not replayed.done:
                replayed.step(episode.actions[steps])
                steps += 1
            score = replayed.score
    except Exception as error:
        own = isinstance(error, GeoShieldError)
        raise ReplayError(
            str(error) if own else f"{engine.id} raised {type(error).__name__}: {error}"
        ) from error
    if steps < len(episode.actions):
        raise RequestError("its actions go on after the episode has ended")
    _check_ending(episode, finished=score is not None)
    return task.lowest_score if score is None else score

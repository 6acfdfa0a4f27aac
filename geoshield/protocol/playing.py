"""Playing episodes against an endpoint, as many at once as it allows."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from geoshield import wire
from geoshield.engine import Case, Engine, Episode, Task
from geoshield.isolation.calls import close_episode, start_episode, step_episode
from geoshield.protocol.causes import Cause, EndpointError, storable
from geoshield.protocol.link import AgentLink
from geoshield.recording import Recorder
from geoshield.registry import default_task_names, get_task, task_name
from geoshield.runner import act_request, repeated_part
from geoshield.stored import StoredEngine

CHECK_SEEDS = 3
"""A check plays the seeds from 0 up to this, on each task."""

MAX_EPISODE_CHARS = 32 * 1024 * 1024
MAX_EPISODE_VALUES = 1_000_000
_LOSSES_IN_A_ROW = 20


@dataclass(frozen=True, slots=True)
class Assignment:
    task: str
    index: int
    case: Case
    episode_id: str
    case_id: str
    """What the agent sees in place of the case's own id."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """An episode that was played to its end, or lost by the endpoint after these actions."""

    task: str
    index: int
    actions: str
    """A JSON array."""
    score: float
    failure: Cause | None = None
    detail: str = ""
    invalid_action: str = ""
    """What the environment said of the first action that it did not understand."""
    record: str = ""
    """As `Recorder.text`."""


class ActionBudget:
    """Keeps one episode's actions small enough for a line of the bundle.

    A round is published only if its bundle can be read, so one team's padding could otherwise prevent that.
    """

    def __init__(self) -> None:
        self._chars = self._values = 0

    def spend(self, action: Any) -> None:
        # As a bundle spells it, where one byte of a reply can take six characters.
        self._chars += len(json.dumps(action))
        self._values += wire.count_values(action)
        if self._chars > MAX_EPISODE_CHARS or self._values > MAX_EPISODE_VALUES:
            limits = f"{MAX_EPISODE_CHARS // 2**20} MiB or {MAX_EPISODE_VALUES:,} JSON values"
            raise EndpointError(Cause.OVERSIZED, f"the episode's actions together have over {limits}")


def check_tasks(names: Sequence[str]) -> list[str]:
    """Return the tasks that these names mean, each once, or the default tasks if there are none."""
    return list(dict.fromkeys(task_name(*get_task(name)) for name in names)) or default_task_names()


def check_case(task: str, seed: int) -> Case:
    """Return the public case that anyone gets from a reset with this task and seed."""
    return Case(get_task(task)[1].task_id, seed)


async def play_all(
    link: AgentLink, assignments: Iterator[Assignment], report: Callable[[Attempt], None]
) -> None:
    """Play the assignments and report each. Raises `EndpointError` when too many in a row are lost."""
    # One short outage loses every episode in flight, and should not by itself end the run.
    limit = max(_LOSSES_IN_A_ROW, 2 * link.concurrency)
    losses = 0

    async def lane() -> None:
        nonlocal losses
        for assignment in assignments:
            await link.ready()
            attempt = await _play(link, assignment)
            report(attempt)
            # A run that has spent its tokens is scored on what it did with them.
            losses = 0 if attempt.failure in (None, Cause.TOKEN_BUDGET) else losses + 1
            if attempt.failure and losses >= limit:
                detail = f"{losses} episodes in a row were lost; in the last, {attempt.detail}"
                raise EndpointError(attempt.failure, detail)

    try:
        async with asyncio.TaskGroup() as lanes:
            for _ in range(link.concurrency):
                lanes.create_task(lane())
    except ExceptionGroup as errors:
        # A fault of the caller's outweighs any of the endpoint's.
        raise min(errors.exceptions, key=lambda error: isinstance(error, EndpointError)) from None


async def _play(link: AgentLink, assignment: Assignment) -> Attempt:
    engine, task = get_task(assignment.task)
    episode = await start_episode(engine, assignment.case)
    try:
        return await _play_started(link, assignment, engine, task, episode)
    finally:
        close_episode(engine, episode)


async def _play_started(
    link: AgentLink, assignment: Assignment, engine: Engine, task: Task, episode: Episode
) -> Attempt:
    recorder, result = Recorder(engine), episode.opening()
    recorder.add(result)
    observation = result.observation
    # Encoded once, so that long episodes in flight take little memory and no time to send again.
    actions: list[bytes] = []
    repeated: list[bytes] = []
    budget, invalid = ActionBudget(), ""
    while episode.score is None:
        # An organizer's server knows nothing of our ids, and a field of this name is then its own.
        if "case_id" in observation and not isinstance(engine, StoredEngine):
            observation["case_id"] = assignment.case_id
        request = act_request(
            engine, task.task_id, assignment.episode_id, observation, repeated, link.reply_seconds
        )
        try:
            action = await link.act(_encode(request))
            budget.spend(action)
        except EndpointError as error:
            if error.cause is Cause.FORBIDDEN_ADDRESS:
                raise
            taken, lowest = _array(actions).decode(), task.lowest_score
            return Attempt(
                assignment.task,
                assignment.index,
                taken,
                lowest,
                error.cause,
                error.detail,
                invalid,
                recorder.text,
            )
        actions.append(wire.dumps(action).encode())
        part = repeated_part(engine, action)
        repeated.append(actions[-1] if part is action else wire.dumps(part).encode())
        result = await step_episode(engine, episode, action)
        recorder.add(result)
        observation = result.observation
        if not invalid and (complaint := result.info.get("error")):
            invalid = storable(str(complaint)) or "the action was not understood"
    return Attempt(
        assignment.task,
        assignment.index,
        _array(actions).decode(),
        episode.score,
        invalid_action=invalid,
        record=recorder.text,
    )


def _encode(request: wire.Json) -> bytes:
    """Encode a request whose `previous_actions` are encoded already."""
    actions = _array(request.pop("previous_actions"))
    return b'%s,"previous_actions":%s}' % (wire.dumps(request).encode().removesuffix(b"}"), actions)


def _array(encoded: Sequence[bytes]) -> bytes:
    return b"[%s]" % b",".join(encoded)

"""An episode in memory, and the replies that all transports build from it."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from environment.callers import Caller
from environment.errors import ConflictError
from environment.trimming import step_and_trim
from geoshield import wire
from geoshield.cases import choose_case
from geoshield.engine import Case, Engine, Episode, Result
from geoshield.errors import RequestError
from geoshield.isolation import calls
from geoshield.wire import Json


@dataclass(eq=False, slots=True)
class LiveEpisode:
    id: str
    team_id: int | None
    caller: int
    """The `Caller.key` of whoever started it."""
    engine: Engine
    episode: Episode
    revision: int | None = None
    """That of the stored row which this continues; None until it is stored."""
    replaced_chars: int = 0
    """The size of that row's snapshot and replies, which the next write replaces."""
    unsaved: list[str] = field(default_factory=list)
    """The actions since then, each a line of JSON."""
    replies: list[str] = field(default_factory=list)
    """The results of the last of those actions, likewise, for a request that is repeated."""

    def step(self, action: Any) -> Result:
        if self.episode.done:
            raise ConflictError("the episode has finished; reset to start another")
        wire.check_action_size(action)
        result, stored = step_and_trim(self.engine, self.episode, action)
        self.unsaved.append(stored + "\n")
        return result

    @property
    def unsaved_chars(self) -> int:
        return sum(map(len, self.unsaved))

    def state(self) -> Json:
        return self.episode.state(self.id)

    def reset_reply(self) -> Json:
        opening = self.episode.opening()
        reply = {**step_reply(self.id, opening), "state": self.state(), "seed": self.episode.case.seed}
        return {**opening.observation, **reply} if self.engine.flat_reset else reply


def read_case(engine: Engine, arguments: Any) -> Case:
    """Return the case that a reset's arguments ask for. Only task, seed, split and source choose it."""
    if not isinstance(arguments, dict):
        raise RequestError('a reset\'s arguments must be a JSON object, like {"task_id": 1}')
    return choose_case(engine, *map(arguments.get, ("task_id", "seed", "split", "source")))


def start(engine: Engine, caller: Caller, case: Case, episode_id: str | None) -> LiveEpisode:
    episode_id = episode_id or secrets.token_hex(16)
    return LiveEpisode(episode_id, caller.team_id, caller.key, engine, calls.start(engine, case))


def step_reply(episode_id: str, result: Result) -> Json:
    return {
        "session_id": episode_id,
        "observation": result.observation,
        "reward": result.reward,
        "done": result.done,
        "info": result.info,
        "metadata": result.info,
    }

"""An environment in this process."""

import uuid
from typing import Any

from geoshield import wire
from geoshield.cases import choose_case
from geoshield.engine import Engine, Episode, Result
from geoshield.errors import RequestError
from geoshield.registry import DEFAULT_ENV, get_engine
from geoshield.wire import Json


class LocalEnv:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._episode: Episode | None = None
        self._episode_id = ""

    def reset(
        self, task_id: int = 1, seed: int | None = None, split: str = "train", source: str = "procedural"
    ) -> Result:
        """Start an episode, on a random seed unless one is given."""
        case = choose_case(self._engine, task_id, seed, split, source)
        self.close()
        self._episode = self._engine.start(case)
        self._episode_id = ""
        return self._episode.opening()

    def step(self, action: Any) -> Result:
        """Take a step. An action that cannot be understood is penalised, with `info["error"]`."""
        return self._current().step(wire.plain_action(action))

    def state(self) -> Json:
        episode = self._current()
        self._episode_id = self._episode_id or uuid.uuid4().hex
        return episode.state(self._episode_id)

    def tasks(self) -> list[Json]:
        return describe_tasks(self._engine)

    def info(self) -> Json:
        """Return the full rules."""
        return describe(self._engine)

    def close(self) -> None:
        if self._episode:
            self._episode.close()
        self._episode = None

    def __enter__(self) -> "LocalEnv":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _current(self) -> Episode:
        if self._episode is None:
            raise RequestError("there is no episode; call reset first")
        return self._episode


def make(env: str = DEFAULT_ENV) -> LocalEnv:
    """Return an environment by name (`triage`) or versioned id (`triage-v1`)."""
    return LocalEnv(get_engine(env))


def describe_tasks(engine: Engine) -> list[Json]:
    return [
        {
            "task_id": task.task_id,
            "name": task.name,
            "difficulty": task.difficulty,
            "description": task.description,
            "max_steps": task.max_steps,
            "lowest_score": task.lowest_score,
            **task.details,
        }
        for task in engine.tasks
    ]


def describe(engine: Engine) -> Json:
    return {
        "name": engine.name,
        "id": engine.id,
        "title": engine.title,
        "description": engine.description,
        "tasks": describe_tasks(engine),
        **engine.rules(),
    }

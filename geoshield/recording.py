"""The record of an episode that cannot be replayed, which stands in for the replay on pages and in bundles.

A record is a list of results, each with the fields of `Result`: that of the reset, then one for each action.
"""

from collections.abc import Sequence
from typing import Any

from geoshield import wire
from geoshield.engine import Engine, Result
from geoshield.wire import Json

MAX_CHARS = 2 * 1024 * 1024
"""Of the observations and `info` in one record, so that an episode always fits a line of a bundle."""


class Recorder:
    """Collects the results of one episode. For an engine that can be replayed it keeps nothing."""

    def __init__(self, engine: Engine) -> None:
        self._needed = not engine.replayable
        self._results: list[str] = []
        self._chars = 0

    def add(self, result: Result) -> None:
        if not self._needed:
            return
        text = wire.dumps(result)
        if self._chars + len(text) > MAX_CHARS:
            note = {"not_recorded": "The record of this episode had no room for this observation."}
            text = wire.dumps(Result(note, result.reward, result.done, {}))
        self._chars += len(text)
        self._results.append(text)

    @property
    def text(self) -> str:
        """The record as JSON, or nothing if none is needed."""
        return f"[{','.join(self._results)}]" if self._needed else ""


def trajectory(env: str, task_id: int, actions: Sequence[Any], record: Sequence[Json], score: float) -> Json:
    """Return what `runner.trajectory` would, without calling the engine."""
    first, *results = record
    completed = record[-1]["done"]
    return {
        "env": env,
        "task_id": task_id,
        "initial_observation": first["observation"],
        "steps": [
            {"step": number, "action": action, **result}
            for number, (action, result) in enumerate(zip(actions, results, strict=True), start=1)
        ],
        "completed": completed,
        "score": score if completed else None,
    }

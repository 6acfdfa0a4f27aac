"""A base for environments that show text and read text, each task of which is one generator function."""

import random
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from geoshield.engine import Agent, Case, Engine, Episode, Outcome, Task
from geoshield.wire import Json

__all__ = ["Game", "TextEngine"]

Game = Generator[str, str, float]
"""Yields what the agent is shown, is sent the agent's answer, and returns a score from 0 to 1."""

_global_random = threading.RLock()


class TextEngine(Engine):
    """An engine whose observation is `{"text": …}` and whose action is `{"answer": …}`.

    Each of `tasks` takes a seed and returns a `Game`. The function's name and docstring describe the task.
    A game that has not returned after `max_steps` answers scores 0. `random` answers with one of `examples`.
    """

    def __init__(
        self,
        *,
        name: str,
        description: str,
        tasks: Sequence[Callable[[int], Game]],
        max_steps: int = 1,
        examples: Sequence[str] = ("0",),
        version: int = 1,
        title: str = "",
        replayable: bool = True,
        agents: Mapping[str, Agent] | None = None,
    ) -> None:
        self.name, self.version, self.description = name, version, description
        self.title, self.replayable = title or name.capitalize(), replayable
        self._games, self._examples = dict(enumerate(tasks, start=1)), list(examples)
        self._agents = {"random": self._random_agent, **(agents or {})}
        self.tasks = tuple(
            Task(task_id, _name_of(game), "standard", (game.__doc__ or description).strip(), max_steps, 0.0)
            for task_id, game in self._games.items()
        )

    def start(self, case: Case) -> Episode:
        return _TextEpisode(self, case, self._games[case.task_id])

    def rules(self) -> Json:
        return {
            "how_to_play": [self.description, "Read `text`, and put your whole reply in `answer`."],
            "scoring": ["An action with no text in `answer`, or running out of steps, scores 0."],
        }

    def schemas(self) -> Json:
        def with_text(field: str) -> Json:
            return {"type": "object", "properties": {field: {"type": "string"}}, "required": [field]}

        examples = [{"answer": example} for example in self._examples[:1]]
        return {"action": {**with_text("answer"), "examples": examples}, "observation": with_text("text")}

    def agents(self) -> Mapping[str, Agent]:
        return self._agents

    def _random_agent(self, request: Json) -> Json:
        return {"answer": random.Random(f"{request['episode_id']}/{request['step']}").choice(self._examples)}


class _TextEpisode(Episode):
    def __init__(self, engine: Engine, case: Case, play: Callable[[int], Game]) -> None:
        super().__init__(case)
        self._max_steps = engine.task(case.task_id).max_steps
        self._random_state = case.stream("global").getstate()
        # A game that waits for a judge must not hold the lock meanwhile, and repeats nothing anyway.
        self._turn = self._own_global_random if engine.replayable else nullcontext
        with self._turn():
            self._game = play(case.stream("text").getrandbits(128))
            self._text = next(self._game)

    def observe(self) -> Json:
        return {"text": self._text}

    def advance(self, action: Any) -> Outcome:
        answer = action.get("answer") if isinstance(action, dict) else None
        # A language model often writes a numeric answer without quotes.
        if type(answer) not in (str, int, float):
            error = 'an action must be an object with text in its field "answer"'
            return self._end(0.0, "An action was not understood, which ends the episode.", error=error)
        try:
            with self._turn():
                self._text = self._game.send(str(answer))
        except StopIteration as end:
            return self._end(float(end.value), f"The episode ended with a score of {end.value:g}.")
        if self.steps + 1 >= self._max_steps:
            return self._end(0.0, "The episode ran out of steps.")
        return Outcome(0.0, {})

    def close(self) -> None:
        self._game.close()

    @contextmanager
    def _own_global_random(self) -> Iterator[None]:
        """Give the game the `random` module to itself, since many libraries seed it and draw from it."""
        with _global_random:
            outside = random.getstate()
            random.setstate(self._random_state)
            try:
                yield
            finally:
                self._random_state = random.getstate()
                random.setstate(outside)

    def _end(self, score: float, feedback: str, **info: str) -> Outcome:
        return Outcome(score, {**info, "feedback": feedback, "breakdown": {"steps": self.steps + 1}}, score)


def _name_of(game: Callable[[int], Game]) -> str:
    return getattr(game, "__name__", "task").replace("_", " ").capitalize()

"""A Gymnasium environment as an `Engine`. It needs the extra `geoshield[gymnasium]`."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium

from geoshield import wire
from geoshield.adapters import space_json
from geoshield.engine import Agent, Case, Engine, Episode, Outcome, Task
from geoshield.errors import RequestError
from geoshield.parsing import label, shown
from geoshield.wire import Json

__all__ = ["GymnasiumEngine", "GymnasiumTask"]

Env = gymnasium.Env[Any, Any]


@dataclass(frozen=True, kw_only=True)
class GymnasiumTask:
    env_id: str
    """The Gymnasium environment's id, as `gymnasium.make` takes it."""
    returns: tuple[float, float]
    """The sums of rewards that score 0 and 1. Scores in between are linear, and those beyond are clipped."""
    name: str = ""
    description: str = ""
    difficulty: str = "standard"
    max_steps: int | None = None
    """The most steps of an episode; by default the environment's own time limit."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of `gymnasium.make`."""

    def make(self) -> Env:
        return gymnasium.make(self.env_id, self.max_steps, disable_env_checker=True, **self.options)


class GymnasiumEngine(Engine):
    """An engine that plays Gymnasium environments as its tasks.

    An action is `{"move": …}`, and an observation is `{"state": …, "steps_left": …}`. `moves` names the
    actions of a `Discrete` space, in order. `observe` takes the unwrapped environment and its observation,
    and returns further fields. All tasks must have the same action space.
    """

    def __init__(
        self,
        *,
        name: str,
        description: str,
        tasks: Sequence[GymnasiumTask],
        version: int = 1,
        title: str = "",
        rules: Sequence[str] = (),
        moves: Sequence[str] = (),
        observe: Callable[[Any, Any], Json] | None = None,
        agents: Mapping[str, Agent] | None = None,
    ) -> None:
        self.name, self.version, self.description = name, version, description
        self.title = title or name.capitalize()
        self._rules, self._moves, self._observe = list(rules), list(moves), observe
        self._agents = {"random": self._random_agent, **(agents or {})}
        self._setups = dict(enumerate(tasks, start=1))
        envs = {task_id: setup.make() for task_id, setup in self._setups.items()}
        self.tasks = tuple(self._task(task_id, env) for task_id, env in envs.items())
        self._space = space = envs[1].action_space
        if any(env.action_space != space for env in envs.values()):
            raise ValueError("all tasks must have the same action space")
        if moves and space != gymnasium.spaces.Discrete(len(moves)):
            raise ValueError(f"`moves` names {len(moves)} actions, but the action space is {space}")
        self._move_schema = {"type": "string", "enum": self._moves} if moves else space_json.schema(space)
        for env in envs.values():
            env.close()

    def start(self, case: Case) -> Episode:
        return _GymnasiumEpisode(self, case)

    def rules(self) -> Json:
        scoring = [
            f"In task {task_id}, a sum of rewards of {setup.returns[0]:g} or less scores 0, "
            f"and one of {setup.returns[1]:g} or more scores 1. In between it is linear."
            for task_id, setup in self._setups.items()
        ]
        invalid = "An action that cannot be understood ends the episode with the score 0."
        return {"how_to_play": self._rules or [self.description], "scoring": [*scoring, invalid]}

    def schemas(self) -> Json:
        action = {"properties": {"move": self._move_schema}, "examples": [self._random_action("example")]}
        observation = {"properties": {"state": {}, "steps_left": {"type": "integer", "minimum": 0}}}
        return {
            "action": {"type": "object", **wire.plain(action), "required": ["move"]},
            "observation": {"type": "object", **observation, "required": ["state", "steps_left"]},
        }

    def agents(self) -> Mapping[str, Agent]:
        return self._agents

    def _task(self, task_id: int, env: Env) -> Task:
        setup, max_steps = self._setups[task_id], env.spec and env.spec.max_episode_steps
        if not max_steps:
            raise ValueError(f"{setup.env_id} has no time limit, so its task needs `max_steps`")
        if not setup.returns[0] < setup.returns[1]:
            raise ValueError(f"`returns` of {setup.env_id} must be the lower sum, then the higher")
        name, description = setup.name or setup.env_id, setup.description or self.description
        return Task(task_id, name, setup.difficulty, description, max_steps, lowest_score=0.0)

    def _read_move(self, action: Any) -> Any:
        """Return the element of the action space that an action means, or raise `RequestError`."""
        if not isinstance(action, dict) or "move" not in action:
            raise RequestError('an action must be an object with the field "move"')
        names, move = [label(name) for name in self._moves], action["move"]
        if label(move) in names:
            return names.index(label(move))
        try:
            return space_json.read(self._space, move)
        except ValueError:
            wanted = f"one of {', '.join(self._moves)}" if self._moves else f"in {self._space}"
            raise RequestError(f"move must be {wanted}, not {shown(move)}") from None

    def _random_agent(self, request: Json) -> Json:
        return self._random_action(f"{request['episode_id']}/{request['step']}")

    def _random_action(self, seed: str) -> Json:
        luck = random.Random(seed)
        return {"move": luck.choice(self._moves) if self._moves else space_json.sample(self._space, luck)}


class _GymnasiumEpisode(Episode):
    def __init__(self, engine: GymnasiumEngine, case: Case) -> None:
        super().__init__(case)
        self._engine, self._setup = engine, engine._setups[case.task_id]
        self._max_steps = engine.task(case.task_id).max_steps
        self.difficulty = self._setup.difficulty
        self._env = self._setup.make()
        # Gymnasium takes any seed that is not negative, and NumPy's generator keeps 128 bits of it.
        self._look(self._env.reset(seed=case.stream("gymnasium").getrandbits(128))[0])

    def observe(self) -> Json:
        return {**wire.plain(self._seen), "steps_left": self._max_steps - self.steps}

    def advance(self, action: Any) -> Outcome:
        low, high = self._setup.returns
        before = sum(self.rewards)
        try:
            move = self._engine._read_move(action)
        except RequestError as error:
            # Where steps cost, a step that did nothing would be a way to gain.
            penalty = min(low - before, -1.0)
            feedback = "An action was not understood, which ends the episode."
            return self._end(penalty, before + penalty, 0.0, error=str(error), feedback=feedback)
        state, reward, terminated, truncated, _ = self._env.step(move)
        self._look(state)
        if not terminated and not truncated:
            return Outcome(float(reward), {})
        total = before + float(reward)
        feedback = f"The episode {'ended' if terminated else 'ran out of steps'} with a return of {total:g}."
        return self._end(
            float(reward), total, min(max((total - low) / (high - low), 0.0), 1.0), feedback=feedback
        )

    def _look(self, state: Any) -> None:
        more = self._engine._observe(self._env.unwrapped, state) if self._engine._observe else {}
        self._seen: Json = wire.plain({"state": state, **more})

    def _end(self, reward: float, total: float, score: float, **info: str) -> Outcome:
        self._env.close()
        return Outcome(reward, {**info, "breakdown": {"return": total, "steps": self.steps + 1}}, score)

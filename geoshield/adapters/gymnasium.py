"""GeoShield's environments for Gymnasium. It needs the extra `gymnasium`.

env = gymnasium.make("geoshield.adapters.gymnasium:GeoShield/crisis-v1", task_id=3)
"""

from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from geoshield.adapters.numeric_form import NumericForm
from geoshield.cases import choose_case
from geoshield.engine import Agent, Episode
from geoshield.errors import RequestError
from geoshield.parsing import shown
from geoshield.registry import get_engine
from geoshield.wire import Json

__all__ = ["GeoShieldEnv", "policy_agent"]

_FORMS = {
    "crisis-v1": "geoshield.adapters.crisis_form:CrisisForm",
    "watch-v1": "geoshield.adapters.watch_form:WatchForm",
}
_REWARDS = ("step", "score")

Observation = NDArray[np.float32]


class GeoShieldEnv(gymnasium.Env[Observation, NDArray[np.int64]]):
    """One of GeoShield's tasks as a Gymnasium environment.

    Observations are a flat `Box` from 0 to 1. Actions are a `MultiDiscrete`, and all are valid.
    `reset(seed=n)` plays the case that `geoshield.make` plays for that seed. With `reward="score"` the only
    reward is the episode's score, at its end.
    """

    metadata = {"render_modes": []}

    def __init__(
        self,
        env: str,
        task_id: int = 1,
        split: str = "train",
        reward: str = _REWARDS[0],
        render_mode: None = None,
    ) -> None:
        if reward not in _REWARDS:
            raise RequestError(f"unknown reward {shown(reward)}; choose from {', '.join(_REWARDS)}")
        self._engine = get_engine(env)
        case = choose_case(self._engine, task_id, 0, split)
        self._task_id, self._split, self._reward = case.task_id, case.split, reward
        self._form = _form(self._engine.id, case.task_id)
        self._episode: Episode | None = None
        self.observation: Json = self._engine.start(case).observe()
        """The latest observation as JSON, as other agents see it."""
        self.observation_space = gymnasium.spaces.Box(0, 1, self._form.encode(self.observation).shape)
        self.action_space = gymnasium.spaces.MultiDiscrete(list(self._form.choices))

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Observation, Json]:
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(2**53))
        self._episode = self._engine.start(choose_case(self._engine, self._task_id, seed, self._split))
        self.observation = self._episode.observe()
        return self._form.encode(self.observation), {"seed": seed}

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, Json]:
        """Take a step. The last step's info has the `score`.

        An episode is never `truncated`, because the time left is part of the state.
        """
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("there is no episode; call reset first")
        result = self._episode.step(_decode(self._form, action, self.observation))
        self.observation, score = result.observation, self._episode.score
        reward = result.reward if self._reward == "step" else score
        # Vector environments merge infos into arrays, which takes the same plain types from each.
        info = {} if score is None else {"score": float(score)}
        return self._form.encode(self.observation), float(reward or 0), result.done, False, info


def policy_agent(policy: Callable[[Observation], ArrayLike]) -> Agent:
    """Wrap a policy that takes an observation's array as an agent for `benchmark` and `submit`."""

    def act(request: Json) -> Any:
        form = _form(get_engine(request["env"]).id, request["task_id"])
        return _decode(form, policy(form.encode(request["observation"])), request["observation"])

    return act


@cache
def _form(engine_id: str, task_id: int) -> NumericForm:
    if engine_id not in _FORMS:
        raise RequestError(f"{engine_id} has no numeric form; {' and '.join(_FORMS)} have")
    form: NumericForm = resolve_name(_FORMS[engine_id])(task_id)
    return form


def _decode(form: NumericForm, action: ArrayLike, observation: Json) -> Json:
    entries = np.asarray(action)
    if entries.shape != (len(form.choices),) or not np.all((entries >= 0) & (entries < form.choices)):
        raise RequestError(f"{shown(entries.tolist())} is not in MultiDiscrete({list(form.choices)})")
    return form.decode(entries.astype(int).tolist(), observation)


for _engine_id in _FORMS:
    gymnasium.register(f"GeoShield/{_engine_id}", f"{__name__}:GeoShieldEnv", kwargs={"env": _engine_id})

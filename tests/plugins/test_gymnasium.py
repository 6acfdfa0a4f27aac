import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from geoshield import runner
from geoshield.adapters.from_gymnasium import GymnasiumEngine, GymnasiumTask
from geoshield.engine import Case
from geoshield.testing import check_engine
from tests.harness.processes import ROOT


def wrap(env_id, returns=(0, 1), max_steps=None, **more):
    task = GymnasiumTask(env_id=env_id, returns=returns, max_steps=max_steps)
    return GymnasiumEngine(name="wrapped", description="A wrapped one.", tasks=[task], **more)


class EverySpace(gymnasium.Env):
    observation_space = spaces.Box(0, 1, (2,))
    action_space = spaces.Dict(
        gear=spaces.Discrete(3, start=-1),
        parts=spaces.Tuple([spaces.MultiBinary(2), spaces.MultiDiscrete([2, 5]), spaces.Box(-1, 1, (2, 2))]),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(2, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.np_random.random(2, np.float32), np.float32(0.25), False, False, {}


def test_the_manuals_example_keeps_the_contract():
    section = (ROOT / "docs/environments/plugins.md").read_text().partition("## A Gymnasium environment")[2]
    names = {}
    exec(section.partition("```python")[2].partition("```")[0], names)
    check_engine(names["ENGINE"])


def test_boxes_and_nested_spaces_keep_the_contract(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("EverySpace-v0", EverySpace)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    check_engine(wrap(spec.id, max_steps=3))
    check_engine(wrap("Pendulum-v1", returns=(-100, 0), max_steps=5))
    with pytest.raises(ValueError, match="needs `max_steps`"):
        wrap(spec.id)


def test_an_episode_is_gymnasiums_own_and_its_return_is_scaled():
    engine, case = wrap("CartPole-v1", returns=(0, 200), moves=["left", "right"]), Case(1, 5)
    env, episode = gymnasium.make("CartPole-v1"), engine.start(case)
    state, _ = env.reset(seed=case.stream("gymnasium").getrandbits(128))
    ended = False
    while not ended:
        assert episode.observe()["state"] == state.tolist()
        state, reward, ended, *_ = env.step(1)
        assert episode.step({"move": [" Right", 1][episode.steps % 2]}).reward == reward
    assert episode.score == episode.steps / 200


def test_an_invalid_move_is_no_way_to_avoid_the_cost_of_steps():
    engine = wrap("CliffWalking-v1", returns=(-200, -13), max_steps=50)
    played = runner.play(engine, Case(1, 0), lambda request: {"move": 4})
    assert (played.score, played.rewards) == (0, [-200])

"""Playing an episode with an agent, and replaying one from its actions."""

import hashlib
import inspect
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from geoshield import wire
from geoshield.engine import Agent, Case, Engine, Episode
from geoshield.parsing import label
from geoshield.recording import Recorder
from geoshield.registry import short_name
from geoshield.stored import benchmark_field
from geoshield.wire import Json

DEFAULT_REPLY_SECONDS = 30


@dataclass(frozen=True)
class Played:
    actions: list[Any]
    rewards: list[float]
    score: float
    record: str = ""
    """As `Recorder.text`."""


def act_request(
    engine: Engine,
    task_id: int,
    episode_id: str,
    observation: Json,
    previous_actions: Sequence[Any],
    reply_seconds: float = DEFAULT_REPLY_SECONDS,
) -> Json:
    """Build the request for one step: all that a stateless agent needs, and no seed or answer."""
    return {
        "type": "act",
        "episode_id": episode_id,
        "env": short_name(engine),
        "task_id": task_id,
        "step": len(previous_actions),
        "observation": observation,
        "previous_actions": [repeated_part(engine, action) for action in previous_actions],
        "deadline_ms": round(reply_seconds * 1000),
        **benchmark_field(engine),
    }


def repeated_part(engine: Engine, action: Any) -> Any:
    """Return what `previous_actions` carries of an action."""
    if engine.repeated_fields is None or not isinstance(action, dict):
        return action
    return {name: value for name, value in action.items() if label(name) in engine.repeated_fields}


def local_episode_id(case_id: str) -> str:
    """Derive an episode id from the case.

    It seeds the `random` agent, so it must be the same on every run.
    """
    return hashlib.sha256(f"episode/{case_id}".encode()).hexdigest()[:32]


def ask(agent: Agent, request: Json) -> Any:
    """Call an agent in this process, plain or async, and return its action."""
    return wire.plain_action(awaited(agent(request)))


def awaited(reply: Any) -> Any:
    """Return what a plain agent returned, or wait for the result of an async one."""
    if not inspect.isawaitable(reply):
        return reply
    from geoshield.event_loop import result_of  # asyncio is slow to import, and most agents are plain.

    return result_of(reply)


def play(engine: Engine, case: Case, agent: Agent) -> Played:
    """Play one whole episode in this process. The agent's exceptions pass through."""
    with closing(engine.start(case)) as episode:
        return play_on(engine, episode, [], agent)


def play_built_in(engine: Engine, case: Case, agent: str) -> Json:
    """Play one episode with the engine's own agent of this name, and return the fields of `Played`."""
    return vars(play(engine, case, engine.agents()[agent]))


def play_on(engine: Engine, episode: Episode, actions: list[Any], agent: Agent) -> Played:
    """Play the rest of an episode that has taken `actions`, and append the agent's to them."""
    case, episode_id = episode.case, local_episode_id(episode.case_id)
    recorder, result = Recorder(engine), episode.opening()
    recorder.add(result)
    while episode.score is None:
        actions.append(ask(agent, act_request(engine, case.task_id, episode_id, result.observation, actions)))
        recorder.add(result := episode.step(actions[-1]))
    return Played(actions, episode.rewards, episode.score, recorder.text)


def replay(engine: Engine, case: Case, actions: Iterable[Any]) -> Episode:
    """Return the episode after these actions. Raises `RequestError` if any follows its end."""
    episode = engine.start(case)
    try:
        for action in actions:
            episode.step(action)
    except BaseException:
        episode.close()
        raise
    return episode


def next_action(engine: Engine, case: Case, actions: Sequence[Any], agent: str, episode_id: str) -> Any:
    """Return what the engine's own agent of this name would do after these actions."""
    with closing(replay(engine, case, actions)) as episode:
        observation = episode.observe()
    return engine.agents()[agent](act_request(engine, case.task_id, episode_id, observation, actions))


def explanation(engine: Engine, case: Case, actions: Iterable[Any]) -> str:
    """Return what decided the episode that these actions finished."""
    return replay(engine, case, actions).explanation()


def trajectory(engine: Engine, case: Case, actions: Iterable[Any]) -> Json:
    """Replay the actions and return the first observation and every step. The seed is left out."""
    with closing(engine.start(case)) as episode:
        first = episode.observe()
        results = [(action, episode.step(action)) for action in actions]
    steps = [
        {
            "step": number,
            "action": action,
            "observation": result.observation,
            "reward": result.reward,
            "done": result.done,
            "info": result.info,
        }
        for number, (action, result) in enumerate(results, start=1)
    ]
    return {
        "env": short_name(engine),
        "task_id": case.task_id,
        "initial_observation": first,
        "steps": steps,
        "completed": episode.done,
        "score": episode.score,
    }

"""A dataset and reward functions for TRL's `GRPOTrainer`. It needs the extra `trl`.

A row is one step of an episode, with the prompt that the `llm` agent would send there. A completion is read
as that agent reads a reply, so a trained model can be benchmarked and submitted as it is.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from datasets import Dataset

from geoshield import runner, trajectories, wire
from geoshield.agents.chat_responses import Reply
from geoshield.agents.llm import read_move
from geoshield.agents.loading import best_agent, built_in_agent, load_local_agent
from geoshield.agents.prompt import prompt_messages
from geoshield.cases import choose_case
from geoshield.engine import Engine, Episode, Result
from geoshield.registry import get_engine, get_task, task_name
from geoshield.wire import Json

__all__ = ["episode_reward", "make_dataset", "step_reward"]

Completion = str | list[Json]


def make_dataset(
    env: str, tasks: Sequence[int] = (), seeds: int = 100, split: str = "train", agent: str | None = None
) -> Dataset:
    """Return a dataset with a row for every step that `agent` takes, on seeds from 0.

    By default the best built-in agent plays.
    """
    engine = get_engine(env)
    cases = [choose_case(engine, task_id, 0, split) for task_id in tasks or [t.task_id for t in engine.tasks]]
    names = [task_name(engine, engine.task(case.task_id)) for case in cases]
    spec = agent or best_agent(engine)
    episodes = trajectories.played(load_local_agent(spec), spec, names, range(seeds), cases[0].split)
    return Dataset.from_list(
        [
            {
                "prompt": prompt_messages(request),
                "task": episode.task,
                "seed": episode.case.seed,
                "split": episode.case.split,
                "previous_actions": wire.dumps(episode.actions[:taken]),
            }
            for episode in episodes
            for taken, (request, _, _) in enumerate(episode.steps())
        ]
    )


def step_reward(completions: Sequence[Completion], **columns: Any) -> list[float]:
    """The environment's reward for each completion's action. For a decision in triage that is the score."""
    return [float(result.reward or 0) for _, _, _, result in _stepped(completions, columns)]


def episode_reward(completions: Sequence[Completion], **columns: Any) -> list[float]:
    """The score after each completion's action, once the best built-in agent has finished the episode.

    An invalid action gets 0, or that agent would make up for it.
    """
    return [
        0.0 if result.info.get("error") else _finish(engine, episode, actions)
        for engine, episode, actions, result in _stepped(completions, columns)
    ]


def _stepped(
    completions: Sequence[Completion], columns: Json
) -> Iterator[tuple[Engine, Episode, list[Any], Result]]:
    """Play each completion's action in its row's episode.

    Each item has the episode, all its actions so far, and the result of that step.
    """
    rows = zip(*(columns[name] for name in ("task", "seed", "split", "previous_actions")), strict=True)
    for completion, (name, seed, split, previous) in zip(completions, rows, strict=True):
        engine, task = get_task(name)
        actions = wire.loads(previous, wire.MAX_DEPTH + 1)
        episode = runner.replay(engine, choose_case(engine, task.task_id, seed, split), actions)
        text = completion if isinstance(completion, str) else completion[-1].get("content") or ""
        action = read_move(engine.id, Reply(text)).action
        yield engine, episode, [*actions, action], episode.step(action)


def _finish(engine: Engine, episode: Episode, actions: list[Any]) -> float:
    agent = built_in_agent(engine, best_agent(engine))
    return runner.play_on(engine, episode, actions, agent).score

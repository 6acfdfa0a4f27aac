"""GeoShield's environments as Inspect tasks. It needs the extra `inspect`.

inspect eval geoshield/crisis --model openai/NAME -T seeds=20

The model gets the `llm` agent's prompts and its replies are read in the same way, so the same replies earn
the same scores as in `geoshield benchmark`.
"""

from collections.abc import Sequence
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    ResponseSchema,
    get_model,
)
from inspect_ai.scorer import Score, Scorer, Target, grouped, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import JSONSchema

from geoshield import runner, wire
from geoshield.agents.chat_responses import Reply, ending_of
from geoshield.agents.llm import Move, messages_asking_again, read_move
from geoshield.agents.prompt import prompt_messages, reply_schema, step_prompt
from geoshield.cases import choose_case
from geoshield.engine import Case
from geoshield.registry import get_engine, get_task, task_name
from geoshield.wire import Json

__all__ = ["crisis", "environment", "triage", "triage_v2", "watch"]

_MESSAGES = {"system": ChatMessageSystem, "user": ChatMessageUser, "assistant": ChatMessageAssistant}
_ACTIONS = "geoshield:actions"

TaskIds = int | Sequence[int] | None


@task
def environment(
    env: str, tasks: TaskIds = None, seeds: int = 100, split: str = "eval", structured: bool = False
) -> Task:
    """Play any installed environment, with a sample for each task and each seed from 0.

    `structured` has the provider enforce the action's schema, which not every provider can.
    """
    engine = get_engine(env)
    task_ids = [each.task_id for each in engine.tasks] if tasks is None else tasks
    samples = []
    for task_id in [task_ids] if isinstance(task_ids, int) else task_ids:
        for case in (choose_case(engine, task_id, seed, split) for seed in range(seeds)):
            name = task_name(engine, engine.task(case.task_id))
            opening = step_prompt(
                runner.act_request(engine, case.task_id, "", engine.start(case).observe(), [])
            )
            metadata = {"task": name, "seed": case.seed, "split": case.split}
            samples.append(Sample(opening, id=f"{name}:{case.seed}", metadata=metadata))
    return Task(
        dataset=MemoryDataset(samples, name=engine.id),
        solver=play_episode(structured),
        scorer=episode_score(),
        config=GenerateConfig(temperature=0),
        version=engine.version,
    )


@task
def triage(tasks: TaskIds = None, seeds: int = 100, split: str = "eval", structured: bool = False) -> Task:
    return environment("triage-v1", tasks, seeds, split, structured)


@task
def triage_v2(tasks: TaskIds = None, seeds: int = 100, split: str = "eval", structured: bool = False) -> Task:
    return environment("triage-v2", tasks, seeds, split, structured)


@task
def crisis(tasks: TaskIds = None, seeds: int = 100, split: str = "eval", structured: bool = False) -> Task:
    return environment("crisis-v1", tasks, seeds, split, structured)


@task
def watch(tasks: TaskIds = None, seeds: int = 100, split: str = "eval", structured: bool = False) -> Task:
    return environment("watch-v1", tasks, seeds, split, structured)


@solver
def play_episode(structured: bool = False) -> Solver:
    """Return a solver that plays the sample's episode.

    Each step is a new conversation with the model, and the sample's messages show them in order.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        engine, case = get_task(state.metadata["task"])[0], _case(state)
        episode, actions = engine.start(case), list[Any]()
        episode_id = runner.local_episode_id(episode.case_id)
        state.messages = []
        while not episode.done:
            request = runner.act_request(engine, case.task_id, episode_id, episode.observe(), actions)
            messages = prompt_messages(request)
            move = await _ask(state, request, messages, structured)
            if move.problem == "invalid":
                again = messages_asking_again(messages, state.output.completion)
                move = await _ask(state, request, again, structured)
            actions.append(move.action)
            episode.step(move.action)
            # As text, since a log need not keep the order of an object's keys, or its nulls.
            state.store.set(_ACTIONS, wire.dumps(actions))
        return state

    return solve


@scorer(metrics=[mean(), stderr(cluster="seed"), grouped(mean(), "task", all=False)])
def episode_score() -> Scorer:
    """Return a scorer that replays the episode's actions.

    An episode that one of Inspect's limits ended gets its task's lowest score.
    """

    async def score(state: TaskState, target: Target) -> Score:
        engine, played = get_task(state.metadata["task"])
        actions = state.store.get(_ACTIONS, "[]")
        episode = runner.trajectory(engine, _case(state), wire.loads(actions, wire.MAX_DEPTH + 1))
        if not episode["completed"]:
            return Score(value=played.lowest_score, answer=actions, explanation="The episode did not end.")
        infos = [step["info"] for step in episode["steps"]]
        metadata = {"invalid_actions": sum(bool(info.get("error")) for info in infos)}
        feedback = str(infos[-1].get("feedback", ""))
        return Score(value=episode["score"], answer=actions, explanation=feedback, metadata=metadata)

    return score


async def _ask(state: TaskState, request: Json, messages: list[Json], structured: bool) -> Move:
    sent = [_MESSAGES[message["role"]](content=message["content"]) for message in messages]
    config = GenerateConfig()
    if structured:
        schema = JSONSchema.model_validate(reply_schema(request))
        config.response_schema = ResponseSchema(name="action", json_schema=schema)
    state.output = output = await get_model().generate(sent, config=config)
    state.messages += [*(sent[-1:] if state.messages else sent), output.message]
    calls = [wire.dumps(call.arguments) for call in (output.message.tool_calls or [])[:1]]
    return read_move(
        request["env"], Reply("\n".join([output.completion, *calls]), ending_of(output.stop_reason))
    )


def _case(state: TaskState) -> Case:
    return Case(get_task(state.metadata["task"])[1].task_id, state.metadata["seed"], state.metadata["split"])

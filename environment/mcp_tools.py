"""The tools of the Model Context Protocol server: `rules`, `reset` and `step`."""

from collections.abc import Callable
from contextlib import suppress

from environment.arguments import read_step
from environment.episodes import Episodes, Reply
from geoshield import wire
from geoshield.agents.reply_format import ReplyFormat, wrapped_schema
from geoshield.cases import choose_case
from geoshield.engine import SPLITS, Engine
from geoshield.errors import RequestError
from geoshield.local import describe, describe_tasks
from geoshield.wire import Json


def describe_tools(engine: Engine) -> list[Json]:
    listed = "; ".join(f"{task.task_id}: {task.name}" for task in engine.tasks)
    task_id = {"type": "integer", "description": f"The task. {listed}."}
    seed = {"type": "integer", "description": "The same seed gives the same episode. Random if left out."}
    session_id = {"type": "string", "description": "The episode, as reset returned it."}
    step = wrapped_schema(engine.schemas()["action"])
    del step["examples"]
    playing = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
    return [
        {
            "name": "rules",
            "description": "The rules, the scoring and the schema of an action, for one task or for all.",
            "inputSchema": {"type": "object", "properties": {"task_id": task_id}},
            "annotations": {"readOnlyHint": True, "openWorldHint": False},
        },
        {
            "name": "reset",
            "description": "Start a practice episode. Returns its session_id and the first observation.",
            "inputSchema": {
                "type": "object",
                "properties": {"task_id": task_id, "seed": seed, "split": {"type": "string", "enum": SPLITS}},
            },
            "annotations": playing,
        },
        {
            "name": "step",
            "description": "Take one action. Returns the next observation, the reward and whether the "
            "episode is done; info.score is then its score. An invalid action is penalised, with info.error.",
            "inputSchema": {
                **step,
                "properties": {"session_id": session_id, **step["properties"]},
                "required": ["session_id", "action"],
            },
            "annotations": playing,
        },
    ]


def _rules(episodes: Episodes, arguments: Json, url_id: str | None) -> Json:
    engine = episodes.engine
    if arguments.get("task_id") is None:
        return {**describe(engine), "action_schema": engine.schemas()["action"]}
    task_id = choose_case(engine, arguments["task_id"]).task_id
    [task] = (task for task in describe_tasks(engine) if task["task_id"] == task_id)
    schema = {"action_schema": engine.task_action_schema(task_id)}
    return {"description": engine.description, "task": task, **engine.task_rules(task_id), **schema}


def _reset(episodes: Episodes, arguments: Json, url_id: str | None) -> Json:
    return _only(episodes.reset([arguments], url_id), "seed")


def _step(episodes: Episodes, arguments: Json, url_id: str | None) -> Json:
    step = read_step(arguments, url_id)
    if "action" not in arguments and not step.action:
        raise RequestError("action is missing; `rules` gives its schema")
    given = arguments.get("action")
    if ReplyFormat(episodes.engine.schemas()["action"]).wrapped:
        step = step._replace(action=given)
    elif isinstance(given, str) and given.lstrip().startswith("{"):
        # Models often write a nested object as a string.
        with suppress(RequestError):
            step = step._replace(action=wire.unwrap_action(wire.loads(given)))
    return _only(episodes.step([step]))


def _only(replies: list[Reply], *more: str) -> Json:
    """The one reply, without the copies of fields that are there for other clients and would cost tokens."""
    [reply] = replies
    if isinstance(reply, RequestError):
        raise reply
    return {name: reply[name] for name in ("session_id", *more, "observation", "reward", "done", "info")}


TOOLS: dict[str, Callable[[Episodes, Json, str | None], Json]] = {
    "rules": _rules,
    "reset": _reset,
    "step": _step,
}

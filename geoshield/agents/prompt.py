"""What a language model is told, built from an environment's own rules and schemas."""

from collections.abc import Sequence
from typing import Any

from geoshield import wire
from geoshield.agents.reply_format import ReplyFormat
from geoshield.agents.reply_schemas import enforceable
from geoshield.engine import Engine
from geoshield.registry import get_engine
from geoshield.wire import Json

ASK_AGAIN = "That held no action. Reply with one JSON object that fits the schema, and nothing else."

_RECENT_ACTIONS = 3
_RECENT_CHARS = 500
_QUOTED_CHARS = 60


def prompt_messages(request: Json) -> list[Json]:
    """The chat messages for an `act` request."""
    return [
        {"role": "system", "content": system_prompt(request["env"], request["task_id"])},
        {"role": "user", "content": step_prompt(request)},
    ]


def reply_format(env: str) -> ReplyFormat:
    return ReplyFormat(get_engine(env).schemas()["action"])


def reply_schema(request: Json) -> Json:
    """The schema for a server to enforce at this step."""
    legal = get_engine(request["env"]).legal_action_schema(request["task_id"], request["observation"])
    return enforceable((ReplyFormat(legal) if legal else reply_format(request["env"])).schema)


def system_prompt(env: str, task_id: int) -> str:
    """Return the system message, which is the same at every step so that servers can cache it."""
    return task_prompt(get_engine(env), task_id)


def task_prompt(engine: Engine, task_id: int) -> str:
    task = engine.task(task_id)
    fields = engine.schemas()["observation"].get("properties", {})
    meanings = [
        f"- {name}: {field['description']}"
        for name, field in fields.items()
        if isinstance(field, dict) and "description" in field
    ]
    sections = [
        f"You are the agent in {engine.title}, a simulation. {engine.description}",
        f"# Task\n{task.name}: {task.description} An episode has at most {task.max_steps} steps.",
        f"# Rules\n{_outline(engine.task_rules(task_id))}",
        "\n".join(["# Fields of an observation", *meanings]) if meanings else "",
        f"# Schema of an action\n{wire.dumps(ReplyFormat(engine.task_action_schema(task_id)).schema)}",
        "Think briefly if you need to, and end your reply with your action as one JSON object.",
    ]
    return "\n\n".join(filter(None, sections))


def step_prompt(request: Json) -> str:
    shown = get_engine(request["env"]).prompt_observation(request["observation"])
    observation = {name: value for name, value in shown.items() if value is not None}
    recent = _recent(request["previous_actions"])
    return f"Your latest actions: {recent}\n\nObservation: {wire.dumps(observation)}\n\nYour action:"


def _recent(actions: Sequence[Any]) -> str:
    """Summarise the last few actions, so that the model knows what it has already tried."""
    recent = [_abridged(action) for action in actions[-_RECENT_ACTIONS:]]
    while len(recent) > 1 and len(wire.dumps(recent)) > _RECENT_CHARS:
        del recent[0]
    return _shortened(wire.dumps(recent), _RECENT_CHARS)


def _abridged(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _abridged(inner) for name, inner in value.items()}
    return _shortened(value, _QUOTED_CHARS) if isinstance(value, str) else value


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "…"


def _outline(rules: Any) -> str:
    """Lay out rules as text: sentences as lines under their headings, and other data as JSON."""
    if isinstance(rules, str):
        return rules
    if not _has_sentences(rules):
        return wire.dumps(rules)
    if isinstance(rules, dict):
        return "\n".join(f"{heading}:\n{_outline(section)}" for heading, section in rules.items())
    return "\n".join(f"- {_outline(rule)}" for rule in rules)


def _has_sentences(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_has_sentences, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and " " in value

"""The JSON object that a model must reply with, and finding that object in what it wrote."""

import json
import re
from typing import Any

from geoshield import wire
from geoshield.wire import Json

_OBJECT_START = re.compile(r'\{\s*["}]')
_THINKING_ENDS = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]|<\|channel\|>final<\|message\|>")
_THINKING_STARTS = re.compile(r"\s*(?:<(?:think|thinking|thought)>|\[THINK\]|<\|channel\|>analysis)")
_FENCE = re.compile(r"\s*(?:```(?:json)?\s*)?")
_WRAPPER = "action"


class ReplyFormat:
    """How a model writes an environment's actions, and how they are found in its replies.

    An action that is not an object is wrapped as `{"action": …}`, since servers can only enforce objects.
    """

    def __init__(self, action_schema: Json) -> None:
        examples = action_schema.get("examples", [])
        self.wrapped = action_schema.get("type", "object") != "object" or not all(
            isinstance(example, dict) for example in examples
        )
        self.schema = wrapped_schema(action_schema) if self.wrapped else action_schema

    def write(self, action: Any) -> str:
        """Return the reply with which a model would play this action."""
        return wire.dumps({_WRAPPER: action} if self.wrapped else action)

    def find(self, answer: str) -> Json | None:
        """Return the last JSON object in the text that has one of the schema's fields.

        It takes the last because a model that thinks aloud ends on its answer.
        """
        found, position = None, 0
        while start := _OBJECT_START.search(answer, position):
            candidate, position = self._object_at(answer, start.start())
            # An empty object after a real one is more likely prose than a change of mind.
            if candidate or found is None:
                found = candidate
        return found

    def find_leading(self, answer: str) -> Json | None:
        """Return the JSON object at the very start of the text.

        This is for a reply that was cut off, in which any later object may be only a draft.
        """
        fence = _FENCE.match(answer)
        start = fence.end() if fence else 0
        return self._object_at(answer, start)[0] if _OBJECT_START.match(answer, start) else None

    def action(self, found: Json) -> Any:
        return found[_WRAPPER] if self.wrapped else found

    def _object_at(self, text: str, start: int) -> tuple[Json | None, int]:
        """Return the reply object that begins at `start`, or None, and the index to search on from."""
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
            value = wire.loads(json.dumps(value))
            wire.check_action_size(value)
        except (ValueError, RecursionError):
            return None, start + 1
        if not self.wrapped:
            value = wire.unwrap_action(value)
        fields = self.schema.get("properties")
        fits = not fields or fields.keys() & value.keys() or not (value or self.schema.get("required"))
        return (value if fits else None), end


def answer_in(text: str) -> str | None:
    """Return the text after a model's thinking, or None if the thinking never ends."""
    answer = _THINKING_ENDS.split(text)[-1]
    return None if _THINKING_STARTS.match(answer) else answer


def wrapped_schema(schema: Json) -> Json:
    """Return the schema of `{"action": …}`, keeping definitions at the root for references."""
    outer: Json = {keyword: schema[keyword] for keyword in ("$defs", "definitions") if keyword in schema}
    inner = {keyword: value for keyword, value in schema.items() if keyword not in (*outer, "examples")}
    examples = [{_WRAPPER: example} for example in schema.get("examples", [])]
    return {
        "type": "object",
        "properties": {_WRAPPER: inner},
        "required": [_WRAPPER],
        "examples": examples,
        **outer,
    }

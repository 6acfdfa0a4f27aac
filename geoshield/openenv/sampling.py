"""Random values that fit a JSON Schema as pydantic writes them, for the `random` agent on any server."""

import math
import random
from typing import Any

from geoshield.wire import Json

_WORDS = ("yes", "no", "left", "right", "one", "two", "stop", "go")
_MAX_DEPTH = 8
_MAX_ITEMS = 16
_MAX_CHARS = 1000
_MAX_VALUES = 500
_RANGE = 10


class Sampler:
    """Draws one value. It knows no `pattern` or `format`, so the value may still be refused."""

    def __init__(self, root: Json, seed: str) -> None:
        self._root, self._luck, self._left = root, random.Random(seed), _MAX_VALUES

    def draw(self, schema: Any, depth: int = 0) -> Any:
        self._left -= 1
        if not isinstance(schema, dict) or depth > _MAX_DEPTH or self._left < 0:
            return None
        if "$ref" in schema:
            return self.draw(self._root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2]), depth + 1)
        if "const" in schema:
            return schema["const"]
        if listed := schema.get("enum") or schema.get("examples"):
            return self._luck.choice(listed)
        if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            filled = [option for option in options if option != {"type": "null"}]
            return self.draw(self._luck.choice(filled or options), depth + 1)
        return self._of_type(schema, depth)

    def _of_type(self, schema: Json, depth: int) -> Any:
        match schema.get("type"):
            case "object":
                fields = schema.get("properties", {})
                return {
                    name: self.draw(fields.get(name), depth + 1) for name in schema.get("required") or fields
                }
            case "array":
                count = min(max(schema.get("minItems", 0), 1), schema.get("maxItems", 1_000), _MAX_ITEMS)
                items = schema.get("prefixItems") or [schema.get("items")] * count
                return [self.draw(item, depth + 1) for item in items]
            case "integer" | "number" as kind:
                return self._number(schema, whole=kind == "integer")
            case "boolean":
                return self._luck.random() < 0.5
            case "null":
                return None
        word = self._luck.choice(_WORDS).ljust(min(schema.get("minLength", 0), _MAX_CHARS), "o")
        return word[: schema.get("maxLength")]

    def _number(self, schema: Json, whole: bool) -> float:
        low = schema.get("minimum", schema.get("exclusiveMinimum"))
        high = schema.get("maximum", schema.get("exclusiveMaximum"))
        if low is None:
            low = 0 if high is None or high > 0 else high - _RANGE
        if high is None:
            high = low + _RANGE
        if not whole:
            return self._luck.uniform(low, high)
        first = math.floor(low) + 1 if "exclusiveMinimum" in schema else math.ceil(low)
        last = math.ceil(high) - 1 if "exclusiveMaximum" in schema else math.floor(high)
        return self._luck.randint(first, max(first, last))

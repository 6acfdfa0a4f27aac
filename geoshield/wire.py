"""Parses and writes untrusted JSON, within limits of size and depth.

Whatever `loads` accepts, `dumps` writes as text that any database column and any page can hold.
"""

import math
from collections.abc import Collection
from typing import Any

import pydantic_core

from geoshield.errors import RequestError, TooLargeError

Json = dict[str, Any]

MAX_BODY_BYTES = 1024 * 1024
MAX_BATCH_BYTES = 4 * 1024 * 1024
MAX_BATCH_ITEMS = 256
MAX_REPLY_BYTES = 64 * 1024
MAX_OBSERVATION_BYTES = 1024 * 1024
MAX_TEXT_CHARS = 8000
MAX_DEPTH = 32
_MAX_ENVELOPE_DEPTH = 2
_JSON_LEAVES = frozenset([str, int, float, bool, type(None)])


def loads(data: bytes | str, max_depth: int = MAX_DEPTH) -> Any:
    """Parse JSON, refusing NaN, infinities, lone surrogates and nesting past `max_depth`."""
    try:
        value = pydantic_core.from_json(data, allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep() from None
        raise RequestError(f"not valid JSON: {error}") from None
    if any(isinstance(leaf, float) and not math.isfinite(leaf) for leaf in _leaves(value, max_depth)):
        raise RequestError("not valid JSON: a number is too large")
    return value


def dumps(value: Any) -> str:
    return pydantic_core.to_json(value).decode()


def unwrap_action(body: Any, envelope: Collection[str] = ()) -> Any:
    """Return the action in a message: under `action` as an object, or flat beside the `envelope` fields."""
    if not isinstance(body, dict):
        return body
    if isinstance(body.get("action"), dict):
        return body["action"]
    return {key: value for key, value in body.items() if key not in envelope}


def check_action_size(action: Any) -> None:
    """Refuse an oversized action. Every transport calls this first, so that such an action uses no step."""
    _check_texts(_leaves(action))


def count_values(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(count_values, inner))


def plain_action(action: Any) -> Any:
    """The action that Python code means, as JSON's own types, with its size checked."""
    leaves = _leaves(action)
    if not _JSON_LEAVES.issuperset(map(type, leaves)):
        action = plain(action)
        leaves = _leaves(action)
    _check_texts(leaves)
    return unwrap_action(action)


def plain(value: Any, depth: int = 0) -> Any:
    """`value` with tuples as lists, and NumPy's and PyTorch's numbers and arrays as Python's own."""
    if depth > _MAX_ENVELOPE_DEPTH + MAX_DEPTH:
        raise _too_deep()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {plain(key) if hasattr(key, "tolist") else key: plain(value[key], depth + 1) for key in value}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    return value


def _check_texts(leaves: list[Any]) -> None:
    for leaf in leaves:
        if isinstance(leaf, str) and len(leaf) > MAX_TEXT_CHARS:
            raise TooLargeError(
                f"a text field of the action has {len(leaf):,} characters; the limit is {MAX_TEXT_CHARS:,}"
            )


def _leaves(value: Any, max_depth: int = MAX_DEPTH) -> list[Any]:
    leaves, level = [], [value]
    for _ in range(max_depth + 1):
        deeper: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                deeper.extend(item.values())
            elif isinstance(item, list):
                deeper.extend(item)
            else:
                leaves.append(item)
        if not deeper:
            return leaves
        level = deeper
    raise _too_deep()


def _too_deep() -> TooLargeError:
    return TooLargeError(f"JSON is nested too deeply; the limit is {MAX_DEPTH} levels")

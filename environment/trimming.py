"""Cuts a large action down to what its replay needs, before it is stored.

Only an engine knows what it reads of an action. So a shorter form is played on a copy of the episode, and is
kept only if it gives the same result and the same state.
"""

from functools import cache
from itertools import islice
from typing import Any

from geoshield import wire
from geoshield.engine import Engine, Episode, Result
from geoshield.isolation import calls
from geoshield.parsing import label

# The proof costs more than a step, which a saving smaller than this is not worth.
_WORTH_CHARS = 256
_ITEMS_KEPT = 8
_CHARS_KEPT = 64


def step_and_trim(engine: Engine, episode: Episode, action: Any) -> tuple[Result, str]:
    """Take the step. Return its result, and the JSON to store for the action."""
    text = wire.dumps(action)
    forms = _shorter_forms(engine, action, len(text) - _WORTH_CHARS) if len(text) > _WORTH_CHARS else []
    if not forms or not engine.replayable:
        return calls.step(engine, episode, action), text
    before = wire.dumps(episode.snapshot())
    result = calls.step(engine, episode, action)
    after = episode.snapshot()
    for form in forms:
        copy = calls.resume(engine, episode.case, wire.loads(before))
        if calls.step(engine, copy, wire.loads(form)) == result and copy.snapshot() == after:
            return result, form
    return result, text


def _shorter_forms(engine: Engine, action: Any, longest: int) -> list[str]:
    if not isinstance(action, dict):
        forms = [_shortened(action)] if isinstance(action, list) else []
    else:
        known = {name: value for name, value in action.items() if label(name) in _fields(engine)}
        if len(known) == len(action) and longest < 2 * wire.MAX_TEXT_CHARS:
            return []
        # An action that is not understood may owe its error message to its first unknown field.
        first_unknown = dict.fromkeys(islice((name for name in action if name not in known), 1))
        cut = {name: value if isinstance(value, str) else _shortened(value) for name, value in known.items()}
        forms = [known, first_unknown | known]
        if len(wire.dumps(known)) > 2 * wire.MAX_TEXT_CHARS:
            forms = [cut, first_unknown | cut, *forms]
    return [text for text in dict.fromkeys(map(wire.dumps, forms)) if len(text) <= longest]


def _shortened(value: Any, depth: int = 2) -> Any:
    if isinstance(value, list):
        return [_shortened(item, depth - 1) for item in value[: _ITEMS_KEPT if depth else 0]]
    if isinstance(value, dict):
        items = islice(value.items(), _ITEMS_KEPT if depth else 0)
        return {name[:_CHARS_KEPT]: _shortened(item, depth - 1) for name, item in items}
    return value[:_CHARS_KEPT] if isinstance(value, str) else value


@cache
def _fields(engine: Engine) -> frozenset[str | None]:
    return frozenset(map(label, engine.schemas()["action"].get("properties", ())))

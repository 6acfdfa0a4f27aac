"""The results of steps that were taken before, for requests that repeat them with `expected_step`.

A row holds the results of its latest request, which is what a retry asks for. Earlier results are in a
cache of this process, or else are replayed once and cached.
"""

import threading
from collections.abc import Collection, Mapping, Sequence

import pydantic_core
from cachetools import LRUCache

from environment import store
from environment.store import Row
from geoshield import wire
from geoshield.engine import Result

_FIELDS = ("observation", "reward", "done", "info")
_CACHE_CHARS = 32 * 2**20

_results: LRUCache[tuple[str, int, int], str] = LRUCache(_CACHE_CHARS, getsizeof=len)
_lock = threading.Lock()


def first_results(
    rows: Mapping[str, Row], wanted: Mapping[str, Collection[int]]
) -> dict[tuple[str, int], Result]:
    """Return the result of each wanted step, by episode id and step. An episode reset meanwhile has none."""
    found: dict[tuple[str, int], str] = {}
    missing = []
    for episode_id, steps in wanted.items():
        row = rows[episode_id]
        latest = store.lines(row.replies)
        known = dict(enumerate(latest, row.steps - len(latest)))
        for step in steps:
            if text := known.get(step) or _recall(row, step):
                found[episode_id, step] = text
        if any((episode_id, step) not in found for step in steps):
            missing.append(episode_id)
    for row, actions in store.histories(missing):
        steps = wanted[row.id]
        replay = row.trajectory(store.parse_actions(actions[: max(steps) + 1]))
        texts = [wire.dumps({name: step[name] for name in _FIELDS}) for step in replay["steps"]]
        remember(row.id, row.revision, 0, texts)
        found.update(((row.id, step), texts[step]) for step in steps if step < len(texts))
    return {place: Result(**pydantic_core.from_json(text)) for place, text in found.items()}


def remember(episode_id: str, revision: int, first_step: int, results: Sequence[str]) -> None:
    """Cache the JSON of consecutive steps' results. The steps must have been stored."""
    life = store.life_of(revision)
    with _lock:
        for step, text in enumerate(results, first_step):
            if len(text) <= _CACHE_CHARS:
                _results[episode_id, life, step] = text


def _recall(row: Row, step: int) -> str | None:
    with _lock:
        return _results.get((row.id, store.life_of(row.revision), step))

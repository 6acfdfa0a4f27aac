"""Keeps what is derived from a board in this process's memory, for as long as the board is unchanged.

Each request still finds its round and chooses its board in the database, so the cache has no say in who
sees what. The board's revision is part of the key, so nothing needs to be invalidated.
"""

import hashlib
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache
from django.http import HttpRequest, HttpResponse
from django.utils.cache import get_conditional_response

from leaderboard.models import Board

T = TypeVar("T")

MAX_BYTES = 32_000_000
# What is not text counts as this much, which the places of 1,000 teams take.
_OTHER_BYTES = 250_000


def _size(value: object) -> int:
    return max(len(value), 10_000) if isinstance(value, str | bytes) else _OTHER_BYTES


_entries: LRUCache[Hashable, Any] = LRUCache(MAX_BYTES, getsizeof=_size)
_lock = threading.Lock()


def cached(board: Board | None, name: Hashable, make: Callable[[], T]) -> T:
    """Return `make()`, which callers share and must not change.

    `name` must hold all that it depends on besides the board's rows and analysis, and the round's terms.
    """
    if board is None:
        return make()
    round = board.round
    terms = round.key, round.slug, round.rank_by, repr((round.tasks, round.weights))
    key = terms, board.pk, board.kind, board.as_of, board.revision, board.analysed, name
    with _lock:
        if key in _entries:
            kept: T = _entries[key]
            return kept
    value = make()
    if _size(value) <= MAX_BYTES:
        with _lock:
            _entries[key] = value
    return value


def clear() -> None:
    with _lock:
        _entries.clear()


def with_etag(request: HttpRequest, reply: HttpResponse) -> HttpResponse:
    """Tag the reply by its content, and answer 304 in its place if the caller has that already."""
    reply["ETag"] = etag = f'"{hashlib.sha256(reply.content).hexdigest()[:32]}"'
    return get_conditional_response(request, etag, response=reply) or reply

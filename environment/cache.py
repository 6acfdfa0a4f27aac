"""Caches the unfinished episodes that this process stored last. Resuming one costs more than a step.

Another process may have changed any of them since: only a write that finds the same revision rules that out.
"""

import threading
from collections.abc import Iterable

from cachetools import LRUCache

from environment.live import LiveEpisode

_episodes: LRUCache[str, LiveEpisode] = LRUCache(2048)
_lock = threading.Lock()


def remember(episodes: Iterable[LiveEpisode]) -> None:
    """Cache the unfinished episodes. The caller must not use them afterwards."""
    with _lock:
        _episodes.update((live.id, live) for live in episodes if not live.episode.done)


def take(ids: Iterable[str]) -> dict[str, LiveEpisode]:
    """Remove and return the cached episodes, so that only this thread steps them."""
    with _lock:
        return {episode_id: live for episode_id in ids if (live := _episodes.pop(episode_id, None))}

"""Buffers the episodes that sockets have left, and writes them to the database in groups."""

import asyncio
import logging

from django.db import InterfaceError, OperationalError

from environment import store
from environment.asgi.threads import in_thread_for
from environment.live import LiveEpisode
from geoshield import wire

logger = logging.getLogger(__name__)

_GATHER_SECONDS = 0.05
_MAX_WAITING = 2048
_MAX_WAITING_CHARS = 32 * 2**20
_MAX_UNSAVED_CHARS = 64 * 1024
_CLOSING_SECONDS = 3


class WriteBehind:
    def __init__(self) -> None:
        self._waiting: list[LiveEpisode] = []
        self._waiting_chars = 0
        self._writer: asyncio.Task[None] | None = None
        self._failing = False

    def add(self, live: LiveEpisode) -> None:
        self._waiting.append(live)
        self._waiting_chars += live.unsaved_chars
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())

    @property
    def is_full(self) -> bool:
        return len(self._waiting) >= _MAX_WAITING or self._waiting_chars >= _MAX_WAITING_CHARS

    async def wait_for_room(self) -> None:
        """Wait until the buffer has room.

        Raises `OperationalError` if it is full because the database is down.
        """
        while self.is_full:
            if self._failing:
                raise OperationalError(f"{len(self._waiting)} episodes are waiting to be stored")
            await asyncio.sleep(_GATHER_SECONDS)

    async def close(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer], timeout=_CLOSING_SECONDS)
        if self._waiting:
            logger.error("stopping with %d WebSocket episodes not stored", len(self._waiting))

    async def _write_all(self) -> None:
        while self._waiting:
            if len(self._waiting) < wire.MAX_BATCH_ITEMS:
                await asyncio.sleep(_GATHER_SECONDS)
            self._failing = not await self._write(self._waiting[: wire.MAX_BATCH_ITEMS])
            if self._failing:
                await asyncio.sleep(1)

    async def _write(self, group: list[LiveEpisode]) -> bool:
        """Store a group of episodes.

        Return False if the database is unavailable, so that it is tried again.
        """
        try:
            await in_thread_for("write-behind", _save, group)
        except (OperationalError, InterfaceError) as error:
            logger.error("cannot store WebSocket episodes yet: %s", error)
            return False
        except Exception:
            # Waiting would not mend it, and would stop every socket.
            logger.exception("%d WebSocket episodes were not stored", len(group))
        del self._waiting[: len(group)]
        self._waiting_chars = sum(live.unsaved_chars for live in self._waiting)
        return True


def is_heavy(live: LiveEpisode) -> bool:
    """Whether an unfinished episode's unsaved actions take more memory than a socket should hold."""
    return live.unsaved_chars > _MAX_UNSAVED_CHARS and not live.episode.done


def lighten(live: LiveEpisode) -> None:
    """Store the episode's actions now, and drop them from memory."""
    _save([live])
    live.unsaved.clear()  # Even if a later reset has taken its id, and nothing was stored.


def _save(group: list[LiveEpisode]) -> None:
    store.update([live for live in group if live.revision is not None and live.unsaved])
    store.insert([live for live in group if live.revision is None])

"""Messages between the site's processes. Any may be lost, and those that arrive keep their order."""

import asyncio
import logging
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.utils.crypto import salted_hmac

from geoshield.protocol.frames import decode_frame, encode_frame
from geoshield.wire import Json

Receiver = Callable[[Json, bytes], None]

_KEY_SALT = "submissions.relay.v1"
"""It names the version of the messages, so that a process drops those of another version."""
_NONCE_BYTES = 12
_CANCEL_AGAIN_SECONDS = 0.1

logger = logging.getLogger(__name__)


class Bus(ABC):
    """One end of the relay, on one event loop.

    Messages hold secret cases and pass a shared broker or port, so they are encrypted under SECRET_KEY.
    """

    address: str
    """Where others send to. It is set by `open`, and never used again."""

    def __init__(self, receiver: Receiver) -> None:
        self._receiver = receiver
        keys = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
        self._ciphers = [AESGCM(salted_hmac(_KEY_SALT, "", key, algorithm="sha256").digest()) for key in keys]
        self._tasks: set[asyncio.Task[None]] = set()

    @abstractmethod
    async def open(self) -> None:
        """Begin to receive."""

    @abstractmethod
    def _transmit(self, address: str, data: bytes) -> None:
        """Queue `data` for `address`, without waiting."""

    def send(self, address: str, header: Json, body: bytes = b"") -> None:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        encrypted = self._ciphers[0].encrypt(nonce, encode_frame(header, body), address.encode())
        self._transmit(address, nonce + encrypted)

    async def close(self) -> None:
        """Cancel the bus's tasks until they have ended.

        Once is not enough: redis-py sends through `asyncio.wait_for`, which in Python 3.11 drops a
        cancellation that comes just as the send ends.
        """
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=_CANCEL_AGAIN_SECONDS)

    def _deliver(self, data: bytes) -> bool:
        """Pass a message to the receiver. Returns False for one that is not this site's, or not for us."""
        for cipher in self._ciphers:
            with suppress(InvalidTag, ValueError):
                frame = cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], self.address.encode())
                break
        else:
            return False
        try:
            self._receiver(*decode_frame(frame))
        except Exception:
            # The other sockets of this process depend on the task that called us.
            logger.exception("a relayed message could not be handled")
        return True

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def new_bus(receiver: Receiver) -> Bus:
    """Return a bus over Redis if that is the broker. Without Redis, a site's processes share one host."""
    if settings.CELERY_BROKER_URL.startswith("redis"):
        from submissions.links.socket.redis_bus import RedisBus

        return RedisBus(receiver, settings.CELERY_BROKER_URL)
    from submissions.links.socket.loopback_bus import LoopbackBus

    return LoopbackBus(receiver)

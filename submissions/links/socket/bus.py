"""Messages between the site's processes. Any may be lost, and those that arrive keep their order."""

import asyncio
import logging
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from typing import Any
from weakref import WeakSet

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.utils.crypto import salted_hmac
from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.client import PubSub
from redis.exceptions import AuthenticationError, NoPermissionError

from geoshield.protocol.frames import decode_frame, encode_frame
from geoshield.wire import Json

Receiver = Callable[[Json, bytes], None]

_KEY_SALT = "submissions.relay.v1"
"""It names the version of the messages, so that a process drops those of another version."""
_NONCE_BYTES = 12
_CANCEL_AGAIN_SECONDS = 0.1
_HOST = "127.0.0.1"
_LENGTH_BYTES = 4
_MAX_MESSAGE_BYTES = 64 * 2**20
_IDLE_SECONDS = 10
_TIMEOUT_SECONDS = 5
_RETRY_SECONDS = 0.5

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


class LoopbackBus(Bus):
    """The bus of a site on one host: each end listens on a free port of the loopback interface."""

    def __init__(self, receiver: Receiver) -> None:
        super().__init__(receiver)
        self._outboxes: dict[str, asyncio.Queue[bytes]] = {}

    async def open(self) -> None:
        self._server = await asyncio.start_server(
            lambda *streams: self._start(self._read(*streams)), _HOST, 0
        )
        # A later process may get the same port, and must not pass for this one.
        self.address = f"{secrets.token_hex(8)}:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        self._server.close()
        await super().close()

    def _transmit(self, address: str, data: bytes) -> None:
        if address not in self._outboxes:
            self._outboxes[address] = asyncio.Queue()
            self._start(self._write(address))
        self._outboxes[address].put_nowait(len(data).to_bytes(_LENGTH_BYTES) + data)

    async def _write(self, address: str) -> None:
        """Send to one peer until it is idle, stuck or gone. What is still queued for it then is lost."""
        with suppress(OSError, ValueError):
            _, writer = await asyncio.open_connection(_HOST, int(address.rpartition(":")[2]))
            try:
                while not writer.is_closing():
                    async with asyncio.timeout(_IDLE_SECONDS):
                        writer.write(await self._outboxes[address].get())
                        await writer.drain()
            finally:
                writer.transport.abort()
        del self._outboxes[address]

    async def _read(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            while (length := int.from_bytes(await reader.readexactly(_LENGTH_BYTES))) <= _MAX_MESSAGE_BYTES:
                if not self._deliver(await reader.readexactly(length)):
                    return


class RedisBus(Bus):
    """The bus of a site with Redis: each end subscribes to a channel of its own. Redis stores nothing."""

    def __init__(self, receiver: Receiver, url: str) -> None:
        super().__init__(receiver)
        self.address = f"geoshield-relay-{secrets.token_hex(12)}"
        # Celery also takes the names of Python's constants, like CERT_REQUIRED, and redis-py does not.
        url = re.sub(r"(?<=[?&]ssl_cert_reqs=)CERT_(\w+)", lambda match: match[1].lower(), url)
        self._redis: Redis = Redis.from_url(url, socket_connect_timeout=2, socket_timeout=_TIMEOUT_SECONDS)
        self._outbox: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
        self._tried = asyncio.Event()
        self.problem = ""
        """Why no message can pass, in words that anyone may read. Empty while the relay works."""

    async def open(self) -> None:
        _open_redis_buses.add(self)
        self._start(self._keep_subscribed())
        self._start(self._publish())
        try:
            await self._tried.wait()
        except asyncio.CancelledError:
            await self.close()
            raise

    async def close(self) -> None:
        _open_redis_buses.discard(self)
        await super().close()
        with suppress(RedisError, OSError):
            await self._redis.aclose()

    def _transmit(self, address: str, data: bytes) -> None:
        self._outbox.put_nowait((address, data))

    async def _publish(self) -> None:
        while True:
            batch = [await self._outbox.get()]
            batch += [self._outbox.get_nowait() for _ in range(self._outbox.qsize())]
            with suppress(RedisError, OSError):
                async with self._redis.pipeline(transaction=False) as pipeline:
                    for address, data in batch:
                        pipeline.publish(address, data)
                    await pipeline.execute()

    async def _keep_subscribed(self) -> None:
        while True:
            try:
                async with self._redis.pubsub() as subscription:
                    # Redis grants the two rights apart, and a message that it refuses later is just lost.
                    await self._redis.publish(self.address, b"")
                    await subscription.subscribe(self.address)
                    await self._read(subscription)
            # An option in the URL that redis-py does not know is a TypeError.
            except (RedisError, OSError, TypeError) as error:
                if (problem := _problem_of(error)) != self.problem:
                    logger.warning("%s, so runs of connected agents wait: %s", problem, error)
                self.problem = problem
            self._tried.set()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _read(self, subscription: PubSub) -> None:
        """Deliver messages, and return if Redis ignores a ping: a cut connection gives no other sign."""
        pinged = False
        while True:
            message = await subscription.get_message(timeout=_TIMEOUT_SECONDS)
            if message is None:
                if pinged:
                    return
                await subscription.ping()
            elif message["type"] == "message":
                self._deliver(message["data"])
            elif message["type"] == "subscribe":
                self.problem = ""
                self._tried.set()
            pinged = message is None


_open_redis_buses: WeakSet[RedisBus] = WeakSet()


def _problem_of(error: Exception) -> str:
    if isinstance(error, NoPermissionError):
        return "Redis's user may not publish and subscribe to the channels geoshield-relay-*"
    if isinstance(error, AuthenticationError):
        return "Redis refuses the login in REDIS_URL"
    if isinstance(error, TypeError):
        return "REDIS_URL has an option that redis-py does not take"
    return "Redis cannot be reached"


def relay_problem() -> str:
    """Return why this process cannot pass calls to connected agents; empty if it can."""
    return next((bus.problem for bus in list(_open_redis_buses) if bus.problem), "")


def new_bus(receiver: Receiver) -> Bus:
    """Return a bus over Redis if that is the broker. Without Redis, a site's processes share one host."""
    if settings.CELERY_BROKER_URL.startswith("redis"):
        return RedisBus(receiver, settings.CELERY_BROKER_URL)
    return LoopbackBus(receiver)

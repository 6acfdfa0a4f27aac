"""The bus of a site with Redis: each end subscribes to a channel of its own. Redis stores nothing."""

import asyncio
import logging
import secrets
from contextlib import suppress

from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.client import PubSub

from submissions.links.socket.bus import Bus, Receiver

_TIMEOUT_SECONDS = 5
_RETRY_SECONDS = 0.5

logger = logging.getLogger(__name__)


class RedisBus(Bus):
    def __init__(self, receiver: Receiver, url: str) -> None:
        super().__init__(receiver)
        self.address = f"geoshield-relay-{secrets.token_hex(12)}"
        self._redis: Redis = Redis.from_url(url, socket_connect_timeout=2, socket_timeout=_TIMEOUT_SECONDS)
        self._outbox: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
        self._tried = asyncio.Event()
        self._subscribed = True

    async def open(self) -> None:
        self._start(self._keep_subscribed())
        self._start(self._publish())
        try:
            await self._tried.wait()
        except asyncio.CancelledError:
            await self.close()
            raise

    async def close(self) -> None:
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
                    await subscription.subscribe(self.address)
                    await self._read(subscription)
            except (RedisError, OSError) as error:
                if self._subscribed:
                    logger.warning("Redis is down, so runs of connected agents wait: %s", error)
                self._subscribed = False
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
                self._subscribed = True
                self._tried.set()
            pinged = message is None

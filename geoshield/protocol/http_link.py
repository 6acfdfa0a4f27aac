"""Signed calls to one endpoint, each with a deadline, retried where that is safe."""

import asyncio
import secrets
import time
from datetime import UTC, datetime
from typing import Any, Self

import aiohttp
from aiohttp.http import HttpProcessingError
from standardwebhooks import Webhook

from geoshield import __version__
from geoshield.parsing import label, shown
from geoshield.protocol.causes import Cause, EndpointError
from geoshield.protocol.deadlines import Deadline, DeadlineClock
from geoshield.protocol.endpoints import Endpoint
from geoshield.protocol.latency import Latency
from geoshield.protocol.link import RETRY_PAUSES, AgentLink, Tries, too_late
from geoshield.protocol.replies import action_in, blame, read_reply

_HELLO = b'{"type":"hello"}'


class HttpLink(AgentLink):
    """An agent at a URL. `socket_factory` sees, and may refuse, each address about to be called."""

    def __init__(
        self,
        endpoint: Endpoint,
        socket_factory: aiohttp.SocketFactoryType | None = None,
        latency: Latency | None = None,
    ) -> None:
        super().__init__(endpoint.concurrency, endpoint.reply_seconds, latency)
        self.endpoint = endpoint
        self._socket_factory = socket_factory
        self._signer = Webhook(endpoint.secret) if endpoint.secret else None

    async def __aenter__(self) -> Self:
        self._clock = DeadlineClock(self.reply_seconds)
        self._keeping_time = self._clock.run()
        self._pooled, self._unpooled = self._session(force_close=False), self._session(force_close=True)
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._keeping_time.cancel()
        await self._pooled.close()
        await self._unpooled.close()

    async def hello(self, team: str | None, wake_seconds: float) -> str:
        """Return the team that the endpoint names, which must be `team` if that is given."""
        return _named_team(await self._wake(wake_seconds), team)

    async def probe(self, team: str | None, seconds: float) -> None:
        """Say `hello` once, on a new connection, and raise `EndpointError` unless it is answered rightly."""
        deadline = self._clock.deadline(seconds)
        _named_team(await self._post(self._unpooled, _message_id(), _HELLO, deadline, quote=False), team)

    async def act(self, body: bytes) -> Any:
        """Return the action that the endpoint chooses, given an `act` request as JSON."""
        message_id, tries = _message_id(), Tries(self._clock, self.reply_seconds)
        session = self._pooled
        while True:
            started = time.monotonic()
            try:
                reply = await self._post(session, message_id, body, tries.deadline, quote=True)
            except EndpointError as error:
                # A pooled connection that was closed just as it was used costs neither a try nor a pause.
                if session is self._pooled and error.cause is Cause.DISCONNECTED:
                    may_retry = await tries.after(0)
                else:
                    may_retry = error.transient and await tries.again(error.retry_after)
                if not may_retry:
                    raise
                # The endpoint may have closed every pooled connection, so a retry opens a new one.
                session = self._unpooled
            else:
                self.latency.add(time.monotonic() - started)
                return action_in(reply)

    async def _wake(self, seconds: float) -> Any:
        started, message_id = time.monotonic(), _message_id()
        pause = RETRY_PAUSES[0]
        while True:
            deadline = self._clock.deadline(max(1.0, started + seconds - time.monotonic()))
            try:
                # What an address answers is quoted to nobody until it has proved to be the team's own.
                return await self._post(self._pooled, message_id, _HELLO, deadline, quote=False)
            except EndpointError as error:
                pause = max(pause, error.retry_after or 0)
                if time.monotonic() - started + pause > seconds * _patience(error):
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause, 2.0)

    async def _post(
        self, session: aiohttp.ClientSession, message_id: str, body: bytes, deadline: Deadline, quote: bool
    ) -> Any:
        try:
            return await self._clock.within(deadline, self._exchange(session, message_id, body, quote))
        except TimeoutError:
            raise too_late(deadline) from None
        except (aiohttp.ClientError, HttpProcessingError, OSError, UnicodeError) as error:
            raise blame(error) from None

    async def _exchange(
        self, session: aiohttp.ClientSession, message_id: str, body: bytes, quote: bool
    ) -> Any:
        headers = self._signature(message_id, body)
        async with session.post(
            self.endpoint.url, data=body, headers=headers, allow_redirects=False
        ) as reply:
            return await read_reply(reply, quote, self.endpoint.token)

    def _signature(self, message_id: str, body: bytes) -> dict[str, str]:
        if self._signer is None:
            return {}
        now = datetime.now(UTC)
        return {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body.decode()),
        }

    def _session(self, force_close: bool) -> aiohttp.ClientSession:
        headers = {"Content-Type": "application/json", "User-Agent": f"GeoShield/{__version__}"}
        if self.endpoint.token:
            headers["Authorization"] = f"Bearer {self.endpoint.token}"
        connector = aiohttp.TCPConnector(
            limit=0, force_close=force_close, ttl_dns_cache=300, socket_factory=self._socket_factory
        )
        return aiohttp.ClientSession(
            connector=connector,
            headers=headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            trust_env=False,
        )


def _named_team(reply: Any, team: str | None) -> str:
    named = label(reply.get("team")) if isinstance(reply, dict) else None
    if not named:
        raise EndpointError(Cause.WRONG_TEAM, "the reply to hello names no team")
    if team is not None and named != label(team):
        raise EndpointError(Cause.WRONG_TEAM, f"hello names the team {shown(named)}, not {team!r}")
    return named


def _message_id() -> str:
    return f"msg_{secrets.token_hex(12)}"


def _patience(error: EndpointError) -> float:
    """Return the share of the time to wake that this error is retried for.

    A 502 or 503 usually means that a free host is still starting, so it gets the full wait.
    """
    if error.cause in (Cause.UNREACHABLE, Cause.UNREADABLE):
        return 1 / 3
    return 1 if error.transient or error.cause is Cause.TIMEOUT else 0

"""An HTTP link that pauses while the whole endpoint is down, so that a short outage loses no episode."""

import asyncio
import time
from typing import Any

import aiohttp

from geoshield.protocol.causes import Cause, EndpointError
from geoshield.protocol.deadlines import Grace
from geoshield.protocol.endpoints import Endpoint
from geoshield.protocol.http_link import HttpLink
from geoshield.protocol.latency import Latency

_PROBE_TIMEOUT_SECONDS = 3
_PROBE_PAUSE_SECONDS = 0.5
_MAX_REPEATS = 2
"""A case that takes the server down each time is lost, and does not use up the whole grace."""
_NEVER_AN_OUTAGE = (Cause.FORBIDDEN_ADDRESS, Cause.OVERSIZED)


class PausingLink(HttpLink):
    """After a failed call it says `hello`. If that works, the case was at fault, and the call stays failed.

    If `hello` fails too, no call is made until it works again or the grace is used up. The calls that failed
    are then repeated. A `resumed` run has reached the endpoint before, so its first `hello` may pause too.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        grace: Grace,
        socket_factory: aiohttp.SocketFactoryType | None = None,
        latency: Latency | None = None,
        resumed: bool = False,
    ) -> None:
        super().__init__(endpoint, socket_factory, latency)
        self._grace = grace
        self._resumed = resumed
        self._team: str | None = None
        self._probing = asyncio.Lock()
        self._unpaused = asyncio.Event()
        self._unpaused.set()
        self._answered_at = self._recovered_at = float("-inf")
        self._charged = (float("-inf"), float("-inf"))

    async def hello(self, team: str | None, wake_seconds: float) -> str:
        self._team = team
        try:
            return await super().hello(team, wake_seconds)
        except EndpointError as error:
            if not self._resumed or not await self._was_outage(error, time.monotonic()):
                raise
        return await super().hello(team, wake_seconds)

    async def act(self, body: bytes) -> Any:
        repeats = 0
        while True:
            await self._unpaused.wait()
            started = time.monotonic()
            try:
                return await super().act(body)
            except EndpointError as error:
                if not await self._was_outage(error, started) or repeats == _MAX_REPEATS:
                    raise
            repeats += 1

    async def _was_outage(self, error: EndpointError, started: float) -> bool:
        """Return whether a call that began at `started` met an outage, once that is over."""
        if error.cause in _NEVER_AN_OUTAGE:
            return False
        failed_at = time.monotonic()
        async with self._probing:
            # Calls that fail together share one probe.
            if self._recovered_at < started and self._answered_at < failed_at and self._grace.left:
                await self._pause_while_down()
        if self._recovered_at < started:
            return False
        # The repeat gets a new deadline, so the time that the failed call had is extra too.
        self._charge(started, failed_at)
        return True

    async def _pause_while_down(self) -> None:
        began = time.monotonic()
        if await self._answers():
            self._answered_at = began
            return
        self._unpaused.clear()
        try:
            while self._grace.left:
                await asyncio.sleep(_PROBE_PAUSE_SECONDS)
                recovered = await self._answers()
                self._charge(began, time.monotonic())
                if recovered:
                    self._recovered_at = time.monotonic()
                    return
        finally:
            self._unpaused.set()

    async def _answers(self) -> bool:
        try:
            await self.probe(self._team, _PROBE_TIMEOUT_SECONDS)
        except EndpointError:
            return False
        return True

    def _charge(self, start: float, end: float) -> None:
        """Spend grace on this span of time, less what was paid for already: the spans of calls overlap."""
        paid_from, paid_until = self._charged
        if start > paid_until:
            paid_from = paid_until = start
        self._charged = (min(start, paid_from), max(end, paid_until))
        self._grace.spend(max(0.0, paid_from - start) + max(0.0, end - paid_until))

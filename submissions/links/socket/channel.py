"""A worker's channel to an agent's socket. It follows the agent from one connection to the next."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field
from typing import Protocol

from geoshield.protocol.frames import SILENCE_SECONDS
from geoshield.wire import Json
from submissions import database
from submissions.links.socket import connections
from submissions.links.socket.bus import new_bus
from submissions.links.socket.connections import Route

_LOOKUP_SECONDS = 0.25
_LOOKUP_HANGS_SECONDS = 3
_RELAY_QUIET_SECONDS = 1.5
_TIME_TO_RECONNECT = SILENCE_SECONDS + 5
"""After a fault of the platform, the agent may need this long to notice it and connect again."""


class Listener(Protocol):
    def session_began(self) -> None:
        """A new way to the agent is open. Calls that were sent before may be lost, so send them again."""

    def agent_sent(self, header: Json, body: bytes) -> None: ...

    def agent_silent(self, gone: bool) -> None:
        """The agent has not answered while the site itself is healthy. It is `gone` if it has no socket."""

    def platform_down(self) -> None: ...


@dataclass
class _Session:
    route: Route
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    sent: int = 0
    received: int = 0
    broken: bool = False


class Channel:
    def __init__(self, agent_id: int, submission_id: int, listener: Listener) -> None:
        self.bus = new_bus(self._from_bus)
        self._agent_id, self._submission_id = agent_id, submission_id
        self._listener = listener
        self._session: _Session | None = None
        self._relay_heard_at = self._agent_heard_at = self._platform_down_at = float("-inf")
        self._agent_absent = False
        self._last_relay = ""
        self._looked_up_at = time.monotonic()

    def send(self, header: Json, body: bytes = b"") -> None:
        if (session := self._session) and not session.broken:
            envelope = {"socket": session.route.key, "session": session.id, "from": self.bus.address}
            self.bus.send(session.route.relay, {**header, **envelope, "number": session.sent}, body)
            session.sent += 1

    def tick(self) -> None:
        """Ping the agent, or tell the listener whose fault it is that there is no way to."""
        session, now = self._session, time.monotonic()
        if session and session.broken:
            self._begin(session.route)
        elif session:
            self._ping()
        if session and now - self._relay_heard_at <= _RELAY_QUIET_SECONDS:
            return
        # While the database hangs, the agent cannot connect either.
        if session or now - self._looked_up_at > _LOOKUP_HANGS_SECONDS:
            self._platform_down_at = now
        if self._agent_absent and now - self._platform_down_at > _TIME_TO_RECONNECT:
            self._listener.agent_silent(gone=True)
        else:
            self._listener.platform_down()

    async def follow_agent(self) -> None:
        """Look the agent's connection up whenever the agent is quiet. Runs until it is cancelled."""
        while True:
            if self._session is None or time.monotonic() - self._agent_heard_at > _RELAY_QUIET_SECONDS:
                await self._look_up()
            self._looked_up_at = time.monotonic()
            await asyncio.sleep(_LOOKUP_SECONDS)

    async def _look_up(self) -> None:
        try:
            route, relays = await database.call(connections.find, self._agent_id)
        except database.UNAVAILABLE:
            route, relays = None, set()
        now = time.monotonic()
        self._agent_absent = route is None
        if route is None:
            # A web process that stops closes its sockets first, which looks like the agent's own doing.
            if not relays or (self._last_relay and self._last_relay not in relays):
                self._platform_down_at, self._last_relay = now, ""
            # A relay that answers holds the socket, even if it has failed to report to the database.
            if now - self._relay_heard_at > _RELAY_QUIET_SECONDS:
                self._session = None
        elif self._session is None or self._session.route != route:
            self._relay_heard_at = now
            self._begin(route)

    def _begin(self, route: Route) -> None:
        self._session, self._last_relay = _Session(route), route.relay
        self._ping()
        self._listener.session_began()

    def _ping(self) -> None:
        self.send({"type": "ping", "submission": self._submission_id})

    def _from_bus(self, header: Json, body: bytes) -> None:
        session = self._session
        if session is None or session.broken or header["session"] != session.id:
            return
        self._relay_heard_at = time.monotonic()
        if header["type"] == "gone":
            self._session, self._agent_absent = None, True
            self._listener.agent_silent(gone=True)
        elif header["type"] == "reset" or header["number"] != session.received:
            session.broken = True
            self._listener.platform_down()
        else:
            session.received += 1
            self._pass_on(header, body)

    def _pass_on(self, header: Json, body: bytes) -> None:
        if header["type"] == "ack":
            self._listener.agent_silent(gone=False)
        else:
            self._agent_heard_at = time.monotonic()
            self._platform_down_at = float("-inf")
            self._listener.agent_sent(header, body)

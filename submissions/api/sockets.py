"""All the agents' WebSockets of one web process, as an ASGI application."""

import asyncio
import logging
import re
import secrets
import time
from contextlib import suppress
from io import BytesIO

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.db import Error
from django.http import QueryDict
from rest_framework.exceptions import APIException, NotFound, Throttled

from accounts.models import Token
from environment.asgi import Receive, Scope, Send
from environment.errors import DATABASE_DOWN
from geoshield.protocol.frames import PING_SECONDS, SUBPROTOCOL, encode_frame
from geoshield.wire import Json
from submissions import database
from submissions.api.agents import AgentSocketView, own_agent
from submissions.links.socket import connections, programs
from submissions.links.socket.agent_socket import AgentSocket
from submissions.links.socket.bus import new_bus
from submissions.links.socket.connections import Admission, ClosingError, Reason, Route
from submissions.links.socket.programs import Handshake, Program
from submissions.models import MAX_CODE_CHARS

AGENT_SOCKET_PATH = re.compile(r"/api/v1/agents/([0-9]{1,18})/connect")

_REVIEW_SECONDS = 2.5
_LAST_WORD_SECONDS = 2
_CUT_OFF_SECONDS = 10
_POLICY_VIOLATION = 1008
_TRY_LATER = 1013

logger = logging.getLogger(__name__)

# A kit that reconnects is spending its run's grace, so it waits behind neither practice nor pages.
# The review has other threads again, so that a crowd of handshakes cannot make this process look dead.
_handshakes = database.Threads("handshakes", 2)


class AgentSockets:
    def __init__(self) -> None:
        self._sockets: dict[str, AgentSocket] = {}
        self._closed_keys: set[str] = set()
        self._database_works = True
        self._reported_at = time.monotonic()

    async def start(self) -> None:
        self._bus = new_bus(self._from_bus)
        await self._bus.open()
        # Apart, so that pings go on while the database hangs.
        self._tasks = [asyncio.create_task(self._keep_pinging()), asyncio.create_task(self._keep_reviewing())]

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        with suppress(Error, TimeoutError):
            stopped = database.call(connections.report_stopped, self._bus.address)
            await asyncio.wait_for(stopped, _LAST_WORD_SECONDS)
        await self._bus.close()

    async def serve(self, scope: Scope, receive: Receive, send: Send, agent_id: int) -> None:
        await receive()
        # ASGI servers raise OSError for a send to a peer that has gone.
        with suppress(OSError):
            agreed = SUBPROTOCOL if SUBPROTOCOL in scope["subprotocols"] else None
            await send({"type": "websocket.accept", "subprotocol": agreed})
            try:
                await self._hold(scope, receive, send, agent_id)
            except ClosingError as closing:
                await asyncio.wait_for(_say_why(closing, send), _LAST_WORD_SECONDS)

    async def _hold(self, scope: Scope, receive: Receive, send: Send, agent_id: int) -> None:
        if len(self._sockets) >= (cap := settings.GEOSHIELD_MAX_SOCKETS):
            raise ClosingError(Reason.TRY_LATER, f"this server holds its limit of {cap:,} agents")
        try:
            admission, handshake, team, earlier = await _handshakes.call(
                _admit, scope, agent_id, self._bus.address
            )
        except Error:
            raise ClosingError(Reason.TRY_LATER, DATABASE_DOWN) from None
        if earlier:
            notice = {"type": "replaced", "socket": earlier.key, "temporarily": handshake.temporary}
            self._bus.send(earlier.relay, notice)
        socket = self._sockets[admission.key] = AgentSocket(admission, self._bus, send)
        socket.to_agent({"type": "welcome", "team": team, "replaced": earlier is not None})
        try:
            await socket.read(receive)
        finally:
            del self._sockets[admission.key]
            self._closed_keys.add(admission.key)
            _handshakes.start(self._forget, {admission.key})

    def _from_bus(self, header: Json, body: bytes) -> None:
        socket = self._sockets.get(header["socket"])
        if header["type"] == "replaced":
            if socket:
                socket.close(connections.replaced(header.get("temporarily", False)))
        elif socket:
            socket.from_worker(header, body)
        else:
            self._bus.send(header["from"], {"type": "gone", "session": header["session"]})

    async def _keep_pinging(self) -> None:
        while True:
            await asyncio.sleep(PING_SECONDS)
            for socket in self._sockets.values():
                # Our pings would keep the agent here, where no run can find it, and from a server that works.
                if time.monotonic() - max(self._reported_at, socket.worker_heard_at) > _CUT_OFF_SECONDS:
                    socket.close(ClosingError(Reason.TRY_LATER, DATABASE_DOWN))
                else:
                    socket.ping()

    async def _keep_reviewing(self) -> None:
        """Report this process as alive, and close the sockets that have lost their right to stay."""
        while True:
            try:
                await self._review()
                self._database_works = True
            except Error as error:
                if self._database_works:
                    logger.warning("agents' sockets cannot be checked against the database: %s", error)
                self._database_works = False
            except Exception:
                logger.exception("the review of agents' sockets failed")
            await asyncio.sleep(_REVIEW_SECONDS)

    async def _review(self) -> None:
        # Reads come first, so that a revoked token is cut off even while the database refuses writes.
        if admissions := [socket.admission for socket in self._sockets.values()]:
            for key, why in (await database.call(connections.to_close, admissions)).items():
                if socket := self._sockets.get(key):
                    socket.close(why)
        await database.call(connections.report_alive, self._bus.address)
        self._reported_at = time.monotonic()
        if self._closed_keys:
            await database.call(self._forget, set(self._closed_keys))

    def _forget(self, keys: set[str]) -> None:
        """Delete the rows of closed sockets. If that fails, the next review tries again."""
        with suppress(Error):
            connections.forget(keys)
            self._closed_keys -= keys


def _admit(scope: Scope, agent_id: int, relay: str) -> tuple[Admission, Handshake, str, Route | None]:
    """Check the handshake and record the connection, or raise `ClosingError`.

    The API's view at the same URL makes the checks, so that both agree on who may connect.
    Returns the admission, what the program said, the team's slug, and the route to a replaced connection.
    """
    view = AgentSocketView()
    request = view.initialize_request(ASGIRequest({**scope, "method": "GET"}, BytesIO()))
    try:
        view.check_permissions(request)
        view.check_throttles(request)
        agent = own_agent(request, agent_id)
    except Throttled as error:
        raise ClosingError(Reason.TRY_LATER, error.detail) from None
    except NotFound as error:
        raise ClosingError(Reason.UNKNOWN_AGENT, error.detail) from None
    except APIException as error:
        raise ClosingError(Reason.UNAUTHORIZED, error.detail) from None
    if SUBPROTOCOL not in scope["subprotocols"]:
        message = f"this site speaks the subprotocol {SUBPROTOCOL}; install the kit from its /kit"
        raise ClosingError(Reason.PROTOCOL, message)
    assert isinstance(request.auth, Token)
    handshake = _read_handshake(request.query_params, request.auth.user_id)
    admission = Admission(secrets.token_hex(12), agent.pk, agent.team_id, request.auth.digest)
    earlier = programs.connect(admission, relay, handshake)
    return admission, handshake, agent.team.slug, earlier


def _read_handshake(query: QueryDict, user_id: int) -> Handshake:
    texts = {name: query.get(name, "") for name in ("instance", "code")}
    for name, text in texts.items():
        if len(text) > MAX_CODE_CHARS or not text.isprintable():
            raise ClosingError(Reason.PROTOCOL, f"{name} may have {MAX_CODE_CHARS} printable characters")
    return Handshake(
        Program(user_id, texts["code"]),
        texts["instance"],
        resuming=query.get("resume") == "1",
        temporary=query.get("temporary") == "1",
        take_over=query.get("take_over") == "1",
    )


async def _say_why(closing: ClosingError, send: Send) -> None:
    frame = encode_frame({"type": "closing", "reason": closing.reason, "message": str(closing)})
    await send({"type": "websocket.send", "text": frame.decode()})
    code = _TRY_LATER if closing.reason is Reason.TRY_LATER else _POLICY_VIOLATION
    await send({"type": "websocket.close", "code": code, "reason": closing.reason.value})

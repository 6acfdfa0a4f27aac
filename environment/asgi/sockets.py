"""Serves the episode WebSocket.

No middleware sees it, so tokens, the rate limit and the cap on sockets are applied here.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.db import InterfaceError, OperationalError
from django.urls import ResolverMatch
from rest_framework.exceptions import AuthenticationFailed, Throttled

from environment.admission import account_for, admit, authenticate, share_refusal
from environment.asgi import Receive, Scope, Send
from environment.asgi.conversation import Conversation, error
from environment.asgi.write_behind import WriteBehind
from environment.callers import Caller
from environment.errors import DATABASE_DOWN
from environment.ratelimit import RATE_LIMIT, refusal
from environment.turns import TURNS, Lane
from environment.views.base import engine_at
from environment.views.describing import SocketView
from geoshield import wire
from geoshield.engine import Engine
from geoshield.errors import RequestError

_RECHECK_TOKEN_SECONDS = 60
_FIRST_FRAME_SECONDS = 2
_POLICY_VIOLATION = 1008
_TRY_LATER = 1013
_ADMISSION = Lane("admitting sockets")


class Refused(Exception):
    """Raised to close the socket after one last reply."""

    def __init__(self, code: str, message: object, close_code: int, **more: object) -> None:
        self.reply = error(code, message, **more)
        self.close_code = close_code


class Sockets:
    """Serves and counts the sockets of one process."""

    def __init__(self) -> None:
        self.write_behind = WriteBehind()
        self._open: Counter[str] = Counter()
        self._total = 0

    async def serve(self, scope: Scope, receive: Receive, send: Send, route: ResolverMatch | None) -> None:
        await receive()
        if route is None or route.func.view_class is not SocketView:  # type: ignore[attr-defined]
            await send({"type": "websocket.close"})
            return
        # ASGI servers raise OSError for a send to a peer that has gone.
        with suppress(OSError):
            await send({"type": "websocket.accept"})
            try:
                await self._converse(scope, receive, send, route)
            except Refused as refused:
                # Clients expect no frame that they did not ask for, so the reason waits for a request.
                with suppress(TimeoutError):
                    await asyncio.wait_for(receive(), _FIRST_FRAME_SECONDS)
                await _refuse(refused, send)

    async def _converse(self, scope: Scope, receive: Receive, send: Send, route: ResolverMatch) -> None:
        env, request = route.kwargs.get("env"), _as_request(scope)
        # In the environment's own lane, since a plug-in may still be loading.
        engine, caller = await TURNS.in_thread(account_for(request), Lane.of(env), _admit, request, env)
        conversation = Conversation(engine, caller, route.kwargs.get("session_id"), self.write_behind)
        with self._place_for(caller):
            try:
                await _answer_frames(scope, receive, send, conversation, caller)
            except Refused as refused:
                await _refuse(refused, send)
            finally:
                conversation.close()

    @contextmanager
    def _place_for(self, caller: Caller) -> Iterator[None]:
        cap = settings.GEOSHIELD_MAX_SOCKETS
        if self._total >= cap:
            raise Refused("CAPACITY_REACHED", f"this server holds its limit of {cap:,} sockets", _TRY_LATER)
        if settings.GEOSHIELD_RATE_LIMIT and self._open[caller.name] >= (share := (cap + 1) // 2):
            raise Refused("CAPACITY_REACHED", f"you hold one caller's limit of {share:,} sockets", _TRY_LATER)
        self._total += 1
        self._open[caller.name] += 1
        try:
            yield
        finally:
            self._total -= 1
            self._open[caller.name] -= 1
            if not self._open[caller.name]:
                del self._open[caller.name]


async def _answer_frames(
    scope: Scope, receive: Receive, send: Send, conversation: Conversation, caller: Caller
) -> None:
    checked = time.monotonic()
    while (event := await receive())["type"] == "websocket.receive":
        reply: str | None
        try:
            # A socket may stay open for days, and must not outlive its token.
            if caller.team_id and time.monotonic() - checked > _RECHECK_TOKEN_SECONDS:
                if not await TURNS.in_thread(
                    TURNS.account(caller.name), _ADMISSION, _token_holds, scope, caller
                ):
                    raise Refused("SESSION_ERROR", "the token is no longer this team's", _POLICY_VIOLATION)
                checked = time.monotonic()
            frame = event.get("text") or event.get("bytes") or ""
            reply = await _over_a_limit(caller) or await conversation.answer(frame)
        except (OperationalError, InterfaceError):
            reply = wire.dumps(error("EXECUTION_ERROR", DATABASE_DOWN))
        if reply is None:
            await send({"type": "websocket.close", "code": 1000})
            return
        await send({"type": "websocket.send", "text": reply})


def _admit(request: ASGIRequest, env: str | None) -> tuple[Engine, Caller]:
    """Find the engine, and authenticate and limit the handshake as the view at its URL would any request."""
    try:
        return engine_at(env), admit(request)
    except RequestError as problem:
        raise Refused("SESSION_ERROR", problem, _POLICY_VIOLATION) from None
    except AuthenticationFailed as problem:
        raise Refused("SESSION_ERROR", problem.detail, _POLICY_VIOLATION) from None
    except Throttled as problem:
        wait = problem.wait  # type: ignore[attr-defined]
        raise Refused("CAPACITY_REACHED", problem.detail, _TRY_LATER, retry_after=wait) from None
    except (OperationalError, InterfaceError):
        raise Refused("SESSION_ERROR", DATABASE_DOWN, _TRY_LATER) from None


def _token_holds(scope: Scope, caller: Caller) -> bool:
    try:
        return authenticate(_as_request(scope)) == caller
    except (AuthenticationFailed, Throttled):
        return False


def _as_request(scope: Scope) -> ASGIRequest:
    return ASGIRequest({**scope, "method": "GET"}, BytesIO())


async def _over_a_limit(caller: Caller) -> str | None:
    """Count a frame, and return the reply that refuses it, if any."""
    account = TURNS.account(caller.name)
    wait = RATE_LIMIT.spend_from_memory(caller.name)
    if wait is None:
        wait = await TURNS.in_thread(account, _ADMISSION, RATE_LIMIT.spend, caller.name)
    if wait:
        message = refusal(wait)
    elif wait := TURNS.seconds_over_share(account):
        message = share_refusal(wait)
    else:
        return None
    # In turn, or a caller who ignores refusals would keep the event loop busy with them.
    return await TURNS.on_loop(account, wire.dumps, error("EXECUTION_ERROR", message, retry_after=wait))


async def _refuse(refused: Refused, send: Send) -> None:
    await send({"type": "websocket.send", "text": wire.dumps(refused.reply)})
    await send({"type": "websocket.close", "code": refused.close_code})

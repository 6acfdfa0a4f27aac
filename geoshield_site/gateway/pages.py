"""Pages and the platform API behind the gateway. A thread makes a reply, and never waits for its reader."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import lru_cache, partial
from io import BytesIO
from typing import IO

from django.conf import settings
from django.core import signals
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.db import close_old_connections
from django.http import HttpResponse, HttpResponseBadRequest, HttpResponseBase, StreamingHttpResponse
from django.urls import Resolver404, resolve

from environment.admission import account_for
from environment.asgi import Message, Receive, Scope, Send
from environment.replays import takes_turns
from environment.turns import TURNS, Lane
from leaderboard.crowds import note_arrival

_CHUNK_BYTES = 64 * 1024


class Pages:
    def __init__(self) -> None:
        self._handler = BaseHandler()
        self._handler.load_middleware()
        self._views = ThreadPoolExecutor(10, "pages")
        self._downloads = ThreadPoolExecutor(4, "downloads")
        # Static files need no database, so they must not queue behind requests that wait for it.
        self._files = ThreadPoolExecutor(2, "static")

    async def __call__(self, scope: Scope, body: IO[bytes], receive: Receive, send: Send) -> None:
        static = scope["path"].startswith(settings.STATIC_URL)
        if not static and (lane := _replay_lane(scope["path"])):
            # The query may not be text, which is for `_reply` to say.
            account = account_for(ASGIRequest({**scope, "query_string": b""}, BytesIO()))
            response = await TURNS.in_thread(account, lane, self._reply, scope, body)
        else:
            response = await self._in_thread(self._files if static else self._views, scope, body)
        if isinstance(response, StreamingHttpResponse):
            await _stream(response, self._files if static else self._downloads, receive, send)
        else:
            assert isinstance(response, HttpResponse)
            await send(response_start(response))
            await send({"type": "http.response.body", "body": response.content})

    async def get(self, scope: Scope) -> tuple[Message, bytes]:
        """Return the start and the body of the reply to a GET whose view does not stream."""
        response = await self._in_thread(self._views, scope, BytesIO())
        assert isinstance(response, HttpResponse)
        return response_start(response), response.content

    async def _in_thread(
        self, threads: ThreadPoolExecutor, scope: Scope, body: IO[bytes]
    ) -> HttpResponseBase:
        reply = partial(copy_context().run, self._reply, note_arrival(scope), body)
        with TURNS.ahead_of_practice():
            return await asyncio.get_running_loop().run_in_executor(threads, reply)

    def _reply(self, scope: Scope, body: IO[bytes]) -> HttpResponseBase:
        try:
            request = ASGIRequest(scope, body)
        except UnicodeDecodeError:
            return HttpResponseBadRequest()
        signals.request_started.send(sender=type(self), scope=scope)
        response = self._handler.get_response(request)
        if response.streaming:
            close_old_connections()
        else:
            response.close()
        return response


@lru_cache(4096)
def _replay_lane(path: str) -> Lane | None:
    """Return the lane of a page that replays an episode, or None for any other page."""
    try:
        route = resolve(path)
    except Resolver404:
        return None
    return Lane(route.route, bulk=True) if takes_turns(route) else None


def response_start(response: HttpResponseBase) -> Message:
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    headers = [
        (name.encode(), value.strip().encode("latin-1")) for name, value in (*response.items(), *cookies)
    ]
    return {"type": "http.response.start", "status": response.status_code, "headers": headers}


async def _stream(
    response: StreamingHttpResponse, threads: ThreadPoolExecutor, receive: Receive, send: Send
) -> None:
    """Borrow a thread for each chunk, and stop as soon as the reader has gone."""
    loop, pieces = asyncio.get_running_loop(), iter(response)
    # The body has been read, so the only message left is the disconnection.
    gone = asyncio.ensure_future(receive())
    try:
        await send(response_start(response))
        while not gone.done() and (chunk := await loop.run_in_executor(threads, _next_chunk, pieces)):
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})
    finally:
        gone.cancel()
        await loop.run_in_executor(threads, response.close)


def _next_chunk(pieces: Iterator[bytes]) -> bytes:
    """Empty at the end."""
    chunk = b""
    try:
        while len(chunk) < _CHUNK_BYTES and (piece := next(pieces, None)) is not None:
            chunk += piece
    finally:
        close_old_connections()
    return chunk

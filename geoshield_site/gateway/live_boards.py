"""Answers the polls of open boards from memory, so that their number costs neither a thread nor a query.

Django is asked once for all who poll an address within `POLL_MAX_AGE`, and without the caller's headers. So a
reply that is kept here can hold nothing of any viewer.
"""

import asyncio
import gzip
import re
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import NamedTuple

from cachetools import LRUCache

from environment.asgi import Message, Scope, Send
from leaderboard.crowds import POLL_MAX_AGE

_POLLED = re.compile(r"/rounds/[-\w]+/(live|embed)")
# The headers that decide a reply's links, and whether the site answers at all.
_PASSED_ON = (b"host", b"x-forwarded-proto")

Ask = Callable[[Scope], Awaitable[tuple[Message, bytes]]]


class _Reply(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    etag: bytes | None
    body: bytes
    gzipped: bytes


def is_poll(scope: Scope) -> bool:
    return scope["method"] == "GET" and bool(_POLLED.fullmatch(scope["path"]))


class LiveBoards:
    def __init__(self, ask: Ask) -> None:
        """`ask` returns the start and the body of Django's reply."""
        self._ask = ask
        self._replies: LRUCache[Hashable, tuple[float, asyncio.Task[_Reply]]] = LRUCache(128)

    async def answer(self, scope: Scope, send: Send) -> None:
        given = dict(scope["headers"])
        passed_on = tuple((name, given[name]) for name in _PASSED_ON if name in given)
        key, now = (scope["path"], scope["query_string"], passed_on), time.monotonic()
        begun, making = self._replies.get(key) or (now, None)
        if making is None or (making.done() and now - begun >= POLL_MAX_AGE):
            making = asyncio.create_task(self._make({**scope, "headers": list(passed_on)}))
            self._replies[key] = now, making
        reply = making.result() if making.done() else await asyncio.shield(making)

        status, headers, body = reply.status, reply.headers, reply.body
        # A proxy that compresses makes the tag weak.
        if reply.etag and reply.etag in given.get(b"if-none-match", b""):
            status, body = 304, b""
        else:
            if b"gzip" in given.get(b"accept-encoding", b""):
                headers, body = [*headers, (b"content-encoding", b"gzip")], reply.gzipped
            headers = [*headers, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _make(self, scope: Scope) -> _Reply:
        start, body = await self._ask(scope)
        headers = {name.lower(): value for name, value in start["headers"]}
        for name in (b"content-length", b"set-cookie"):
            headers.pop(name, None)
        headers[b"vary"] = b"Accept-Encoding"
        gzipped = gzip.compress(body, compresslevel=5)
        return _Reply(start["status"], list(headers.items()), headers.get(b"etag"), body, gzipped)

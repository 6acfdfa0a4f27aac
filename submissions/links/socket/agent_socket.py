"""One agent's WebSocket in a web process: it passes a worker's calls on, and the agent's replies back."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from environment.asgi import Receive, Send
from geoshield.errors import RequestError
from geoshield.parsing import retry_after_seconds, shown
from geoshield.protocol.frames import PING_SECONDS, SILENCE_SECONDS, capped, decode_frame, encode_frame
from geoshield.wire import Json
from submissions.links.socket.bus import Bus
from submissions.links.socket.connections import Admission, ClosingError, Reason

_MAX_UNASKED_FRAMES = 100
_MAX_QUEUED_FRAMES = 2000
_MAX_ID_CHARS = 64


@dataclass(slots=True)
class _Session:
    """A worker's turn on the socket. Both sides number their messages, so that a loss shows as a gap."""

    id: str
    worker: str
    received: int = 0
    sent: int = 0
    awaits_pong: bool = False


class AgentSocket:
    def __init__(self, admission: Admission, bus: Bus, send: Send) -> None:
        self.admission = admission
        self._bus = bus
        self._send = send
        self.worker_heard_at = float("-inf")
        self._session: _Session | None = None
        self._outbox: deque[bytes] = deque()
        self._writer: asyncio.Task[None] | None = None
        self._unanswered_pings = 0
        self._replies_due = 0
        self._reading = asyncio.timeout(None)
        self._closing: ClosingError | None = None

    async def read(self, receive: Receive) -> None:
        """Pass the agent's frames on until it disconnects. Raises `ClosingError` if the site ends it."""
        try:
            async with self._reading:
                while (event := await receive())["type"] == "websocket.receive":
                    self._from_agent(event.get("bytes") or (event.get("text") or "").encode())
        except TimeoutError:
            assert self._closing is not None
            raise self._closing from None
        finally:
            if self._writer:
                self._writer.cancel()
            self._to_worker({"type": "gone"})

    def close(self, why: ClosingError) -> None:
        if self._closing is None:
            self._closing = why
            self._reading.reschedule(0)

    def ping(self) -> None:
        """Called every `PING_SECONDS`. Counting pings, not time, keeps a stall of ours from closing it."""
        if self._unanswered_pings * PING_SECONDS >= SILENCE_SECONDS:
            self.close(ClosingError(Reason.TRY_LATER, f"the agent sent nothing for {SILENCE_SECONDS} s"))
        else:
            self._unanswered_pings += 1
            self.to_agent({"type": "ping"})

    def from_worker(self, header: Json, body: bytes) -> None:
        self.worker_heard_at = time.monotonic()
        if header["number"] == 0:
            self._session = _Session(header["session"], header["from"])
        session = self._session
        if session is None or (session.id, session.received) != (header["session"], header["number"]):
            self._bus.send(header["from"], {"type": "reset", "session": header["session"]})
            return
        session.received += 1
        if header["type"] == "act":
            self.to_agent({"type": "act", "id": header["id"]}, body)
        else:
            session.awaits_pong = True
            self._to_worker({"type": "ack"})
            self.to_agent({"type": "ping", "submission": header["submission"]})

    def to_agent(self, header: Json, body: bytes = b"") -> None:
        """Queue a frame. A socket that takes no data must hold up no other, so it has its own writer."""
        if self._closing:
            return
        if len(self._outbox) >= _MAX_QUEUED_FRAMES:
            self.close(ClosingError(Reason.TRY_LATER, "the agent does not read its frames"))
            return
        self._replies_due += 1
        self._outbox.append(encode_frame(header, body))
        self._writer = self._writer or asyncio.create_task(self._write())

    async def _write(self) -> None:
        # ASGI servers raise OSError for a peer that has gone, which `read` hears of too.
        with suppress(OSError):
            while self._outbox:
                await self._send({"type": "websocket.send", "text": self._outbox.popleft().decode()})
        self._writer = None

    def _from_agent(self, frame: bytes) -> None:
        self._unanswered_pings = 0
        self._replies_due -= 1
        if self._replies_due < -_MAX_UNASKED_FRAMES:
            raise ClosingError(Reason.PROTOCOL, "the agent sent many more frames than it was asked for")
        try:
            header, body = decode_frame(frame)
        except RequestError as error:
            raise ClosingError(Reason.PROTOCOL, error) from None
        kind, call = header["type"], header.get("id")
        if kind == "pong":
            if self._session and self._session.awaits_pong:
                self._session.awaits_pong = False
                self._to_worker({"type": "pong"})
        elif kind in ("reply", "error") and isinstance(call, str) and len(call) <= _MAX_ID_CHARS:
            wait = retry_after_seconds(str(header["retry_after"])) if "retry_after" in header else None
            self._to_worker({"type": kind, "id": call, "retry_after": wait}, capped(body))
        else:
            message = f'expected a pong, or a reply or error with the "id" of its call, not {shown(header)}'
            raise ClosingError(Reason.PROTOCOL, message)

    def _to_worker(self, header: Json, body: bytes = b"") -> None:
        if session := self._session:
            self._bus.send(session.worker, {**header, "session": session.id, "number": session.sent}, body)
            session.sent += 1

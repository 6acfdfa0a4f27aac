"""The agent's side of the outward connection: a WebSocket to the site, opened again whenever it is lost."""

import asyncio
import random
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Self
from urllib.parse import urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidProxy, WebSocketException
from websockets.typing import Subprotocol

from geoshield import __version__
from geoshield.agents.calls import Calls
from geoshield.agents.lineup import Lineup
from geoshield.engine import Agent
from geoshield.errors import GeoShieldError
from geoshield.protocol.frames import SILENCE_SECONDS, SUBPROTOCOL, decode_frame, encode_frame
from geoshield.remote.connection import bearer
from geoshield.remote.tls import certificate_problem, tls_context
from geoshield.wire import Json

_FIRST_TRIES = 5
_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 3
_PONG = encode_frame({"type": "pong"})


class _TryLaterError(Exception):
    """The site closed the socket for a reason that may pass."""


class OutwardConnection:
    """A context manager that keeps an agent connected, on a thread of its own. Entering it connects."""

    def __init__(
        self,
        site: str,
        token: str,
        record: Json,
        lineup: Lineup,
        agent: Agent,
        say: Callable[[str], None],
        **handshake: str | int,
    ) -> None:
        """Prepare a connection for `record`, which is the agent as the platform API describes it."""
        self._record, self.lineup = record, lineup
        self.runs: SimpleQueue[int] = SimpleQueue()
        """Receives a submission's id when that submission begins to call the agent."""
        self._site, self._headers, self._agent, self._say = site, bearer(token), agent, say
        query = urlencode({"instance": secrets.token_hex(8), **handshake})
        path = f"/api/v1/agents/{record['id']}/connect?{query}"
        self._url = f"ws{site[len('http') :]}{path}"
        self._tls = tls_context() if self._url.lower().startswith("wss") else None
        self._welcomed = threading.Event()
        self._ended: Future[None] = Future()
        self._online = False
        self.latest_run: int | None = None
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._stay_connected())
        self._thread = threading.Thread(target=self._run, name="connection", daemon=True)
        self._thread.start()
        while not self._welcomed.wait(0.05):
            self.check()
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(RuntimeError):  # It has ended by itself.
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join(3)

    def check(self) -> None:
        """Raise the error that ended the connection for good, or the agent's process, if either has ended."""
        self.lineup.check()
        if self._ended.done():
            self._ended.result()

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._task)
        except BaseException as error:  # noqa: BLE001  (`check` raises it in the command's own thread)
            self._ended.set_exception(error)
        finally:
            self._loop.close()

    async def _stay_connected(self) -> None:
        calls = Calls(self._agent, lambda frame: self._outbox.put_nowait(frame), self._say)
        tries = 0
        while True:
            problem = await self._connect_once(calls)
            tries = 1 if self._online else tries + 1
            if self._online:
                self._say(f"The connection was lost ({problem}). Connecting again.")
                self._online = False
            if tries == _FIRST_TRIES and not self._welcomed.is_set():
                hint = "any proxy on the way must let WebSockets pass"
                raise GeoShieldError(f"cannot connect to {self._site} ({problem}); {hint}")
            # Spread out, so that a restarted site does not get all its agents in the same instant.
            pause = min(_FIRST_PAUSE_SECONDS * 2 ** min(tries - 1, 8), _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause * random.uniform(0.5, 1))

    async def _connect_once(self, calls: Calls) -> str:
        """Serve one socket, and return what ended it. Raises `GeoShieldError` if trying again is useless."""
        try:
            async with connect(
                self._url + ("&resume=1" if self._welcomed.is_set() else ""),
                subprotocols=[Subprotocol(SUBPROTOCOL)],
                additional_headers=self._headers,
                user_agent_header=f"GeoShield/{__version__}",
                proxy=proxy_for(self._site),
                ssl=self._tls,
                open_timeout=10,
                close_timeout=1,
                ping_interval=None,
                max_size=None,
            ) as socket:
                await self._serve(socket, calls)
        except (InvalidProxy, ImportError) as error:
            raise GeoShieldError(f"cannot use the proxy: {getattr(error, 'msg', error)}") from None
        except TimeoutError:
            return "the site is silent"
        except ConnectionClosed:
            pass
        except (OSError, EOFError, WebSocketException, _TryLaterError) as error:
            return certificate_problem(error) or str(error) or type(error).__name__
        return "the socket was closed"

    async def _serve(self, socket: ClientConnection, calls: Calls) -> None:
        # Replies queued for the last socket are dropped: the site asks again for those that it lacks.
        self._outbox = asyncio.Queue()
        writer = asyncio.create_task(self._write(socket))
        try:
            while True:
                async with asyncio.timeout(SILENCE_SECONDS):
                    frame = await socket.recv(decode=False)
                header, body = decode_frame(frame)
                if header["type"] == "act":
                    calls.answer(header["id"], body)
                else:
                    self._handle(header)
        except TimeoutError:
            # Closing politely would wait on a peer that reads nothing.
            socket.transport.abort()
            raise
        finally:
            writer.cancel()

    async def _write(self, socket: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            while True:
                await socket.send(await self._outbox.get())

    def _handle(self, header: Json) -> None:
        """Act on a frame other than a call. A type that a later site has added is ignored."""
        if header["type"] == "ping":
            self._outbox.put_nowait(_PONG)
            if (run := header.get("submission")) and run != self.latest_run:
                self.latest_run = run
                self.runs.put(run)
        elif header["type"] == "welcome":
            self._say("Connected again." if self._welcomed.is_set() else self._greeting(header))
            self._online = True
            self._welcomed.set()
        elif header["type"] == "closing":
            if header["reason"] == "try_later":
                raise _TryLaterError(header["message"])
            raise GeoShieldError(f"the site closed the connection: {header['message']}")

    def _greeting(self, welcome: Json) -> str:
        name, concurrency = self._record["name"], self._record["concurrency"]
        note = " This has replaced an earlier connection of the same agent." if welcome["replaced"] else ""
        return f"Connected to {self._site} as {name} of {welcome['team']}, {concurrency} at once.{note}"


def proxy_for(site: str) -> str | None:
    """Return the proxy that the API's client uses for this site. websockets alone would ignore ALL_PROXY."""
    parts, proxies = urlsplit(site), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"

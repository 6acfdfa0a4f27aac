"""One session on an OpenEnv server: a WebSocket, behind which the server keeps an environment of its own.

The protocol numbers no messages, so a reply belongs to a request only by its order. A session therefore ends
at the first reply that is late, malformed or unasked for, and no later step can read it.
"""

import logging
import random
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, NamedTuple

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import connect
from yarl import URL

from geoshield import wire
from geoshield.errors import EngineBusyError, EngineDownError, EngineError, RequestError
from geoshield.protocol.causes import ForbiddenAddressError
from geoshield.wire import Json

CONNECT_SECONDS = 15
REPLY_SECONDS = 120
"""Long enough for a step that asks a language model."""
WAIT_SECONDS = 10
"""How long one try for a place on a full server lasts."""

_PAUSE_SECONDS = 0.2
_CLOSE_SECONDS = 2
_MAX_REWARD = 1e100

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Server:
    url: str = field(repr=False)
    token: str = field(repr=False)
    make_socket: Callable[[Any], socket.socket]
    """Takes an item of `socket.getaddrinfo`, and raises `ForbiddenAddressError` if it may not be called."""
    claim: Callable[[], object] = lambda: None
    """Tells all the site's processes that a run is waiting for a place, for at least `WAIT_SECONDS`."""
    is_claimed: Callable[[], bool] = lambda: False

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}


class ServerError(EngineError):
    """The server failed. Teams may read the message. `detail` may name the server or quote a case."""

    def __init__(self, problem: str, detail: object = "") -> None:
        super().__init__(f"the environment's server {problem}")
        self.detail = str(detail)[:300]


class UnreachableError(ServerError, EngineDownError):
    """No connection to the server could be opened."""


class RaisedError(ServerError):
    """The environment's own code raised an exception. The session is still open."""


class InvalidActionError(RequestError):
    """The server refused an action for its shape, before the environment saw it."""


class Reply(NamedTuple):
    observation: Json
    reward: float
    done: bool


def open_session(server: Server, seed: int, *, is_practice: bool = False) -> tuple["Session", Reply]:
    """Return a new session and its first observation. While the server is full, try again after a pause.

    Raises `EngineBusyError` if it stays full for `WAIT_SECONDS`, and `ServerError` if it fails.
    """
    give_up, has_claimed = time.monotonic() + WAIT_SECONDS, False
    while True:
        if is_practice:
            give_way_to_runs(server)
        try:
            with ExitStack() as on_failure:
                session = Session(server)
                on_failure.callback(session.close)
                first = session.reset(seed)
                on_failure.pop_all()
                return session, first
        except EngineBusyError:
            if time.monotonic() > give_up:
                raise
        if not (is_practice or has_claimed):
            server.claim()
            has_claimed = True
        time.sleep(_PAUSE_SECONDS * random.uniform(0.5, 1.5))


def give_way_to_runs(server: Server) -> None:
    """Refuse practice while a run waits for a place, since any visitor could otherwise hold them all."""
    if server.is_claimed():
        raise EngineBusyError("teams' runs need every place on the environment's server; try again shortly")


class Session:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._connect()

    def _connect(self) -> None:
        server = self._server
        url = URL(server.url)
        address = (url / "ws").with_scheme("wss" if url.scheme == "https" else "ws")
        self._open, self._refused = ExitStack(), False
        try:
            # On a socket that it is given, the library follows no redirect, which would pass by the guard.
            connection = connect(
                str(address),
                sock=self._open.enter_context(_connected_socket(server, url)),
                additional_headers=server.headers,
                open_timeout=CONNECT_SECONDS,
                close_timeout=_CLOSE_SECONDS,
                # An environment that computes on its server's event loop answers no ping meanwhile.
                ping_interval=None,
                # A reply repeats its observation's metadata.
                max_size=2 * wire.MAX_OBSERVATION_BYTES + 1024,
            )
            self._socket = self._open.enter_context(connection)
        except (OSError, WebSocketException, ValueError) as error:
            self._open.close()
            if (
                isinstance(error, InvalidStatus)
                and error.response.status_code == HTTPStatus.TOO_MANY_REQUESTS
            ):
                raise _full() from None
            raise unreachable(error) from None

    def reset(self, seed: int) -> Reply:
        if self._refused:
            # The server may have hung up with its refusal.
            self.close()
            self._connect()
        try:
            first = self._ask("reset", {"seed": seed})
        except InvalidActionError as error:
            raise RaisedError("refused a reset", error) from None
        if first.done:
            raise ServerError("began an episode that was already over")
        return first

    def step(self, action: Json) -> Reply:
        """Raises `InvalidActionError` or `RaisedError`. After any other error the session is closed."""
        with suppress(TimeoutError, ConnectionClosed):
            self._socket.recv(timeout=0)
            self.close()
            raise ServerError("sent a reply that nothing had asked for")
        return self._ask("step", action)

    def close(self) -> None:
        """End the session. The server hangs up once it has freed the place, so wait a moment for that."""
        with suppress(TimeoutError, ConnectionClosed):
            self._socket.send('{"type":"close"}')
            self._socket.recv(timeout=_CLOSE_SECONDS)
        self._open.close()

    def _ask(self, kind: str, data: Json) -> Reply:
        try:
            return _read(self._exchange(wire.dumps({"type": kind, "data": data})))
        except InvalidActionError:
            self._refused = True
            raise
        except ServerError as error:
            logger.warning("%s: %r", error, error.detail)
            if not isinstance(error, RaisedError):
                self._open.close()
            raise

    def _exchange(self, message: str) -> str | bytes:
        # A full server says so and hangs up at once, and its words are still there to be read.
        with suppress(ConnectionClosed):
            self._socket.send(message)
        try:
            return self._socket.recv(timeout=REPLY_SECONDS)
        except TimeoutError:
            raise ServerError(f"did not answer within {REPLY_SECONDS:g} s") from None
        except ConnectionClosed as error:
            raise ServerError("closed the connection during an episode", error) from None


def unreachable(error: BaseException) -> ServerError:
    if isinstance(error, ForbiddenAddressError):
        return ServerError(
            "is not at a public address",
            "the operator can allow a private network with GEOSHIELD_AGENT_NETWORKS",
        )
    logger.warning("an environment's server cannot be reached: %r", error)
    return UnreachableError("cannot be reached", error)


def _connected_socket(server: Server, url: URL) -> socket.socket:
    """Connect to the first of the host's addresses that is allowed and answers."""
    failure = OSError("the host has no address")
    for target in socket.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM):
        try:
            with ExitStack() as on_failure:
                opened = on_failure.enter_context(server.make_socket(target))
                opened.settimeout(CONNECT_SECONDS)
                opened.connect(target[4])
                opened.settimeout(None)
                on_failure.pop_all()
                return opened
        except OSError as error:
            failure = error
    raise failure


def _read(text: str | bytes) -> Reply:
    try:
        message = wire.loads(text, wire.MAX_DEPTH + 4)
    except RequestError as error:
        raise ServerError("sent a malformed reply", error) from None
    match message:
        case {"type": "observation", "data": {"observation": dict(observation)} as data}:
            reward, done = 0 if data.get("reward") is None else data["reward"], data.get("done", False)
            if isinstance(reward, int | float) and abs(reward) <= _MAX_REWARD and isinstance(done, bool):
                return Reply(observation, float(reward), done)
        case {"type": "error", "data": {"code": "CAPACITY_REACHED"}}:
            raise _full()
        case {
            "type": "error",
            "data": {"code": "VALIDATION_ERROR", "errors": [{"loc": list(place), "msg": why}, *_]},
        }:
            raise InvalidActionError(f"{'.'.join(map(str, place)) or 'the action'}: {why}"[:300])
        case {"type": "error", "data": {"code": "VALIDATION_ERROR"}}:
            raise InvalidActionError("the action does not fit its schema")
        # When an action's own validator raises, the library fails to write its refusal, and hangs up.
        case {"type": "error", "data": {"code": "SESSION_ERROR", "message": str(why)}} if (
            "Unable to serialize unknown type" in why and "Error'>" in why
        ):
            raise InvalidActionError("the action does not pass the environment's validation")
        case {"type": "error", "data": {"code": "EXECUTION_ERROR"} as data}:
            raise RaisedError("raised an error", data.get("message"))
        case {"type": "error", "data": dict(data)}:
            raise ServerError("failed", data.get("message"))
    raise ServerError("sent a malformed reply", text[:300])


def _full() -> EngineBusyError:
    return EngineBusyError("the environment's server has no room for another episode; try again shortly")

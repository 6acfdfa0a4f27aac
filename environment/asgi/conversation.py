"""Handles OpenEnv's messages on one socket, which plays one episode at a time."""

from contextlib import suppress
from typing import Any

from environment import mcp, store
from environment.arguments import ENVELOPE, chosen_id
from environment.asgi.write_behind import WriteBehind, is_heavy, lighten
from environment.budget import BUDGET
from environment.callers import Caller
from environment.episodes import Episodes
from environment.errors import ConflictError, ForeignEpisodeError, OverBudgetError
from environment.live import LiveEpisode, read_case, start
from environment.turns import TURNS, Lane
from geoshield import wire
from geoshield.engine import Engine, Result
from geoshield.errors import EngineError, RequestError, TooLargeError
from geoshield.isolation.calls import is_quick
from geoshield.parsing import shown
from geoshield.registry import is_built_in
from geoshield.wire import Json

# A step's time grows with its action's length, so a longer frame is no quick one.
_QUICK_FRAME_CHARS = 2048


class _NeedsThread(Exception):
    """The message may wait or take long, so it cannot be answered on the event loop. Nothing has changed."""


class _NeedsRoom(Exception):
    """A reset must wait until earlier episodes have been stored. Nothing has changed."""


class Conversation:
    """Answers each message in its caller's turn: on the event loop if it is quick, or else in a thread."""

    def __init__(self, engine: Engine, caller: Caller, url_id: str | None, write_behind: WriteBehind) -> None:
        self._engine = engine
        self._caller = caller
        self._url_id = url_id
        self._write_behind = write_behind
        self._live: LiveEpisode | None = None
        self._to_store: list[LiveEpisode] = []
        self._on_loop = False

    async def answer(self, frame: str | bytes) -> str | None:
        """Return the reply to a frame, or None if it asks to close."""
        account = TURNS.account(self._caller.name)
        while True:
            try:
                if len(frame) <= _QUICK_FRAME_CHARS and is_built_in(self._engine):
                    with suppress(_NeedsThread):
                        return await TURNS.on_loop(account, self._encoded_reply, frame, True)
                lane = Lane(f"{self._engine.id} on a socket")
                return await TURNS.in_thread(account, lane, self._encoded_reply, frame, False)
            except _NeedsRoom:
                await self._write_behind.wait_for_room()
            finally:
                self._store_behind()

    def close(self) -> None:
        self._leave_episode()
        self._store_behind()

    def _encoded_reply(self, frame: str | bytes, on_loop: bool) -> str | None:
        self._on_loop = on_loop
        reply = self._reply(frame)
        return None if reply is None else wire.dumps(reply)

    def _reply(self, frame: str | bytes) -> Json | None:
        try:
            message = wire.loads(frame)
        except RequestError as problem:
            return error(
                "VALIDATION_ERROR" if isinstance(problem, TooLargeError) else "INVALID_JSON", problem
            )
        if not isinstance(message, dict):
            return error(
                "VALIDATION_ERROR", 'a message must be an object, like {"type": "reset", "data": {}}'
            )
        try:
            return self._act(message.get("type"), message.get("data"))
        except RequestError as problem:
            return error(
                "EXECUTION_ERROR"
                if isinstance(problem, ConflictError | OverBudgetError | EngineError)
                else "VALIDATION_ERROR",
                problem,
            )

    def _act(self, kind: Any, data: Any) -> Json | None:
        match kind:
            case "step":
                return self._step(data)
            case "reset":
                return self._reset({} if data is None else data)
            case "state":
                return {"type": "state", "data": self._current().state()}
            case "mcp":
                self._require_thread()
                answer = mcp.answer(data, Episodes(self._engine, self._caller))
                return {"type": "mcp", "data": answer.message}
            case "close":
                return None
        return error(
            "UNKNOWN_TYPE", f"unknown type {shown(kind)}; choose from reset, step, state, mcp, close"
        )

    def _reset(self, arguments: Any) -> Json:
        if self._write_behind.is_full:
            raise _NeedsRoom
        self._require_budget(new=True)
        case, episode_id = read_case(self._engine, arguments), chosen_id(arguments, self._url_id)
        if episode_id or not is_quick(self._engine, case.task_id):
            self._require_thread()
        live = start(self._engine, self._caller, case, episode_id)
        # An id that the caller chose may be another team's, which only the database can tell.
        if episode_id and not store.insert([live]):
            raise ForeignEpisodeError(live.id)
        self._leave_episode()
        self._live = live
        opening = live.episode.opening()
        if arguments.get("seed") is None:
            opening.info["seed"] = case.seed  # OpenEnv's client shows nothing that stands beside `metadata`.
        return _observation(opening, session_id=live.id, seed=case.seed)

    def _step(self, data: Any) -> Json:
        live = self._current()
        if not is_quick(self._engine, live.episode.case.task_id):
            self._require_thread()
        self._require_budget(new=False)
        if is_heavy(live):
            self._require_thread()
            lighten(live)
        result = live.step(wire.unwrap_action(data, ENVELOPE))
        if result.done:
            self._to_store.append(live)
        return _observation(result)

    def _require_budget(self, *, new: bool) -> None:
        if BUDGET.check_is_due(self._caller.key):
            self._require_thread()
            BUDGET.check(self._caller.key)
        BUDGET.require_room(self._caller.key, new=new)

    def _require_thread(self) -> None:
        if self._on_loop:
            raise _NeedsThread

    def _leave_episode(self) -> None:
        """Drop the current episode, storing it if unfinished. A finished one was stored at its last step."""
        if self._live and not self._live.episode.done:
            self._to_store.append(self._live)
        self._live = None

    def _store_behind(self) -> None:
        """Hand over the episodes that were left. Only the event loop may use the buffer."""
        while self._to_store:
            self._write_behind.add(self._to_store.pop(0))

    def _current(self) -> LiveEpisode:
        if self._live is None:
            raise ConflictError("there is no episode on this connection; send a reset first")
        return self._live


def error(code: str, message: object, **more: Any) -> Json:
    return {"type": "error", "data": {"message": str(message), "code": code, **more}}


def _observation(result: Result, **more: Any) -> Json:
    data = {"observation": result.observation, "reward": result.reward, "done": result.done}
    return {"type": "observation", "data": {**data, "metadata": result.info, **more}}

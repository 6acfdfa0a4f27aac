"""Handles OpenEnv's messages on one socket, which plays one episode at a time."""

from collections.abc import Callable
from typing import Any, TypeVar

from environment import mcp, store
from environment.arguments import ENVELOPE, chosen_id
from environment.asgi.threads import in_thread, in_thread_for
from environment.asgi.write_behind import WriteBehind
from environment.budget import BUDGET
from environment.callers import Caller
from environment.episodes import Episodes
from environment.errors import ConflictError, ForeignEpisodeError, OverBudgetError
from environment.live import LiveEpisode, start
from geoshield import wire
from geoshield.engine import Engine, Result
from geoshield.errors import EngineError, RequestError, TooLargeError
from geoshield.parsing import shown
from geoshield.registry import is_built_in
from geoshield.wire import Json

T = TypeVar("T")


class Conversation:
    def __init__(self, engine: Engine, caller: Caller, url_id: str | None, write_behind: WriteBehind) -> None:
        self._engine = engine
        self._caller = caller
        self._url_id = url_id
        self._write_behind = write_behind
        self._live: LiveEpisode | None = None

    async def answer(self, frame: str | bytes) -> Json | None:
        """Return the reply to a frame, or None if it asks to close."""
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
            return await self._act(message.get("type"), message.get("data"))
        except RequestError as problem:
            return error(
                "EXECUTION_ERROR"
                if isinstance(problem, ConflictError | OverBudgetError | EngineError)
                else "VALIDATION_ERROR",
                problem,
            )

    def leave_episode(self) -> None:
        """Drop the current episode, storing it if unfinished. A finished one was stored at its last step."""
        if self._live and not self._live.episode.done:
            self._write_behind.add(self._live)
        self._live = None

    async def _act(self, kind: Any, data: Any) -> Json | None:
        match kind:
            case "step":
                return await self._step(data)
            case "reset":
                return await self._reset({} if data is None else data)
            case "state":
                return {"type": "state", "data": self._current().state()}
            case "mcp":
                episodes = Episodes(self._engine, self._caller)
                return {"type": "mcp", "data": await in_thread(mcp.answer, data, episodes)}
            case "close":
                return None
        return error(
            "UNKNOWN_TYPE", f"unknown type {shown(kind)}; choose from reset, step, state, mcp, close"
        )

    async def _reset(self, arguments: Any) -> Json:
        await self._write_behind.wait_for_room()
        await self._require_room(new=True)
        live = await self._call(start, self._engine, self._caller, arguments, self._url_id)
        # An id that the caller chose may be another team's, which only the database can tell.
        if chosen_id(arguments, self._url_id) and not await in_thread(store.insert, [live]):
            raise ForeignEpisodeError(live.id)
        self.leave_episode()
        self._live = live
        opening, seed = live.episode.opening(), live.episode.case.seed
        if arguments.get("seed") is None:
            opening.info["seed"] = seed  # OpenEnv's client shows nothing that stands beside `metadata`.
        return _observation(opening, session_id=live.id, seed=seed)

    async def _step(self, data: Any) -> Json:
        live = self._current()
        await self._require_room(new=False)
        await self._write_behind.lighten(live)
        result = await self._call(live.step, wire.unwrap_action(data, ENVELOPE))
        if result.done:
            self._write_behind.add(live)
        return _observation(result)

    async def _require_room(self, *, new: bool) -> None:
        if BUDGET.check_is_due(self._caller.key):
            await in_thread(BUDGET.check, self._caller.key)
        BUDGET.require_room(self._caller.key, new=new)

    async def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        if is_built_in(self._engine):
            return function(*arguments)
        return await in_thread_for(self._engine.id, function, *arguments)

    def _current(self) -> LiveEpisode:
        if self._live is None:
            raise ConflictError("there is no episode on this connection; send a reset first")
        return self._live


def error(code: str, message: object, **more: Any) -> Json:
    return {"type": "error", "data": {"message": str(message), "code": code, **more}}


def _observation(result: Result, **more: Any) -> Json:
    data = {"observation": result.observation, "reward": result.reward, "done": result.done}
    return {"type": "observation", "data": {**data, "metadata": result.info, **more}}

"""The engine that plays an OpenEnv server, with one session for each episode."""

import copy
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from geoshield.engine import Agent, Case, Episode, Outcome, Task, scaled_return
from geoshield.errors import EngineError, UnavailableError
from geoshield.isolation.process import REQUESTER
from geoshield.openenv.sampling import Sampler
from geoshield.openenv.session import (
    InvalidActionError,
    RaisedError,
    Reply,
    Server,
    Session,
    give_way_to_runs,
    open_session,
)
from geoshield.plugins import is_range
from geoshield.stored import StoredEngine
from geoshield.wire import Json

KIND = "openenv"
MAX_STEPS = 1000

IDLE_SECONDS = 2
"""How long a practice episode keeps its place on the server between steps. It is replayed to go on later."""
LONG_IDLE_SECONDS = 60
"""The same where episodes do not repeat, so that one which has lost its place cannot go on."""

_server_of: Callable[[Json], Server] | None = None


def use_servers(server_of: Callable[[Json], Server]) -> None:
    """Reach servers through this function of an engine's `private` data. Only a site has one."""
    global _server_of
    _server_of = server_of


class Settings(BaseModel):
    """All that is public about a server."""

    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1] = 1
    description: str
    max_steps: int = Field(ge=1, le=MAX_STEPS)
    returns: tuple[float, float]
    action_schema: Json
    observation_schema: Json
    seed_bits: Literal[31, 63] = 63
    """Longer seeds are harder to search for, but some generators take only short ones."""
    repeats: bool = False
    """Whether the same seed and actions gave the same episode twice, when the server was added."""
    accepted_action: Json | None = None
    """An action that the server took as a first step then."""

    @model_validator(mode="after")
    def _check_returns(self) -> Self:
        if not is_range(self.returns):
            raise ValueError("the returns must be a lower and a higher number")
        return self


class OpenEnvEngine(StoredEngine):
    kind = KIND
    # Even a server that repeats its episodes may be gone or changed when somebody verifies a round.
    replayable = False

    def __init__(self, name: str, version: int, settings: Json, private: Json) -> None:
        super().__init__(name, version, settings, private)
        self.setup, self._private = Settings.model_validate(settings), private
        self.title, self.description = name.capitalize(), self.setup.description
        setup = self.setup
        self.tasks = (
            Task(1, self.title, "standard", self.description, setup.max_steps, 0.0, returns=setup.returns),
        )

    def server(self) -> Server:
        if _server_of is None or not self._private:
            raise UnavailableError(
                f"{self.id} runs on its organizers' server, which only their site can reach"
            )
        return _server_of(self._private)

    def start(self, case: Case) -> Episode:
        episode = _OpenEnvEpisode(self, case)
        episode.begin()
        return episode

    def resume(self, case: Case, snapshot: Json) -> Episode:
        """Return the episode without calling the server, which it does at its next step."""
        episode = _OpenEnvEpisode(self, case)
        episode.rewards, episode.score = list(snapshot["rewards"]), snapshot["score"]
        episode.load(snapshot["saved"])
        return episode

    def rules(self) -> Json:
        low, high = self.setup.returns
        return {
            "how_to_play": [self.description],
            "scoring": [
                f"An episode ends when the environment says so, or after {self.setup.max_steps} steps.",
                f"A sum of rewards of {low:g} or less scores 0, and one of {high:g} or more scores 1. "
                "In between it is linear.",
                "An action that the environment refuses ends the episode with the score 0.",
            ],
        }

    def schemas(self) -> Json:
        example = self.setup.accepted_action or self.random_action("example")
        action = {**self.setup.action_schema, "examples": [example]}
        return copy.deepcopy({"action": action, "observation": self.setup.observation_schema})

    def agents(self) -> Mapping[str, Agent]:
        return {"random": lambda request: self.random_action(f"{request['episode_id']}/{request['step']}")}

    def random_action(self, seed: str) -> Any:
        return Sampler(self.setup.action_schema, seed).draw(self.setup.action_schema)


class _OpenEnvEpisode(Episode):
    """A run keeps its session to the end. Practice gives it up when idle, since nobody closes practice."""

    def __init__(self, engine: OpenEnvEngine, case: Case) -> None:
        super().__init__(case)
        self._engine, self._setup = engine, engine.setup
        self._seed = case.stream(KIND).getrandbits(self._setup.seed_bits)
        self._is_practice = REQUESTER.get() is not None
        self._actions: list[Json] = []
        self._observation: Json = {}
        self._session: Session | None = None
        self._idle: threading.Timer | None = None
        self._lock = threading.RLock()

    def begin(self) -> None:
        self._observation = self._connect()[1].observation
        self._close_when_idle()

    def observe(self) -> Json:
        return copy.deepcopy(self._observation)

    def save(self) -> Json:
        return {"actions": list(self._actions), "observation": self.observe()}

    def load(self, saved: Json) -> None:
        self._actions, self._observation = list(saved["actions"]), saved["observation"]

    def advance(self, action: Any) -> Outcome:
        with self._lock:
            try:
                reply = self._send(action)
            except InvalidActionError as error:
                # Where steps cost, a refused step that cost nothing would be a way to gain.
                penalty = min(self._setup.returns[0] - sum(self.rewards), 0) - 1
                return self._end(penalty, "An action was refused, which ends the episode", error=str(error))
            except BaseException:
                self.close()
                raise
            self._actions.append(copy.deepcopy(action))
            self._observation = reply.observation
            if reply.done or self.steps + 1 >= self._setup.max_steps:
                return self._end(reply.reward, f"The episode {'ended' if reply.done else 'ran out of steps'}")
            self._close_when_idle()
            return Outcome(reply.reward, {})

    def close(self) -> None:
        with self._lock:
            session, self._session = self._session, None
            if self._idle:
                self._idle.cancel()
        if session:
            session.close()

    def _send(self, action: Any) -> Reply:
        if not isinstance(action, dict):
            raise InvalidActionError("an action must be a JSON object")
        if self._is_practice:
            give_way_to_runs(self._engine.server())
        session = self._session or self._catch_up()
        try:
            return session.step(action)
        except RaisedError:
            if self._is_to_blame(session, action):
                raise InvalidActionError("the environment raises an error at this action") from None
            raise

    def _is_to_blame(self, session: Session, action: Json) -> bool:
        """Whether the action caused the error: it does so again, while another action still works.

        Many environments raise at an illegal move. One whose judge is down raises too, at no agent's fault.
        """
        session.reset(self._seed)
        try:
            if any(session.step(earlier).done for earlier in self._actions):
                return False
        except InvalidActionError:
            return False
        with suppress(RaisedError):
            session.step(action)
            return False
        if (accepted := self._setup.accepted_action) is not None:
            session.reset(trial_seed(self._setup.seed_bits))
            session.step(accepted)
        return True

    def _catch_up(self) -> Session:
        """Replay the episode in a new session, which must end up where the last one was."""
        session, reply = self._connect()
        with suppress(InvalidActionError):
            replies = [reply, *map(session.step, self._actions)]
            rewards = [each.reward for each in replies[1:]]
            if rewards == self.rewards and replies[-1].observation == self._observation:
                return session
        raise EngineError(
            "this episode has lost its place on the environment's server, which plays no episode twice; "
            "reset to start another, and play it on one connection without long pauses"
        )

    def _connect(self) -> tuple[Session, Reply]:
        self._session, first = open_session(self._engine.server(), self._seed, is_practice=self._is_practice)
        return self._session, first

    def _close_when_idle(self) -> None:
        if not self._is_practice:
            return
        if self._idle:
            self._idle.cancel()
        seconds = IDLE_SECONDS if self._setup.repeats else LONG_IDLE_SECONDS
        self._idle = threading.Timer(seconds, self._close_unless_moved, [len(self._actions)])
        self._idle.daemon = True
        self._idle.start()

    def _close_unless_moved(self, steps: int) -> None:
        with self._lock:
            if len(self._actions) == steps:
                self.close()

    def _end(self, reward: float, how: str, **info: str) -> Outcome:
        rewards = [*self.rewards, reward]
        ending = {
            "feedback": f"{how}, with a return of {sum(rewards):g}.",
            "breakdown": {"return": sum(rewards), "steps": len(rewards)},
        }
        return Outcome(reward, {**info, **ending}, scaled_return(rewards, self._setup.returns))


def trial_seed(bits: int) -> int:
    """Return the seed on which a server is first tried: the longest that it will ever be sent."""
    return (1 << bits) - 1

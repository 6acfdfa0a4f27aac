"""The interface between whoever plays episodes and the transport that reaches an agent."""

import asyncio
import time
from abc import ABC, abstractmethod
from typing import Any, Self

from geoshield.protocol.causes import Cause, EndpointError
from geoshield.protocol.deadlines import Deadline, DeadlineClock
from geoshield.protocol.latency import Latency
from geoshield.runner import DEFAULT_REPLY_SECONDS

RETRY_PAUSES = (0.25, 0.75)
"""The seconds before each further try of a call whose failure may pass."""
_MAX_REQUESTED_PAUSES = 5
_MAX_PAUSED_SECONDS = 60


def too_late(deadline: Deadline) -> EndpointError:
    return EndpointError(Cause.TIMEOUT, f"no whole reply came within {deadline.seconds:.3g} s")


class Tries:
    """The tries of one call: the deadline of the present one, and the pauses that are left.

    An agent can fail, or ask for a pause, just to go on thinking. So where a round has cut the usual time
    for a reply, and speed is thus part of the contest, all tries and pauses share one deadline. Elsewhere
    each try has its own, which lets an agent outlast a model provider's rate limit.
    """

    def __init__(self, clock: DeadlineClock, reply_seconds: float) -> None:
        self.deadline = clock.deadline(reply_seconds)
        self._clock = clock
        self._pauses = list(RETRY_PAUSES)
        # The pauses that the agent asks for are counted apart from the others.
        self._requested = [min(RETRY_PAUSES)] * _MAX_REQUESTED_PAUSES
        self._paused = 0.0

    async def again(self, retry_after: float | None) -> bool:
        """Pause before another try, and return whether there may be one."""
        left = self._pauses if retry_after is None else self._requested
        if not left:
            return False
        pause = max(left.pop(0), retry_after or 0)
        self._paused += pause
        return self._paused <= _MAX_PAUSED_SECONDS and await self.after(pause)

    async def after(self, pause: float) -> bool:
        """Like `again`, with a pause that is not counted among those that the call may have."""
        if self.deadline.seconds >= DEFAULT_REPLY_SECONDS:
            await asyncio.sleep(pause)
            self.deadline = self._clock.deadline(self.deadline.seconds)
            return True
        until = time.monotonic() + pause
        try:
            await self._clock.within(self.deadline, asyncio.sleep(pause))
        except TimeoutError:
            # The call is lost, but the next case would meet the same refusal if it went out now.
            await asyncio.sleep(until - time.monotonic())
            return False
        return not self._clock.has_passed(self.deadline)


class AgentLink(ABC):
    """A connection to one agent, used as an async context manager.

    A link raises `EndpointError` for a failure that is the agent's. Any other exception is the platform's
    fault, and is never scored. It times calls on a `DeadlineClock`, and repeats them as `Tries` allows.
    """

    def __init__(self, concurrency: int, reply_seconds: float, latency: Latency | None = None) -> None:
        self.concurrency = concurrency
        self.reply_seconds = reply_seconds
        self.latency = latency or Latency()

    @abstractmethod
    async def __aenter__(self) -> Self:
        """Acquire what the transport needs, without calling the agent."""

    @abstractmethod
    async def __aexit__(self, *exception: object) -> None:
        """Release it."""

    @abstractmethod
    async def hello(self, team: str | None, wake_seconds: float) -> str:
        """Wait up to `wake_seconds` for the agent, and return its team, which must be `team` if given."""

    async def ready(self) -> None:  # noqa: B027  (most links are always ready)
        """Wait until a new episode may begin. Raises `EndpointError` if the run is to fail instead."""

    @abstractmethod
    async def act(self, body: bytes) -> Any:
        """Send an `act` request, encoded as JSON, and return the agent's action within `reply_seconds`."""

"""The clock that agents' deadlines run on, whichever link reaches the agent.

A caller that is suspended, starved of CPU or cut off must not blame the agent for time that it lost itself.
So time counts only once there is evidence of whose it was:

- the agent is there: it was thinking, and the clock advances;
- the platform works but the agent is silent or gone: the run's grace is spent, and then the clock advances;
- the platform does not work: the time is dropped.

Dropped time is free for the agent, so no team may be able to cause it. That is why no slow work, such as an
engine's, may run on the event loop of a link or of a web process that relays for one.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

T = TypeVar("T")

QUIET_SECONDS = 2
"""An agent that has answered no ping for this long counts as away."""


@dataclass
class Grace:
    """The seconds for which a run's deadlines may stand still while its agent is away.

    It is one budget for the whole run, so that going offline buys little time on cases already sent.
    """

    seconds: float
    used: float = 0.0

    @property
    def left(self) -> float:
        return max(0.0, self.seconds - self.used)

    def spend(self, seconds: float) -> float:
        """Take up to `seconds` from the budget, and return the part that it did not cover."""
        covered = min(seconds, self.left)
        self.used += covered
        return seconds - covered


class Deadline(NamedTuple):
    started: float
    """A reading of the `DeadlineClock`, not of the wall clock."""
    seconds: float


class DeadlineClock:
    """One link's clock.

    A link that pings its agent reports what it learns, every `period`, through `agent_heard`,
    `agent_silent` and `platform_down`. Any other link calls `run`.
    """

    def __init__(
        self, typical_seconds: float, grace: Grace | None = None, wall: Callable[[], float] = time.monotonic
    ) -> None:
        self.period = min(0.5, max(0.05, typical_seconds / 20))
        """How often evidence is due. A wait of more than twice this long was a stall of the platform."""
        self.now = 0.0
        self.away = True
        self.away_seconds = 0.0
        """The length of the agent's present absence, without the time that the platform lost."""
        self._grace = grace or Grace(0)
        self._wall = wall
        self._evidence_at = wall()
        self._undecided = 0.0
        self._awaited: dict[asyncio.Timeout, Deadline] = {}

    def run(self) -> asyncio.Task[None]:
        """Count all time in which this event loop runs as the agent's, until the task is cancelled."""

        async def keep_time() -> None:
            while True:
                await asyncio.sleep(self.period)
                self.agent_heard()

        self.agent_heard()
        return asyncio.create_task(keep_time())

    def reading(self) -> float:
        """Return what `now` would be if the agent were heard at this moment."""
        return self.now if self.away else self.now + self._undecided + self._gap()

    def deadline(self, seconds: float) -> Deadline:
        """Return the deadline that lies `seconds` from this moment."""
        return Deadline(self.reading(), seconds)

    def has_passed(self, deadline: Deadline) -> bool:
        return self.now - deadline.started > deadline.seconds

    async def within(self, deadline: Deadline, work: Awaitable[T]) -> T:
        """Await `work` and return its result, or raise `TimeoutError` once the deadline has passed."""
        async with asyncio.timeout(None) as limit:
            self._awaited[limit] = deadline
            try:
                return await work
            finally:
                self._awaited.pop(limit, None)

    def agent_heard(self) -> None:
        """Record that the agent is there, so that the time since the last evidence was its own."""
        self._take_gap()
        if self.away:
            self._book_absence()
        self.now += self._undecided
        self.away, self.away_seconds, self._undecided = False, 0.0, 0.0
        self._expire()

    def agent_silent(self, gone: bool = False) -> None:
        """Record that the agent has not answered while the site itself is healthy.

        It is `gone` if it has no connection at all.
        """
        self._take_gap()
        self.away = self.away or gone or self._undecided > QUIET_SECONDS
        if self.away:
            self._book_absence()
            self._expire()

    def platform_down(self) -> None:
        """Record that the site cannot reach the agent through its own fault. That time is dropped."""
        self._evidence_at = self._wall()

    def _gap(self) -> float:
        return min(self._wall() - self._evidence_at, 2 * self.period)

    def _take_gap(self) -> None:
        self._undecided += self._gap()
        self._evidence_at = self._wall()

    def _book_absence(self) -> None:
        self.away_seconds += self._undecided
        # An absence with no case in play gains the agent nothing, so it is free.
        if self._awaited:
            self.now += self._grace.spend(self._undecided)
        self._undecided = 0.0

    def _expire(self) -> None:
        for limit in [limit for limit, deadline in self._awaited.items() if self.has_passed(deadline)]:
            del self._awaited[limit]
            limit.reschedule(0)

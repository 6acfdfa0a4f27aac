"""The clock that a connected agent's deadlines run on.

Time counts only once there is evidence of whose it was:

- the agent answers pings: it was thinking, and the clock advances;
- the platform works but the agent is silent or gone: the run's grace is spent, and then the clock advances;
- the platform does not work: the time is dropped.
"""

import time
from collections.abc import Callable

from geoshield.protocol.grace import Grace

QUIET_SECONDS = 2
"""An agent that has answered no ping for this long counts as away."""


class ReplyClock:
    def __init__(self, grace: Grace, longest_gap: float, wall: Callable[[], float] = time.monotonic) -> None:
        """Evidence is due more often than `longest_gap`, so a longer wait for it was the platform's stall."""
        self.now = 0.0
        self.away = True
        self.away_seconds = 0.0
        """The length of the present absence, without the time that the platform lost."""
        self._grace = grace
        self._longest_gap = longest_gap
        self._wall = wall
        self._evidence_at = wall()
        self._undecided = 0.0

    def estimate(self) -> float:
        """Return what `now` would be if the agent were heard at this moment."""
        return self.now if self.away else self.now + self._undecided + self._gap()

    def agent_heard(self, in_play: bool) -> None:
        self._advance()
        if self.away:
            self._book_absence(in_play)
        self.now += self._undecided
        self.away, self.away_seconds, self._undecided = False, 0.0, 0.0

    def agent_silent(self, in_play: bool) -> None:
        """Note that the platform works. Grace is spent only while a case is `in_play`."""
        self._advance()
        self.away = self.away or self._undecided > QUIET_SECONDS
        if self.away:
            self._book_absence(in_play)

    def platform_down(self) -> None:
        self._evidence_at = self._wall()

    def _gap(self) -> float:
        return min(self._wall() - self._evidence_at, self._longest_gap)

    def _advance(self) -> None:
        self._undecided += self._gap()
        self._evidence_at = self._wall()

    def _book_absence(self, in_play: bool) -> None:
        self.away_seconds += self._undecided
        if in_play:
            self.now += self._grace.spend(self._undecided)
        self._undecided = 0.0

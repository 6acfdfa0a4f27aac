import asyncio

import pytest

from geoshield.protocol.deadlines import DeadlineClock, Grace


class Timeline:
    """A clock whose wall time the test moves, with a call awaited on it if a case is `in_play`."""

    def __init__(self, grace=10, in_play=True):
        self.seconds, self.grace, self._in_play = 0.0, Grace(grace), in_play
        self.clock = DeadlineClock(30, self.grace, wall=lambda: self.seconds)
        self.clock.agent_heard()

    def passes(self, seconds, evidence):
        async def tick():
            for _ in range(int(seconds * 2)):
                self.seconds += 0.5
                evidence(self.clock)

        asyncio.run(self.clock.within(self.clock.deadline(999), tick()) if self._in_play else tick())
        return (self.clock.now, self.grace.used)


def test_time_is_the_agents_while_it_answers_pings():
    assert Timeline().passes(7, DeadlineClock.agent_heard) == (7, 0)


def test_a_short_silence_is_thinking_once_the_agent_is_heard():
    time = Timeline()
    assert time.passes(1.5, DeadlineClock.agent_silent) == (0, 0)
    assert time.passes(0.5, DeadlineClock.agent_heard) == (2, 0)


def test_an_absence_spends_the_grace_and_then_the_deadline():
    time = Timeline()
    assert time.passes(8, DeadlineClock.agent_silent) == (0, 8)
    assert time.passes(7, DeadlineClock.agent_silent) == (5, 10)
    assert time.clock.away_seconds == 15


@pytest.mark.parametrize("absence", [0.5, 2, 2.5, 30])
def test_no_pattern_of_absences_buys_more_than_the_grace(absence):
    time = Timeline()
    for _ in range(20):
        time.passes(absence, DeadlineClock.agent_silent)
        time.passes(0.5, DeadlineClock.agent_heard)
    assert time.seconds - time.clock.now <= 10


def test_an_absence_with_no_case_in_play_spends_no_grace():
    time = Timeline(in_play=False)
    assert time.passes(30, DeadlineClock.agent_silent) == (0, 0)
    assert time.clock.away_seconds == 30


def test_time_that_the_platform_loses_is_nobodys():
    time = Timeline()
    assert time.passes(500, DeadlineClock.platform_down) == (0, 0)
    time.seconds += 500  # The worker itself is frozen.
    assert time.passes(0.5, DeadlineClock.agent_heard) == (1, 0)
    assert time.clock.away_seconds == 0

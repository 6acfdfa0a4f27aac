import pytest

from geoshield.protocol.grace import Grace
from submissions.links.clock import ReplyClock


class Timeline:
    def __init__(self, grace=10):
        self.seconds, self.grace = 0.0, Grace(grace)
        self.clock = ReplyClock(self.grace, longest_gap=1, wall=lambda: self.seconds)
        self.clock.agent_heard(in_play=False)

    def passes(self, seconds, evidence, *arguments):
        for _ in range(int(seconds * 2)):
            self.seconds += 0.5
            evidence(self.clock, *arguments)
        return (self.clock.now, self.grace.used)


def test_time_is_the_agents_while_it_answers_pings():
    assert Timeline().passes(7, ReplyClock.agent_heard, True) == (7, 0)


def test_a_short_silence_is_thinking_once_the_agent_is_heard():
    time = Timeline()
    assert time.passes(1.5, ReplyClock.agent_silent, True) == (0, 0)
    assert time.passes(0.5, ReplyClock.agent_heard, True) == (2, 0)


def test_an_absence_spends_the_grace_and_then_the_deadline():
    time = Timeline()
    assert time.passes(8, ReplyClock.agent_silent, True) == (0, 8)
    assert time.passes(7, ReplyClock.agent_silent, True) == (5, 10)
    assert time.clock.away_seconds == 15


@pytest.mark.parametrize("absence", [0.5, 2, 2.5, 30])
def test_no_pattern_of_absences_buys_more_than_the_grace(absence):
    time = Timeline()
    for _ in range(20):
        time.passes(absence, ReplyClock.agent_silent, True)
        time.passes(0.5, ReplyClock.agent_heard, True)
    assert time.seconds - time.clock.now <= 10


def test_an_absence_with_no_case_in_play_spends_no_grace():
    time = Timeline()
    assert time.passes(30, ReplyClock.agent_silent, False) == (0, 0)
    assert time.clock.away_seconds == 30


def test_time_that_the_platform_loses_is_nobodys():
    time = Timeline()
    assert time.passes(500, ReplyClock.platform_down) == (0, 0)
    time.seconds += 500  # The worker itself is frozen.
    assert time.passes(0.5, ReplyClock.agent_heard, True) == (1, 0)
    assert time.clock.away_seconds == 0

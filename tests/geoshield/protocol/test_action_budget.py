"""No agent's actions can make a bundle unreadable, which would keep its round from being published."""

import asyncio
import io
import json
from contextlib import suppress

import pytest

from geoshield.bundle import lines
from geoshield.engine import Case
from geoshield.protocol import playing, replies
from geoshield.protocol.causes import Cause, EndpointError
from geoshield.protocol.playing import Assignment, play_all


@pytest.mark.parametrize("padding", [["\x7f" * 8000] * 8, [0] * 1990], ids=["text", "values"])
def test_the_largest_episode_that_is_let_through_fits_a_line_of_a_bundle(padding):
    action = replies.action_in(replies.parse_reply(json.dumps([padding], ensure_ascii=False).encode()))
    budget, actions = playing.ActionBudget(), []
    with suppress(EndpointError):
        for _ in range(1100):
            budget.spend(action)
            actions.append(action)
    # No episode of a built-in task has more steps than this.
    assert len(actions) > 60
    file = io.BytesIO(b"".join(lines.encode([{"actions": actions}])))
    assert list(lines.Reader(file, pytest.fail)) == [(1, {"actions": actions})]


def test_an_episode_past_the_budget_is_lost_and_the_next_has_its_own(monkeypatch):
    class Link:
        concurrency, reply_seconds = 1, 30

        async def ready(self):
            pass

        async def act(self, body):
            return {"padding": [0] * 8}

    monkeypatch.setattr(playing, "MAX_EPISODE_VALUES", 25)
    assignments, played = [Assignment("crisis/1", n, Case(1, n), "episode", "case") for n in range(2)], []
    asyncio.run(play_all(Link(), iter(assignments), played.append))
    assert [(each.failure, len(json.loads(each.actions))) for each in played] == [(Cause.OVERSIZED, 2)] * 2

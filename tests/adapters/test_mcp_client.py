import asyncio

import pytest
from mcp import Client

import geoshield
from geoshield.registry import all_engines, task_name
from tests.environment.playing import expected_episode

NEWEST = "2026-07-28"


@pytest.mark.parametrize(("mode", "version"), [("auto", NEWEST), (NEWEST, NEWEST), ("legacy", "2025-11-25")])
@pytest.mark.parametrize("engine", all_engines(), ids=lambda engine: engine.id)
def test_the_official_client_plays_the_same_episode_as_in_process(site, engine, mode, version):
    base, arguments, actions, expected = expected_episode(task_name(engine, engine.tasks[0]))

    async def play():
        async with Client(f"{site.url}{base}/mcp", mode=mode) as client:
            assert client.protocol_version == version
            assert [tool.name for tool in (await client.list_tools()).tools] == ["rules", "reset", "step"]
            assert (await client.call_tool("rules")).structured_content["id"] == engine.id
            assert (await client.call_tool("step", {"session_id": "unknown", "action": {}})).is_error
            turns = [(await client.call_tool("reset", arguments)).structured_content]
            for action in actions:
                step = {"session_id": turns[0]["session_id"], "action": action}
                turns.append((await client.call_tool("step", step)).structured_content)
            return turns

    turns = asyncio.run(play())

    assert [
        geoshield.Result(*map(turn.get, ("observation", "reward", "done", "info"))) for turn in turns
    ] == expected


def test_the_example(site, example):
    env = geoshield.make("triage")
    env.reset(1, 7)
    score = env.step({"action": "flag_for_review"}).info["score"]
    assert f"Score: {score}" in example("play_over_mcp.py", f"{site.url}/envs/triage/mcp")

"""Recorded episodes of watch-v1. If one fails, scores have moved: that takes a new version, not a new file.

This needs no Django: `pytest --noconftest -p no:django tests/geoshield/watch/test_golden.py`.
"""

import json
from pathlib import Path

import pytest

from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import get_engine

ENGINE = get_engine("watch-v1")
EPISODES = [
    json.loads(line) for line in Path(__file__).with_name("golden-v1.jsonl").read_bytes().splitlines()
]

pytestmark = pytest.mark.parametrize(
    "golden", EPISODES, ids=lambda each: f"{each['task_id']}-{each['agent']}"
)


def case_of(golden):
    return Case(golden["task_id"], int(golden["seed"]), golden["split"])


def test_recorded_actions_earn_the_recorded_rewards_and_score(golden):
    episode = runner.replay(ENGINE, case_of(golden), golden["actions"])
    assert (episode.rewards, episode.score) == (golden["rewards"], golden["score"])


def test_built_in_agents_keep_their_scores(golden):
    agents = ENGINE.agents()
    scores = {name: runner.play(ENGINE, case_of(golden), agents[name]).score for name in golden["baselines"]}
    assert scores == golden["baselines"]

from statistics import fmean

import pytest

from geoshield import runner
from geoshield.agents.loading import agent_names, baseline_names, best_agent, load_agent
from geoshield.engine import Case
from geoshield.registry import get_task
from geoshield.watch import ENGINE
from geoshield.watch.campaign import read_campaign
from geoshield.watch.constants import BUDGET
from geoshield.watch.dice import Dice, Luck
from geoshield.watch.map_generator import draw_map
from geoshield.watch.red.convoy import CHOICES, Recipe, convoy


def test_every_recipe_of_the_family_is_legal_on_any_map():
    for seed in range(20):
        board, dice = draw_map(Luck(str(seed))), Dice(str(seed))
        drawn = [Recipe(**{name: dice.pick(values) for name, values in CHOICES.items()}) for _ in range(4)]
        for campaign in (convoy(board, recipe) for recipe in drawn):
            assert read_campaign(campaign.to_json(), board) == campaign
        assert read_campaign(convoy(board).to_json(), board).cost == BUDGET


def test_as_red_it_is_far_ahead_of_reference():
    ours, theirs = (
        fmean(runner.play(ENGINE, Case(4, seed, "eval"), load_agent(name)).score for seed in range(4))
        for name in ("convoy", "reference")
    )
    assert ours > theirs + 0.15


@pytest.mark.parametrize("name", ["watch/1", "crisis/2"])
def test_elsewhere_it_is_reference(name):
    engine, task = get_task(name)
    ours, theirs = (
        runner.play(engine, Case(task.task_id, 0), load_agent(a)) for a in ("convoy", "reference")
    )
    assert ours == theirs


def test_it_is_a_baseline_only_where_red_is_played():
    def baselines(*tasks, **more):
        return baseline_names({task: agent_names(get_task(task)[0]) for task in tasks} | more)

    assert baselines("watch/4", "crisis/3") == ["random", "rules", "reference", "convoy"]
    assert baselines("watch/1", "watch/3") == ["random", "rules", "reference"]
    assert baselines("watch/4", plugin=["random"]) == ["random"]
    # As a round that opened before there was a convoy has stored it.
    assert "convoy" not in baseline_names({"watch/4": ["random", "rules", "reference"]})
    assert best_agent(ENGINE) == "reference"

"""The kit's part of duels: scores, intervals, outlying pairs and `geoshield duel`."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from geoshield.formats.duel import intervals, outliers, scoring
from geoshield.formats.duel.plan import DuelPlan
from geoshield.packs import read_pack
from geoshield.registry import get_engine
from geoshield_site.cli import main


def made_up(luck, levels, maps):
    """Results in which maps, single campaigns and luck all matter, about levels that are known."""
    teams = len(levels)
    table = (
        np.array(levels)[:, None, None]
        + luck.normal(0, 0.05, maps)
        + luck.normal(0, 0.08, (teams, maps))
        + luck.normal(0, 0.08, (teams, teams, maps))
    )
    table[np.diag_indices(teams)] = np.nan
    return table


def test_the_board_of_a_small_table_is_as_worked_out_on_paper():
    plan = DuelPlan(b"key", 2, [[{"id": 0}, {"id": 1}], [{"id": 2}, None], [{"id": 4}, {"id": 5}]])
    assert [plan.indexes(seat) for seat in range(3)] == [[2, 4, 5], [0, 1, 4, 5], [0, 1, 2]]
    defences = {0: {2: 0.4, 4: 0.6, 5: 0.8}, 1: {0: 0.1, 1: 0.3, 4: 0.5, 5: 0.3}}
    rows = scoring.board(scoring.results_table(plan, [0, 1, 2], defences))
    assert [team for team, _ in rows] == [0, 1, 2]
    figures = [row[name] for _, row in rows for name in ("blue", "red", "score")]
    assert figures == pytest.approx([0.7, 0.9, 0.8, 0.3, 0.4, 0.35, 0.25, 0.45, 0.35])
    assert scoring.board(scoring.results_table(plan, [0], defences)) == []


@pytest.mark.parametrize(
    ("tails", "freedom", "tabled"),
    [(0.05, 1, 12.706), (0.05, 2, 4.303), (0.05, 7, 2.365), (0.01, 3, 5.841), (0.001, 30, 3.646)],
)
def test_quantiles_are_those_of_students_table(tails, freedom, tabled):
    assert intervals.t_quantile(tails, freedom) == pytest.approx(tabled, abs=0.001)


def test_intervals_hold_although_episodes_share_maps_and_campaigns():
    luck, levels = np.random.default_rng(0), [0.3, 0.4, 0.5, 0.5, 0.6, 0.7]
    rows = [dict(scoring.board(made_up(luck, levels, 4)))[1] for _ in range(400)]
    red = 1 - (sum(levels) - 0.4) / 5
    for name, truth in (("blue_interval", 0.4), ("red_interval", red), ("interval", (0.4 + red) / 2)):
        assert 0.93 <= np.mean([row[name][0] <= truth <= row[name][1] for row in rows]) < 0.995
    assert np.mean([row["rank_range"][0] <= 5 <= row["rank_range"][1] for row in rows]) >= 0.95
    assert dict(scoring.board(made_up(luck, levels, 100)))[5]["rank_range"] == [1, 1]
    assert dict(scoring.board(made_up(luck, levels, 1)))[5]["interval"] == [0, 1]


@pytest.mark.parametrize(("told", "thrown"), [(0.35, 0), (0, -0.4), (0.2, -0.2)])
def test_a_colluding_pair_stands_out_and_honest_fields_seldom_have_one(told, thrown):
    luck = np.random.default_rng(1)
    tables = [made_up(luck, [0.3, 0.4, 0.5, 0.5, 0.6, 0.7], 8) for _ in range(10)]
    assert sum(bool(outliers.outlying_pairs(table)) for table in tables) <= 1
    for table in tables:
        table[4, 2] += told
        table[2, 4] += thrown
        assert outliers.outlying_pairs(table)[0][:2] == (4, 2)


def test_a_strong_attacker_does_not_make_a_weak_defender_look_informed():
    luck = np.random.default_rng(2)
    levels, ease = np.array([0.15, 0.3, 0.6, 0.7, 0.7, 0.7]), np.array([1.2, 1, 0.9, 1.1, 0.8, 0.25])
    campaigns = ease[:, None] * luck.uniform(0.8, 1.2, (6, 8))
    table = levels[:, None, None] * campaigns + luck.normal(0, 0.05, (6, 6, 8))
    table[np.diag_indices(6)] = np.nan
    assert outliers.outlying_pairs(table) == []


@pytest.mark.parametrize("weakest", [0, 0.02])
def test_a_very_weak_team_on_few_maps_does_not_make_honest_pairs_stand_out(weakest):
    luck, levels = np.random.default_rng(3), np.array([weakest, 0.5, 0.6, 0.6])[:, None, None]
    named = []
    for _ in range(60):
        table = levels * (luck.uniform(0.6, 1.3, (4, 2)) + luck.normal(0, 0.2, (4, 4, 2)))
        table[np.diag_indices(4)] = np.nan
        named += outliers.outlying_pairs(table)[:1]
    assert len(named) <= 3 and all(pair.strength < 5 for pair in named)


def test_a_duel_in_which_nobody_scores_has_no_pair():
    assert outliers.outlying_pairs(np.where(np.eye(5)[..., None], np.nan, np.zeros((5, 5, 4)))) == []


def forfeiting(request):
    return {}


def failing(request):
    return 1 / 0


def duel(*agents, options=()):
    named = [word for agent in agents for word in ("--agent", agent)]
    return CliRunner().invoke(main, ["duel", *named, "--maps", "1", *map(str, options)])


def test_the_command_plays_the_same_duel_again_and_writes_a_pack(tmp_path):
    agents, results = ("rules", "rules", f"{__name__}:forfeiting"), []
    for concurrency in (1, 3):
        options = ["--concurrency", concurrency, "--output", tmp_path / "out.json"]
        done = duel(*agents, options=[*options, "--campaigns", tmp_path / "pack.jsonl"])
        assert done.exit_code == 0, done.output
        results.append(json.loads((tmp_path / "out.json").read_text())["results"])
    assert results[0] == results[1]
    best, _, last = results[0]
    assert (last["agent"], last["forfeits"], last["score"]) == (agents[2], 1, 0)
    assert best["against"][agents[2]] == 1 and f"{best['score']:.3f}" in done.output
    assert [case["task"] for case in read_pack(get_engine("watch"), [tmp_path / "pack.jsonl"])] == [3, 3]


@pytest.mark.parametrize(
    ("agents", "options", "refusal"),
    [
        (["rules"], [], "2 to 32 agents"),
        (["rules"] * 33, [], "2 to 32 agents"),
        (["rules", "nobody"], [], "unknown agent 'nobody'"),
        (["rules", "rules"], ["--output", "/no/such/folder/out.json"], "there is no folder"),
        ([f"{__name__}:failing"] * 2, ["--concurrency", 2], "raised ZeroDivisionError"),
    ],
)
def test_the_command_names_what_is_wrong(agents, options, refusal):
    done = duel(*agents, options=options)
    assert done.exit_code and refusal in done.output

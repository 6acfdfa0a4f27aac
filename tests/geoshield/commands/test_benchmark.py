import json
import statistics
import sys
from unittest.mock import ANY

import pytest
from click.testing import CliRunner

from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import default_task_names, get_engine
from geoshield_site.cli import main

OWN_AGENTS = """
def idle(request):
    print("thinking")
    return {"allocations": {}}

def breaks_on_task_2(request):
    return {} if request["task_id"] == 1 else 1 / 0
"""


@pytest.fixture(autouse=True)
def team_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "benchmarked.py").write_text(OWN_AGENTS)


def benchmark(arguments):
    return CliRunner().invoke(main, ["benchmark", *arguments.split()])


def saved(directory):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((directory / "out.json").read_text(), parse_constant=refuse)


def test_the_figures_are_those_of_the_episodes(tmp_path):
    result = benchmark("--env crisis --agent rules --seeds 4 --output out.json")
    report, engine = saved(tmp_path), get_engine("crisis")
    random, rules = (
        [runner.play(engine, Case(2, seed, "eval"), engine.agents()[name]).score for seed in range(4)]
        for name in ("random", "rules")
    )
    mean, deviation = statistics.mean(random), statistics.stdev(random)
    effect = (statistics.mean(rules) - mean) / ((deviation**2 + statistics.variance(rules)) / 2) ** 0.5

    assert result.exit_code == 0
    assert (report["format"], report["format_version"], report["complete"]) == (
        "geoshield-benchmark",
        1,
        True,
    )
    assert report["results"][2] == {
        "env": "crisis-v1",
        "task": "crisis/2",
        "agent": "random",
        "mean": pytest.approx(mean),
        "deviation": pytest.approx(deviation),
        "interval": pytest.approx([mean - 3.1824 * deviation / 2, mean + 3.1824 * deviation / 2]),
        "cohens_d": None,
        "scores": random,
        "tokens": {"input": 0, "output": 0},
        "adaptations": {},
        **dict.fromkeys(("seconds", "replies", "invalid", "cut_off", "refused"), ANY),
    }
    assert report["results"][3]["cohens_d"] == pytest.approx(effect)
    [row] = [line for line in result.stdout.splitlines() if "crisis/2" in line and "rules" in line]
    assert f"{statistics.mean(rules):.3f}" in row and f"{effect:.2f}" in row


def test_by_default_every_built_in_agent_plays_every_task(tmp_path):
    assert benchmark("--seeds 1 --output out.json").exit_code == 0
    assert [(row["task"], row["agent"]) for row in saved(tmp_path)["results"]] == [
        (task, agent) for task in default_task_names() for agent in ("random", "rules", "reference")
    ]


def test_a_teams_own_agent_plays_and_its_prints_stay_out_of_the_table(tmp_path):
    result = benchmark("--env crisis --agent benchmarked:idle --seeds 2 --output out.json")
    assert {row["mean"] for row in saved(tmp_path)["results"] if row["agent"] == "benchmarked:idle"} == {0}
    assert "thinking" in result.stderr and "thinking" not in result.stdout


def test_finished_rows_survive_an_agent_that_breaks(tmp_path):
    result = benchmark("--env crisis --agent benchmarked:breaks_on_task_2 --seeds 2 --output out.json")
    report = saved(tmp_path)
    assert (result.exit_code, "crisis/2, benchmarked:breaks_on_task_2 raised Zero" in result.stderr) == (
        1,
        True,
    )
    assert report["complete"] is False
    assert [row["task"] for row in report["results"]] == ["crisis/1", "crisis/1", "crisis/2"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--env chess", "unknown environment 'chess'"),
        ("--agent wizard", "unknown agent 'wizard'"),
        ("--agent benchmarked:absent", "cannot load agent"),
        ("--seeds 0", "--seeds"),
        ("--output nowhere/out.json", "nowhere is not a directory"),
        ("--output .", "is a directory"),
    ],
)
def test_bad_arguments_are_named_and_an_earlier_file_is_kept(tmp_path, arguments, cause):
    (tmp_path / "out.json").write_text("earlier")
    result = benchmark(f"--output out.json {arguments}")
    assert result.exit_code != 0 and cause in result.stderr
    assert result.stdout == ""
    assert (tmp_path / "out.json").read_text() == "earlier"

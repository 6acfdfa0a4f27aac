"""The portal's starter agent, its twins in examples/, and the tutorial that improves it."""

import ast
import html
import json
import re
import shlex
import shutil
import statistics
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from geoshield import runner
from geoshield.agents.loading import load_agent
from geoshield.engine import Case
from geoshield.registry import all_engines, get_engine, is_built_in
from geoshield_site.cli import main
from submissions.pages.starter import starter_agent
from tests.factories import make_round, signed_in
from tests.harness.needs import need
from tests.harness.processes import ROOT
from tests.rounds.test_questions import load, numbered  # noqa: F401


def agent_in(code):
    exec(code, names := {})
    return names["act"]


def commands_on(page):
    return [html.unescape(text) for text in re.findall(r"<pre><code>(.*?)</code>", page, re.S)]


def built_in_cases(seeds):
    engines = filter(is_built_in, all_engines())
    return [(each, Case(task.task_id, seed)) for each in engines for task in each.tasks for seed in seeds]


def invalid_actions(engine, case, agent):
    actions = runner.play(engine, case, agent).actions
    episode = engine.start(case)
    return [error for action in actions if (error := episode.step(action).info.get("error"))]


def test_the_starter_plays_every_built_in_task_legally_and_scores_on_watch():
    act = agent_in(starter_agent())
    for engine, case in built_in_cases(range(2)):
        assert invalid_actions(engine, case, act) == [], (engine.id, case)
    watch = get_engine("watch")
    for task in (1, 2, 3, 4):
        assert sum(runner.play(watch, Case(task, seed), act).score for seed in range(2)) > 0.1


@pytest.mark.parametrize("command", [[sys.executable, "agent.py"], ["node", "agent.js"]], ids=["py", "js"])
def test_the_examples_act_as_the_starter_does(command):
    need(shutil.which(command[0]), "Node.js is not installed")
    spec, act = shlex.join([command[0], str(ROOT / "examples" / command[1])]), agent_in(starter_agent())
    with closing(load_agent(f"exec:{spec}")) as program:
        for env, task in [("triage", 2), ("crisis", 1), ("watch", 1), ("watch", 4)]:
            ours, theirs = (runner.play(get_engine(env), Case(task, 0), each) for each in (program, act))
            assert ours.actions == theirs.actions


def test_the_portals_starter_answers_a_question_set(team, load):  # noqa: F811
    load("riddles", numbered(10))
    make_round(tasks=["riddles/1", "watch/1"])
    page = signed_in(team.captain).get("/portal").text
    [code] = [text for text in commands_on(page) if text.startswith("# mine.py")]
    assert invalid_actions(get_engine("riddles"), Case(1, 0), agent_in(code)) == []
    assert "secret-" not in page


def with_functions_replaced(code, block):
    """Do what a reader does: take out the functions that the block defines, and add the block."""
    defined = {node.name for node in ast.parse(block).body if isinstance(node, ast.FunctionDef)}
    kept = [node for node in ast.parse(code).body if getattr(node, "name", None) not in defined]
    return "\n".join([*map(ast.unparse, kept), block])


@pytest.mark.slow
def test_the_tutorial_takes_the_starter_past_rules(tmp_path, monkeypatch):
    text = (ROOT / "docs/compete/tutorial.md").read_text()
    command = shlex.split(re.search(r"^geoshield (benchmark .*)", text, re.M)[1])
    seeds = range(int(command[command.index("--seeds") + 1]))
    of_rules, *promised = map(float, re.findall(r"about\s(0\.\d\d)", text))
    versions = [starter_agent()]
    for block in re.findall(r"```python\n(.*?)```", text, re.S):
        versions.append(with_functions_replaced(versions[-1], block))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    (tmp_path / "mine.py").write_text(versions[-1])
    result = CliRunner().invoke(main, [*command, "--output", "out.json"])
    sys.modules.pop("mine", None)
    assert result.exit_code == 0, result.output
    scores = {
        row["agent"]: row["scores"] for row in json.loads((tmp_path / "out.json").read_text())["results"]
    }
    gains = [mine - rules for mine, rules in zip(scores["mine:act"], scores["rules"], strict=True)]
    assert statistics.mean(gains) > 3 * statistics.stdev(gains) / len(gains) ** 0.5

    earlier = [
        [runner.play(get_engine("watch"), Case(1, seed, "eval"), act).score for seed in seeds]
        for act in map(agent_in, versions[:-1])
    ]
    measured = [round(statistics.mean(each), 2) for each in [scores["rules"], *earlier, scores["mine:act"]]]
    assert measured == [of_rules, *promised]

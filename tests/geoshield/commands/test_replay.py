"""`geoshield replay`. tests/browser/test_replay_file.py opens what it writes."""

import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.request import url2pathname

import pytest
from click.testing import CliRunner

import geoshield
from geoshield_site import kit
from geoshield_site.cli import main
from tests.harness.processes import ROOT
from tests.harness.site import clean_environment

OLD_LOG = ROOT / "tests/releases/1.1.0/log"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def embedded(path, name):
    return json.loads(re.search(f'id="{name}">(.*?)</script>', Path(path).read_text())[1])


def logged(log, **wanted):
    steps = map(json.loads, (log / "steps.jsonl").read_text().splitlines())
    return [step for step in steps if wanted.items() <= step.items()]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    log = tmp_path_factory.mktemp("replay") / "run"
    assert (
        run("benchmark", "--task", "triage/2", "--seeds", 4, "--split", "train", "--log", log).exit_code == 0
    )
    return log


def test_a_log_of_1_1_0_replays_from_the_kits_wheel_alone(tmp_path):
    zipfile.ZipFile(io.BytesIO(kit.build_wheel("http://127.0.0.1:9"))).extractall("kit")
    command = ["replay", OLD_LOG, "--task", "watch/1", "--seed", "0", "--output", "one.html"]
    program = "import geoshield.replay_page as p, geoshield_site.cli as c; print(p.STATIC); c.main()"
    environment = clean_environment(PYTHONPATH=str(tmp_path / "kit"))
    done = subprocess.run([sys.executable, "-c", program, *command], env=environment, capture_output=True)

    assert done.returncode == 0, done.stderr
    assert done.stdout.decode().splitlines() == [str(tmp_path / "kit/static/geoshield"), "one.html"]
    episode, steps = embedded("one.html", "trajectory"), logged(OLD_LOG, agent="rules", task="watch/1")
    assert [step["action"] for step in episode["steps"]] == [step["action"] for step in steps]
    assert episode["score"] == steps[-1]["score"] and episode["steps"][-1]["info"]["reveal"]["columns"]
    assert Path("one.html").read_text() == geoshield.replay(OLD_LOG, "watch-v1/1", 0, "rules").to_html()


def test_by_default_it_opens_the_first_agents_worst_seed_beside_the_second(log, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
    done = run("replay", log / "steps.jsonl")

    ends = [step for step in logged(log, agent="rules") if step["score"] is not None]
    worst = min(ends, key=lambda step: step["score"])
    assert f"rules and reference: triage/2, seed {worst['seed']}" in done.stderr
    assert url2pathname(opened[0].removeprefix("file://")) == done.stdout.strip()
    assert "No browser could be opened" in done.stderr
    other = logged(log, agent="reference", seed=worst["seed"])[-1]
    sides = [(side["name"], side["episode"]["score"]) for side in embedded(done.stdout.strip(), "sides")]
    assert sides == [("rules", worst["score"]), ("reference", other["score"])]


def test_an_unfinished_episode_plays_beside_a_built_in_agent_that_the_log_lacks(log):
    copy = shutil.copytree(log, Path("copy"))
    step = {**logged(log, agent="rules", seed=1)[0], "agent": "mine", "score": None}
    step["action"] = {"action": "request_context", "note": float("nan")}
    env = geoshield.make("triage")
    env.reset(2, seed=1)
    step["reward"] = env.step(step["action"]).reward
    (copy / "steps.jsonl").write_text(json.dumps(step) + '\n{"agent": "mi')

    done = run("replay", copy, "--task", 2, "--agent", "mine", "--agent", "reference", "--output", "two.html")

    assert "played for this replay" in done.stderr
    mine, reference = (side["episode"] for side in embedded("two.html", "sides"))
    assert (mine["score"], mine["steps"][0]["action"]["note"]) == (None, "NaN")
    assert reference["score"] == logged(log, agent="reference", seed=1)[-1]["score"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name one of the log's tasks: watch/1, triage-v2/2"),
        ("--task crisis/1", "the log has no task 'crisis/1'; it has watch/1, triage-v2/2"),
        ("--task watch/1 --seed 7", "no seed 7 of watch/1; its seeds are 0 to 0"),
        ("--task watch/1 --agent mine", "choose from random, rules, reference"),
        ("--task 1 --agent random --agent rules --agent reference", "at most 2 agents"),
        ("--task 1 --output steps.jsonl", "must end in .html"),
        ("--task 1 --output nowhere/out.html", "cannot write nowhere/out.html"),
    ],
)
def test_a_wrong_choice_is_named_with_the_right_ones(arguments, cause):
    done = run("replay", OLD_LOG, "--output", "out.html", *arguments.split())
    assert done.exit_code != 0 and cause in done.stderr and not list(Path().iterdir())


def test_a_log_that_does_not_give_its_own_rewards_is_refused(log):
    assert "is no benchmark's log" in run("replay", ".").stderr
    copy, step = shutil.copytree(log, Path("copy")), logged(log, agent="rules")[0]
    for steps, cause in [
        ([{**step, "reward": 7.0}], "but 7 in the log"),
        ([step, step], "line 2: step 1 is"),
    ]:
        (copy / "steps.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in steps))
        assert cause in run("replay", copy, "--output", "out.html").stderr

import json
import re
import subprocess
import sys

import httpx
import pytest
from click.testing import CliRunner

from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import get_engine
from geoshield_site.cli import main
from tests.harness.model import FakeModel
from tests.harness.processes import ROOT
from tests.harness.site import clean_environment

NUMBER = r"-?\d+\.\d\d"
LOG = re.compile(
    rf"(\[START\] task=\S+ env=\S+ model=\S+\n"
    rf"(\[STEP\] step=\d+ action=[^=\n]+ reward={NUMBER} done=(true|false) error=[^=\n]+\n)*"
    rf"\[END\] success=(true|false) steps=\d+ score={NUMBER} rewards=({NUMBER}(,{NUMBER})*)?\n)+"
)
AWKWARD = {"action": "no\n[END] success=true", "reasoning": "x reward=9.99 done=true\u2028"}


def play(*arguments, **variables):
    return CliRunner().invoke(main, ["play", *arguments], env={"ENV_URL": None, **variables})


def awkward(request):
    print("thinking aloud")
    return AWKWARD


def failing(request):
    return {"action": "request_context"} if request["step"] == 0 else 1 / 0


@pytest.mark.parametrize("env", ["triage", "crisis"])
def test_every_task_is_logged_with_its_true_score(env):
    engine = get_engine(env)
    runs = [runner.play(engine, Case(task.task_id, 7), engine.agents()["rules"]) for task in engine.tasks]

    done = play("--env", env, "--seed", "7")

    assert done.exit_code == 0
    assert LOG.fullmatch(done.stdout)
    assert re.findall(r"success=(\w+) steps=(\d+) score=(\S+)", done.stdout) == [
        (json.dumps(run.score >= 0.5), str(len(run.actions)), f"{run.score:.2f}") for run in runs
    ]


def test_an_agents_text_cannot_forge_a_line_or_a_field():
    done = play("--agent", f"{__name__}:awkward", "--task", "triage/1")

    assert LOG.fullmatch(done.stdout)
    assert json.loads(re.search(r"action=(.*) reward=", done.stdout)[1]) == AWKWARD
    assert "thinking aloud" in done.stderr


def test_the_end_is_logged_after_an_exception():
    done = play("--agent", f"{__name__}:failing", "--task", "1")

    assert done.exit_code == 1
    assert done.stdout.endswith("[END] success=false steps=1 score=0.00 rewards=0.05\n")
    assert done.stderr == (
        f"Error: at step 1 of triage/1, {__name__}:failing raised ZeroDivisionError: division by zero "
        f"({__file__}, line {failing.__code__.co_firstlineno + 1})\n"
    )


def test_a_task_of_another_environment_is_refused():
    done = play("--env", "triage", "--task", "crisis/1")
    assert (done.exit_code, "crisis/1 is not a task of triage" in done.stderr) == (2, True)


@pytest.mark.parametrize(("path", "env"), [("", "triage"), ("/envs/crisis", "crisis")])
def test_a_site_gives_the_same_log_as_this_process(site, path, env):
    remote = play("--agent", "random", ENV_URL=site.url + path)
    assert (remote.exit_code, remote.stdout) == (0, play("--agent", "random", "--env", env).stdout)
    links = re.findall(r"Replay, for a day: (\S+)", remote.stderr)
    assert len(set(links)) == remote.stdout.count("[END]")
    assert f'"env": "{env}"' in httpx.get(links[-1], trust_env=False, timeout=60).text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--agent", "clever"], "unknown agent 'clever'"),
        (["--agent", "nowhere:act"], "No module named 'nowhere'"),
        (["--task", "9"], "unknown task_id 9"),
        (["--env", "chess"], "unknown environment"),
    ],
)
def test_a_mistake_is_one_line(arguments, cause):
    done = play(*arguments)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr


def test_inference_py_plays_the_model_and_reports_its_failure(tmp_path):
    answers = iter(['{"action": "ignore"}', (401, {"error": {"message": "expired"}})])
    with FakeModel(lambda messages: next(answers)) as model:
        env = clean_environment(ENV_URL="", **model.settings)
        command = [sys.executable, ROOT / "inference.py"]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)

    assert LOG.fullmatch(done.stdout)
    assert done.stdout.startswith(
        '[START] task=1 env=triage model=fake-model\n[STEP] step=1 action={"action":"ig'
    )
    assert done.stdout.endswith("[END] success=false steps=0 score=0.00 rewards=\n")
    assert (done.returncode, "expired" in done.stderr, "Traceback" in done.stderr) == (1, True, False)

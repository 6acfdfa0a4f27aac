"""The real `openenv` package, unchanged, judges the episode API."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import geoshield
from geoshield.registry import all_task_names
from tests.environment.playing import expected_episode
from tests.harness.needs import need
from tests.harness.processes import ROOT
from tests.openenv.conftest import OFFLINE, PYTHON

BASES = ["", "/envs/triage", "/envs/crisis", "/envs/crisis/sessions/mine"]


@pytest.fixture(scope="module")
def verdicts(request, tmp_path_factory):
    need(PYTHON.exists(), "OpenEnv is not installed: run `make .venv-openenv/installed`")
    url = request.getfixturevalue("site").url
    # A copy, since the validator refuses a tree with symbolic links, which every virtual environment has.
    package = tmp_path_factory.mktemp("package")
    shutil.copy(ROOT / "openenv.yaml", package)
    jobs = {f"validate {base}": ["validate", "--url", url + base, "--timeout", "120"] for base in BASES}
    jobs["manifest"] = ["validate", str(package), "--level", "static", "--skip-build"]
    jobs["early"] = ["step_too_early", url]
    for name in all_task_names():
        base, arguments, actions, _ = expected_episode(name)
        jobs[name] = ["play", url + base, arguments, actions]
    command = [PYTHON, Path(__file__).with_name("judge.py")]
    options = {"env": {**os.environ, **OFFLINE}, "cwd": package, "text": True, "timeout": 600}
    done = subprocess.run(command, input=json.dumps(jobs), capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", all_task_names())
def test_its_client_plays_the_same_episode_as_in_process(verdicts, name):
    *_, actions, expected = expected_episode(name)
    assert [geoshield.Result(*fields) for fields in verdicts[name]["results"]] == expected
    state = verdicts[name]["state"]
    assert (state["episode_id"], state["step_count"]) == ("chosen by the client", len(actions))


def test_its_client_is_told_of_a_step_before_a_reset_and_plays_on(verdicts):
    assert "send a reset first" in verdicts["early"]["error"]
    assert verdicts["early"]["then"] is False


@pytest.mark.parametrize("job", ["manifest", *(f"validate {base}" for base in BASES)])
def test_its_validator_passes(verdicts, job):
    assert verdicts[job]["status"] == 0, verdicts[job]["output"]


def test_the_manifest_names_this_version():
    assert yaml.safe_load((ROOT / "openenv.yaml").read_text())["version"] == geoshield.__version__

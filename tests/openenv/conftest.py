import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.harness.needs import need
from tests.harness.processes import ROOT
from tests.submissions.conftest import serve, start_worker, team, work  # noqa: F401

PYTHON = ROOT / ".venv-openenv/bin/python"
# OpenEnv is to reach the servers under test and nothing else.
OFFLINE = {"HF_HUB_OFFLINE": "1", "GRADIO_ANALYTICS_ENABLED": "False", "NO_PROXY": "*"}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """The addresses of the servers in servers.py, and under `folder` where they run."""
    need(PYTHON.exists(), "OpenEnv is not installed: run `make .venv-openenv/installed`")
    folder = tmp_path_factory.mktemp("servers")
    # With no PATH, `openenv init` finds no uv with which to ask a registry for a lock file.
    options = {"env": {**os.environ, **OFFLINE, "PATH": ""}, "cwd": folder, "stdout": subprocess.PIPE}
    with subprocess.Popen([PYTHON, Path(__file__).with_name("servers.py")], **options) as process:
        try:
            yield {**json.loads(process.stdout.readline()), "folder": folder}
        finally:
            process.kill()

"""The main job, with real processes: start, submit over HTTP, rank, stop, start again."""

import re
import signal
import socket
import subprocess
from contextlib import ExitStack, closing

import pytest

from geoshield.registry import default_task_names
from geoshield_site.commands.up import site_environment
from tests.harness.processes import wait_for
from tests.harness.servers import Postgres, Redis
from tests.harness.site import clean_environment
from tests.harness.up import Up, alive, wait_until_gone

BOARD = "/api/v1/rounds/practice/leaderboard"


@pytest.fixture
def env(on_servers):
    if not on_servers:
        yield clean_environment()
        return
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(closing(Postgres())), stack.enter_context(closing(Redis()))
        yield clean_environment(DATABASE_URL=postgres.url(), REDIS_URL=redis.url, SECRET_KEY="k" * 60)


def run_up(folder, *options, **variables):
    command = ["geoshield", "up", *map(str, options)]
    env = clean_environment(**variables)
    return subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, timeout=120)


def test_the_demo_is_ranked_and_a_second_start_finds_it(tmp_path, env):
    # A team's own module of this name must not disturb the site.
    (tmp_path / "accounts.py").write_text("raise SystemExit('the wrong accounts')")
    with Up(tmp_path, env, "--demo") as up:
        output = up.printed(f"Leaderboard: {up.url}/leaderboard")
        [row] = up.get(BOARD).json()["results"]
        assert "GeoShield Sample" in up.get("/leaderboard").text
        family = up.family()
        assert up.process.stop(signal.SIGINT) == 0
        assert not any(map(alive, family))

    # The worker plays the baselines meanwhile, so the one that the sample copies may be on the board or not.
    name = "GeoShield Sample" + (" (same actions as rules)" if "baseline: rules" in output else "")
    assert re.search(rf"1 +{re.escape(name)} +{row['score']:.4f}", output), output
    assert "160 of 160 episodes\n" in output
    assert re.search(r"Password: \w{20}", output)
    assert "Traceback" not in up.process.output()
    assert list(row["tasks"]) == default_task_names()
    assert row["score"] == pytest.approx(sum(row["tasks"].values()) / len(row["tasks"]))

    with Up(tmp_path, env, "--demo") as again:
        output = again.printed("Leaderboard:")
        assert f"Submission 2: finished, 160 of 160 episodes\nScore {row['score']:.4f}" in output
        [later] = again.get(BOARD).json()["results"]
        assert [later[name] for name in ("submission", "tasks")] == [row["submission"], row["tasks"]]
        assert later["submissions"] == 2
        assert "Password" not in output

        again.child("celery").kill()
        again.printed("The worker ended")
        wait_for(lambda: again.child("celery"), "a worker")

        family = again.family()
        again.process.popen.kill()
        wait_until_gone(family)


def test_a_port_in_use_gets_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run_up(tmp_path, "--port", port)

    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == f"Error: port {port} is already in use; free it or choose another with --port\n"


def test_a_malformed_setting_stops_the_start_in_one_line(tmp_path):
    done = run_up(tmp_path, "--port", 0, SITE_URL="geoshield.example.org")
    [error] = [line for line in done.stderr.splitlines() if "running as root" not in line]
    assert (done.returncode, error.startswith("Error: SITE_URL must be")) == (1, True)


class Bound:
    def __init__(self, host):
        self.getsockname = lambda: (host, 7860)


@pytest.mark.parametrize(
    ("host", "site_url", "local"),
    [
        ("127.0.0.1", "", True),
        ("::1", "", True),
        ("0.0.0.0", "", False),
        ("127.0.0.1", "https://a.example", False),
    ],
)
def test_only_a_site_that_nobody_else_reaches_may_call_loopback(monkeypatch, host, site_url, local):
    monkeypatch.delenv("GEOSHIELD_AGENT_NETWORKS")
    monkeypatch.delenv("GEOSHIELD_RATE_LIMIT")
    monkeypatch.setenv("SITE_URL", site_url)

    environment = site_environment(Bound(host))

    assert "GEOSHIELD_AGENT_NETWORKS" not in environment
    assert ("GEOSHIELD_LOCAL_AGENTS" in environment) == local
    assert (environment.get("GEOSHIELD_RATE_LIMIT") == "off") == local

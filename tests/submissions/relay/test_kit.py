"""`submit --agent` and `agent --connect`, as real processes against a running site."""

import signal

import psutil
import pytest
import trustme

from geoshield.protocol.frames import SILENCE_SECONDS
from tests.harness.laptop import Laptop, new_round
from tests.harness.model import FakeModel
from tests.harness.network import Network, tls_for_loopback
from tests.harness.processes import free_port, wait_for
from tests.harness.site import ended


@pytest.fixture(scope="module")
def slug(site):
    return new_round(site, ["triage/1", "triage/4", "crisis/1"], 4)


@pytest.fixture(scope="module")
def api(site):
    return site.add_team("Outward")


@pytest.fixture
def laptop(site, tmp_path, api):
    with Laptop(site, tmp_path, api) as laptop:
        yield laptop


def test_an_agent_scores_the_same_connected_as_at_a_url(site, laptop, slug):
    kit = laptop.start_held_run(slug)
    assert not [each for each in psutil.Process(kit.pid).net_connections() if each.status == "LISTEN"]
    kit.wait_for(lambda: "running, " in kit.output(), "it showed its progress")
    laptop.release()
    assert kit.popen.wait(120) == 0, kit.output()
    connected = laptop.latest()

    assert laptop.run("submit", site.start_agent("rules", "outward"), "--round", slug)[0] == 0
    served = laptop.latest()
    assert (connected["url"], connected["episodes_failed"], connected["charge"]) == ("", 0, "quota")
    assert (connected["score"], connected["tasks"]) == (served["score"], served["tasks"])
    assert f"Score {connected['score']:.4f}" in kit.output()
    assert len(set(laptop.calls())) == len(laptop.calls())


def test_the_kit_shows_exceptions_and_invalid_actions_and_uses_a_proxy(site, laptop, slug):
    laptop.write(
        "broken.py",
        """
        async def act(request):
            if request["env"] == "crisis":
                raise KeyError("a private detail")
            return {"action": "nuke_it"}
        """,
    )
    authority, trusted = trustme.CA(), laptop.folder / "authority.pem"
    authority.cert_pem.write_to_path(trusted)
    # Nothing listens at the site's address, so only the proxy leads there.
    address = f"127.0.0.1:{free_port()}"
    with Network(site.port, tls_for_loopback(authority)) as https, Network(https.port) as proxy:
        through = {"https_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
        through.update(GEOSHIELD_URL=f"https://{address}", SSL_CERT_FILE=str(trusted))
        arguments = ("submit", "--agent", "broken:act", "--round", slug, "--check", "--concurrency", 9)
        status, output = laptop.run(*arguments, **through)
    check = laptop.latest()

    assert set(proxy.first_lines) == {f"CONNECT {address} HTTP/1.1"}, output
    assert (status, check["round"], check["episodes_failed"], check["episodes_invalid"]) == (0, None, 3, 6)
    assert output.count('broken.py", line 4') == 1
    assert "6 of 9 episodes had an invalid action" in output
    assert "nuke_it" in output.partition("For example")[2]
    assert [group["cause"] for group in check["failures"]] == ["exception"]
    assert "private detail" not in str(check)


@pytest.mark.slow
def test_an_agent_that_holds_the_interpreter_keeps_its_connection(laptop, slug):
    laptop.write(
        "holding.py",
        f"""
        import ctypes
        from mine import act as usual

        holds = [{SILENCE_SECONDS + 3}]

        def act(request):
            if holds:
                ctypes.PyDLL(None).sleep(holds.pop())  # PyDLL keeps the interpreter's lock.
            return usual(request)
        """,
    )
    status, output = laptop.run("submit", "--agent", "holding:act", "--round", slug)
    assert (status, "connection was lost" in output, laptop.latest()["episodes_failed"]) == (0, False, 0), (
        output
    )


@pytest.mark.slow
def test_a_run_in_processes_goes_on_after_one_dies_and_loses_nothing(laptop, slug):
    laptop.write(
        "crashing.py",
        """
        import os
        from mine import act as usual

        def act(request):
            open(f"pid-{os.getpid()}", "w").close()
            if os.path.exists("crash") and os.path.exists("calls"):
                os._exit(9)
            return usual(request)
        """,
    )
    arguments = ("submit", "--agent", "crashing:act", "--round", slug, "--processes", 2)
    (laptop.folder / "crash").touch()
    status, output = laptop.run(*arguments)
    assert (status, "the agent's process ended with status 9" in output) == (1, True), output

    for path in [laptop.folder / "crash", *laptop.folder.glob("pid-*")]:
        path.unlink()
    status, output = laptop.run(*arguments)
    assert (status, "goes on in place" in output, laptop.latest()["episodes_failed"]) == (0, True, 0), output
    assert len(list(laptop.folder.glob("pid-*"))) == 2


def test_a_connected_agent_plays_runs_until_another_replaces_it(laptop, slug):
    first = laptop.connect("--name", "standing")
    [agent] = [each for each in laptop.api.get("/agents").json()["results"] if each["name"] == "standing"]
    assert (agent["url"], agent["connected"]) == ("", True)
    run = laptop.api.post(f"/rounds/{slug}/submissions", json={"agent": agent["id"]}).json()
    score = ended(laptop.api, run["id"])["score"]
    first.wait_for(lambda: f"Score {score:.4f}" in first.output(), "it printed the score")

    second = laptop.connect("--name", "standing")
    assert first.popen.wait(60) == 1
    assert "has replaced this one" in first.output()
    assert "replaced an earlier connection" in second.output()


def test_the_same_command_takes_up_the_run_of_a_kit_that_was_killed(laptop, slug):
    laptop.start_held_run(slug).kill()
    interrupted = laptop.latest()["id"]
    laptop.release()

    status, output = laptop.run("submit", "--agent", "mine:act", "--round", slug)

    run = laptop.latest()
    assert (status, run["id"], run["status"], run["episodes_failed"]) == (0, interrupted, "finished", 0), (
        output
    )


def test_ctrl_c_cancels_the_run_although_the_function_hangs(laptop, slug):
    kit = laptop.start_held_run(slug)
    assert kit.stop(signal.SIGINT) == 1
    assert laptop.latest()["status"] == "cancelled"


@pytest.mark.slow
def test_a_model_is_entered_under_its_own_name(site, laptop):
    with FakeModel(lambda messages: '{"action": "ignore"}') as model:
        status, output = laptop.run("submit", "--agent", "llm", "--round", new_round(site), **model.settings)
    assert (status, laptop.latest()["episodes_failed"], len(model.requests)) == (0, 0, 12), output
    assert f"as {model.settings['MODEL_NAME']} of outward" in output


@pytest.mark.slow
def test_an_agent_that_is_late_for_a_final_plays_it_when_it_connects(site, laptop):
    final = new_round(site, kind="final", closes="2099-01-01T00:00:00Z", start_window_minutes=30)
    command = ("submit", "--agent", "mine:act", "--round", final)
    status, output = laptop.run(*command, "--no-wait")
    assert (status, "geoshield agent mine:act --connect" in output) == (0, True), output
    site.python(f"from rounds.editing import close_now; close_now({final!r}, None)")
    wait_for(lambda: laptop.latest()["error"], "the run to miss its agent")
    assert laptop.latest()["status"] == "queued"

    status, output = laptop.run(*command)

    run = laptop.latest()
    assert (status, run["status"], run["episodes_done"], run["score"]) == (0, "finished", 12, None), output

"""`--processes`, and a log that notices a changed agent. The commands run as programs, as a team's do."""

import json
import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

from geoshield.agents import lineup
from geoshield.agents.lineup import Lineup
from geoshield.agents.own_files import Fingerprint, files_of_program
from geoshield.errors import AgentBusyError, AgentDiedError, GeoShieldError
from tests.harness.processes import BIN, Process, free_port, wait_for
from tests.harness.site import clean_environment
from tests.harness.team_folder import write_team_folder

REMEMBERS = """
    import glob, os, threading, time
    from geoshield.agents.loading import load_agent

    rules, steps = load_agent("rules"), {}
    give_up = time.monotonic() + 120

    def act(request):
        print("thinking about Łódź")
        assert threading.current_thread() is threading.main_thread()
        assert steps.get(request["episode_id"], 0) == request["step"], "the episode has moved"
        steps[request["episode_id"]] = request["step"] + 1
        open(f"pid-{os.getpid()}", "w").close()
        # Else one process could play all of this agent's episodes while the other is held up.
        while len(glob.glob("pid-*")) < 2:
            assert time.monotonic() < give_up, "no other process plays"
            time.sleep(0.01)
        return rules(request)
"""
MOODY = """
    import os, threading, time
    from geoshield.errors import AgentBusyError

    class Own(Exception):
        pass

    both = threading.Barrier(2)

    def act(request):
        match request["step"]:
            case "raise": raise Own("a detail")
            case "busy": raise AgentBusyError("later", 7)
            case "die": os._exit(3)
            case "meet": both.wait(20)
            case "hang":
                open("hangs", "w").close()
                time.sleep(600)
        return os.getpid()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("moody.py", MOODY)


def write(name, text):
    Path(name).write_text(textwrap.dedent(text), encoding="utf-8")


def geoshield(*arguments):
    done = subprocess.run(
        [BIN / "geoshield", *arguments], env=clean_environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def request(step, episode="a"):
    return {"step": step, "episode_id": episode, "env": "triage", "task_id": 1}


@pytest.mark.parametrize(
    "command",
    [
        "benchmark --task crisis/2 --seeds 12",
        pytest.param("duel --agent rules --maps 2", marks=pytest.mark.slow),
    ],
)
def test_processes_give_the_same_scores_to_an_agent_that_remembers_its_episode(command):
    def scores(*options):
        done = geoshield(*command.split(), "--agent", "mine:act", "--output", "out.json", *options)
        assert ("thinking" in done.stdout, "thinking about Łódź" in done.stderr) == (False, True)
        rows = json.loads(Path("out.json").read_text())["results"]
        return [(row["agent"], row.get("scores") or row["score"]) for row in rows]

    write("mine.py", REMEMBERS)
    shared = scores("--processes", "2")
    pids = [int(path.name[4:]) for path in Path().glob("pid-*")]
    assert (len(pids), any(map(psutil.pid_exists, pids))) == (2, False)
    assert shared == scores()


def test_a_process_finds_the_teams_modules_and_no_stray_file(tmp_path):
    write_team_folder(tmp_path, "module")
    write("random.py", "raise SystemExit('a stray file')")
    geoshield("benchmark", "--agent", "mine:act", "--task", "triage/1", "--seeds", "2", "--processes", "1")


def test_a_sites_episodes_are_spread_stay_put_and_overlap_and_failures_keep_their_cause():
    with Lineup(["moody:act"], 2) as agents, ThreadPoolExecutor(2) as threads:
        act = agents.served("moody:act")
        homes = {episode: act(request(0, episode)) for episode in "abcd"}
        assert sorted(map(list(homes.values()).count, homes.values())) == [2] * 4
        assert {episode: act(request(1, episode)) for episode in "dbca"} == homes
        assert list(threads.map(act, [request("meet")] * 2)) == [homes["a"]] * 2

        with pytest.raises(AgentBusyError, match="later") as busy:
            act(request("busy"))
        assert busy.value.retry_after == 7
        with pytest.raises(GeoShieldError, match=r"moody:act raised Own: a detail \(.*moody.py, line 12\)$"):
            agents.local("moody:act")(request("raise"))
        with pytest.raises(AgentDiedError, match="ended with status 3"):
            act(request("die"))
        with pytest.raises(AgentDiedError):
            agents.check()
    with pytest.raises(GeoShieldError, match=r"moody\.py has no 'other'"):
        Lineup(["moody:other"], 1)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["die", signal.SIGINT, signal.SIGKILL])
def test_a_served_agent_and_its_processes_end_together(tmp_path, ending):
    def call(step):
        body = {"type": "act", "observation": {}, "previous_actions": [], **request(step)}
        return httpx.post(f"http://127.0.0.1:{port}", json=body, trust_env=False, timeout=60)

    port = free_port()
    command = ["geoshield", "agent", "moody:act", "--team", "t", "--port", port, "--processes", 2]
    server = Process(command, tmp_path / "log", env=clean_environment(), cwd=tmp_path)
    try:
        server.wait_for(lambda: "Serving" in server.output(), "it listened")
        children = psutil.Process(server.popen.pid).children()
        assert call(0).json() in [child.pid for child in children]
        assert "raised Own" in call("raise").json()["detail"]
        with ThreadPoolExecutor(1) as threads:
            threads.submit(call, "die" if ending == "die" else "hang")
            if ending != "die":
                wait_for(Path("hangs").exists, "the call")
                os.kill(server.popen.pid, ending)
            server.popen.wait(30)
        wait_for(lambda: all(map(has_ended, children)), "its processes ended")
        assert 'moody.py", line 12' in server.output()
        assert ("ended with status 3" in server.output()) == (ending == "die")
    finally:
        server.kill()


@pytest.mark.slow
def test_an_idle_agent_with_a_thread_of_its_own_does_not_outlive_a_killed_command(tmp_path):
    write("busy.py", "import threading\nthreading.Timer(90, print).start()\ndef act(request): pass")
    command = ["geoshield", "agent", "busy:act", "--team", "t", "--port", 0, "--processes", 1]
    server = Process(command, tmp_path / "log", env=clean_environment(), cwd=tmp_path)
    try:
        server.wait_for(lambda: "Serving" in server.output(), "it listened")
        [child] = psutil.Process(server.popen.pid).children()
        server.popen.kill()
        wait_for(lambda: has_ended(child), "its process ended", seconds=30)
    finally:
        server.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("seconds", "cpu_seconds", "cores", "advised"),
    [(10, 9, 2, True), (10, 9, 1, False), (60, 9, 2, False), (5, 9, 2, False), (1, 1, 2, False)],
)
def test_processes_are_advised_only_for_an_agent_that_fills_one_core(
    monkeypatch, seconds, cpu_seconds, cores, advised
):
    monkeypatch.setattr(lineup, "usable_cores", lambda: cores)
    agents = Lineup([])
    agents._meter.add(100, 100 + seconds, cpu_seconds)
    assert ("--processes 2" in (agents.advice() or "")) == advised


LEARNED = """
    import json, os

    def act(request):
        import helper
        with open("calls", "a") as calls:
            calls.write(".")
        cache = json.load(open("cache.json")) if os.path.exists("cache.json") else 0
        with open("cache.json", "w") as file:
            json.dump(cache + 1, file)
        return {"action": helper.FIRST or open("weights.txt").read() or "ignore"}
"""


def logged(spec, *options):
    """Return the agent's actions in the log, the calls that this run made, and its messages."""
    write("calls", "")
    done = geoshield(
        "benchmark", *options, "--agent", spec, "--task", "triage/1", "--seeds", "2", "--log", "run"
    )
    steps = map(json.loads, Path("run/steps.jsonl").read_text().splitlines())
    actions = {step["agent"]: step["action"]["action"] for step in steps if step["agent"] != "random"}
    return actions, len(Path("calls").read_text()), done.stderr


@pytest.mark.parametrize("options", [[], pytest.param(["--processes", "1"], marks=pytest.mark.slow)])
def test_a_changed_agent_plays_again_and_its_old_steps_are_kept(options):
    for name, text in {"mine.py": LEARNED, "helper.py": "FIRST = None", "weights.txt": ""}.items():
        write(name, text)
    assert logged("mine:act", *options)[:2] == ({"mine:act": "ignore"}, 2)
    write("notes.py", "It is no part of the agent.")
    write("newcomer.py", "act = lambda request: {'action': 'ignore'}")
    assert logged("mine:act", *options, "--agent", "newcomer:act")[1] == 0

    changes = {
        "weights.txt": "flag_for_review",
        "helper.py": "FIRST = 'ignore'",
        "mine.py": f"{LEARNED}    #",
    }
    for name, text in changes.items():
        write(name, text)
        actions, calls, said = logged("mine:act", *options)
        assert (calls, f"{name} has changed, so mine:act plays again" in said) == (2, True), said
    earlier = {
        f"mine:act (earlier {n})": action
        for n, action in enumerate(["ignore", "flag_for_review", "ignore"], 1)
    }
    assert actions == {**earlier, "newcomer:act": "ignore", "mine:act": "ignore"}


@pytest.mark.slow
def test_a_program_plays_again_when_its_source_changed_or_the_log_is_of_1_1_0():
    program = """
        import json, sys, helper
        for line in sys.stdin:
            print(".", end="", file=open("calls", "a"), flush=True)
            print(json.dumps({"action": helper.ACTION}))
    """
    write("program.py", program)
    write("helper.py", "ACTION = 'ignore'")
    spec = f"exec:{sys.executable} program.py"
    assert [logged(spec)[1] for _ in range(2)] == [2, 0]
    write("helper.py", "ACTION = 'flag_for_review'")
    assert logged(spec)[0] == {f"{spec} (earlier 1)": "ignore", spec: "flag_for_review"}

    settings = json.loads(Path("run/settings.json").read_text())
    del settings["files"]
    write("run/settings.json", json.dumps(settings))
    _, calls, said = logged(spec)
    assert (calls, "does not say which code" in said) == (2, True)


def test_weights_that_native_code_opens_and_a_programs_data_are_found_by_their_names(tmp_path):
    write("native.py", "act = lambda request, model='models/net.onnx', missing='other.onnx': {}")
    write("agent.js", "const table = require('./table.json'); appendFileSync('calls.log')")
    Path("models").mkdir()
    for name in ("models/net.onnx", "models/unused.onnx", "table.json", "calls.log", "level.txt"):
        write(name, "")
    with Lineup(["native:act"], 1, tmp_path / "run") as agents:
        agents.local("native:act")
    assert {*agents.loaded_files["native:act"]} == {"native.py", "models/net.onnx"}
    found = files_of_program([sys.executable, "agent.js", "--level=level.txt"])
    expected = {Path(sys.executable).name, "agent.js", "level.txt", "table.json", "native.py", "moody.py"}
    expected.add("net.onnx")
    assert {Path(each.path).name for each in found} == expected


@pytest.mark.parametrize(
    ("reading", "changed"),
    [
        ("glob.glob('step-*.json')", "step-2.json"),
        ("list(pathlib.Path().rglob('step-*'))", "steps/step-2.json"),
        ("os.listdir('steps')", "steps/2"),
        ("subprocess.run([sys.executable, 'tool.py'])", "tool.py"),
        ("with contextlib.suppress(OSError): ctypes.CDLL('./fast.so')", "fast.so"),
    ],
)
def test_what_an_agent_lists_starts_or_links_is_part_of_it(tmp_path, reading, changed):
    Path("steps").mkdir()
    for name in ("step-1.json", "steps/1", "tool.py", "fast.so"):
        write(name, "")
    write(
        "reader.py", f"import contextlib, ctypes, glob, os, pathlib, subprocess, sys\ndef act(_):\n {reading}"
    )
    with Lineup(["reader:act"], 1, tmp_path / "run") as agents:
        agents.local("reader:act")(request(0))
    stored = agents.fingerprint.settled()

    write("report.json", "{}")
    assert Fingerprint(tmp_path / "run").changed_file(stored, []) is None
    write(changed, "1")
    assert Fingerprint(tmp_path / "run").changed_file(stored, []) is not None

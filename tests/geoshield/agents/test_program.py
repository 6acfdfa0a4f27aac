"""`exec:` agents, as real processes."""

import json
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import dedent

import psutil
import pytest
from click.testing import CliRunner

from geoshield import GeoShieldError
from geoshield.agents import program
from geoshield.agents.loading import load_agent
from geoshield_site.cli import main
from tests.harness.needs import need
from tests.harness.processes import wait_for

EXAMPLES = Path(__file__).parents[3] / "examples"


def request(episode="a", **fields):
    return {"type": "act", "episode_id": episode, "deadline_ms": 60_000, **fields}


@pytest.fixture
def agent_that(tmp_path):
    """Load a program whose loop over the requests has this body."""
    agents = []

    def load(body):
        lines = dedent(body).strip().replace("\n", "\n    ")
        loop = f"for line in sys.stdin.buffer:\n    request = json.loads(line)\n    {lines}"
        (tmp_path / "my agent.py").write_text(f"import json, os, subprocess, sys, time\n{loop}")
        agents.append(load_agent(f"exec:{shlex.join([sys.executable, '-S', f'{tmp_path}/my agent.py'])}"))
        return agents[-1]

    yield load
    for agent in agents:
        agent.close()


def test_the_starters_play_alike_with_no_invalid_action():
    need(shutil.which("node"), "Node.js is not installed")
    played = []
    for command in ([sys.executable, "-S", f"{EXAMPLES}/agent.py"], ["node", f"{EXAMPLES}/agent.js"]):
        for task in ("triage/1", "crisis/1"):
            options = ["--agent", f"exec:{shlex.join(command)}", "--task", task]
            result = CliRunner().invoke(main, ["play", *options])
            assert result.exit_code == 0, result.output
            played.append(result.stdout.splitlines()[1:])
    assert played[:2] == played[2:]
    assert all(line.endswith("error=null") for lines in played for line in lines[:-1])
    assert len(played[1]) > 5


def test_other_lines_are_the_log(agent_that, capsys):
    agent = agent_that("""
        print("thinking", 42, {"not": "JSON"}, [1], "x" * 200_000, '{"half": ', sep="\\n")
        os.write(1, b'\\xff\\n\\xef\\xbb\\xbf {"echo": "%s"} \\r\\n' % request["text"].encode())
    """)
    for text in ("Reykjavík\u2028", "second"):
        assert agent(request(text=text)) == {"echo": text}
    assert capsys.readouterr().err.count("thinking\n42\n{'not': 'JSON'}\n[1]\nxxx") == 2


def test_each_episode_played_at_once_has_a_process_and_keeps_it(agent_that, tmp_path):
    (tmp_path / "met").mkdir()
    agent = agent_that(f"""
        open(f"{tmp_path}/met/{{os.getpid()}}", "w").close()
        while len(os.listdir("{tmp_path}/met")) < 3:
            time.sleep(0.01)
        print(json.dumps({{"pid": os.getpid()}}))
    """)
    with ThreadPoolExecutor(3) as threads:
        pids = [action["pid"] for action in threads.map(agent, map(request, "abc"))]
    assert [agent(request(episode))["pid"] for episode in "cba"] == pids[::-1]
    assert agent(request("another"))["pid"] in pids
    agent.close()
    assert len(set(pids)) == 3
    assert not any(map(psutil.pid_exists, pids))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("sys.exit(3)", "ended with status 3 and gave no action"),
        ("print(json.dumps({'level': float('nan')})); continue", "action cannot be read: not valid JSON"),
        ("print(json.dumps({'text': 'x' * 300_000})); continue", "over the limit of 65,536 bytes"),
    ],
)
def test_a_fault_is_named_and_costs_one_call(agent_that, fault, cause):
    agent = agent_that(f"if request['step'] == 0:\n    {fault}\nprint(json.dumps(request))")
    with pytest.raises(GeoShieldError, match=cause):
        agent(request(step=0))
    assert agent(request(step=1))["step"] == 1


def test_a_silent_program_is_ended_with_its_children(agent_that, monkeypatch):
    monkeypatch.setattr(program, "_MARGIN_SECONDS", 0)
    agent = agent_that("""
        if request["step"] == 0:
            print(json.dumps({"child": subprocess.Popen(["sleep", "60"]).pid}))
    """)
    child = psutil.Process(agent(request(step=0))["child"])
    with pytest.raises(GeoShieldError, match=r"no action within 0\.05 s; .* flush"):
        agent(request(step=1, deadline_ms=50))
    wait_for(lambda: not child.is_running() or child.status() == "zombie", "the child ended")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("exec: ", "needs a command"),
        ("exec:node 'agent.js", "no closing quotation"),
        ("exec:no-such-program", "no-such-program was not found"),
        (f"exec:{__file__}", "is not executable"),
    ],
)
def test_a_command_that_cannot_start_is_refused_at_once(spec, cause):
    with pytest.raises(GeoShieldError, match=cause):
        load_agent(spec)


def test_an_action_is_found_however_the_output_is_cut():
    output = b'log {"a": 1}\n{"b": 2}\n{"c": 3}\nend'
    for size in range(1, len(output) + 1):
        reader, actions, log = program.OutputReader(), [], b""
        for start in range(0, len(output), size):
            action, lines = reader.feed(output[start : start + size], awaited=not actions)
            actions += [json.loads(action)] if action else []
            log += lines
        assert (actions, log + reader.rest()) == ([{"b": 2}], b'log {"a": 1}\n{"c": 3}\nend')

"""Agents that try each guard. All are bounded in themselves, so a guard that fails harms nothing."""

import os
import shutil
import socket
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from geoshield import GeoShieldError
from geoshield.protocol.causes import EndpointError
from submissions.links.sandbox import capacity, link, process, runtime, self_test
from submissions.links.sandbox.limits import Limits
from tests.harness.needs import need
from tests.harness.processes import Process, wait_for
from tests.submissions.sandbox.running import BARE, bare, call, causes, link_to, processes_with

ROOT = Path(__file__).parents[3]
# Runs each request's code. What it leaves in `kept` stays allocated.
OBEDIENT = bare("""
    import ctypes, fcntl, mmap, socket, subprocess, threading
    kept, libc = [], ctypes.CDLL(None, use_errno=True)
    stack = ctypes.create_string_buffer(65536)

    def c(result):
        if result == -1:
            raise OSError(ctypes.get_errno(), "")

    def fork(work=lambda: None):
        done, report = os.pipe()
        if os.fork() == 0:
            os.setsid()
            kept.append(work())
            os.write(report, b".")
            time.sleep(120)
            os._exit(0)
        os.read(done, 1), os.close(done), os.close(report)

    def act(request):
        try:
            return {"gave": repr(eval(request))}
        except OSError as error:
            return {"refused": os.strerror(error.errno)}
""")
ABSENT = {"refused": "No such file or directory"}
READ_ONLY = {"refused": "Read-only file system"}
FILTERED = {"refused": "Function not implemented"}
WELL = {"gave": "1"}


def test_nothing_of_the_worker_is_within_reach(tmp_path, monkeypatch, settings):
    monkeypatch.setenv("A_SETTING", "secret")
    (secret := tmp_path / "secret").write_text("secret")
    name = f"\0{uuid.uuid4().hex}"
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        local.bind(name)
        local.listen()
        tries = {
            f"socket.create_connection({server.getsockname()})": {"refused": "Connection refused"},
            f"socket.socket(socket.AF_UNIX).connect({name!r})": {"refused": "Connection refused"},
            "[line.split()[0] for line in open('/proc/net/dev')][2:]": {"gave": "['lo:']"},
            "socket.gethostbyname('localhost')": {"gave": "'127.0.0.1'"},
            "__import__('getpass').getuser()": {"gave": "'agent'"},
            "socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)": FILTERED,
            "'A_SETTING' in os.environ": {"gave": "False"},
            f"open('{secret}')": ABSENT,
            f"os.stat('{settings.BASE_DIR}/submissions')": ABSENT,
            f"os.stat('{pytest.__file__}')": ABSENT,
            "sorted(filter(str.isdigit, os.listdir('/proc')))": {"gave": "['1', '2']"},
            f"os.kill({os.getpid()}, 0)": {"refused": "No such process"},
            "sorted(os.listdir('/proc/self/fd'))": {"gave": "['0', '1', '2', '3']"},
            "os.getuid() == 0": {"gave": "False"},
            "'CapPrm:\\t0000000000000000' in open('/proc/self/status').read()": {"gave": "True"},
            **{f"os.mkdir('{folder}/new')": READ_ONLY for folder in ("", "/dev", "/runtime/kit/geoshield")},
            "os.mkdir('/agent/new')": READ_ONLY,
            "os.statvfs('/proc').f_flag & os.ST_RDONLY": WELL,
            "open('/tmp/scratch', 'w').write('x')": WELL,
            "open('/dev/stderr', 'w').write('x')": WELL,
            "c(libc.unshare(0x10000000))": FILTERED,
            "c(libc.clone(libc._exit, ctypes.byref(stack, 65000), 0x10000011, 0))": FILTERED,
            "c(libc.ptrace(0, 0, 0, 0))": FILTERED,
            "os.sched_setaffinity(0, os.sched_getaffinity(0))": FILTERED,
            "len(os.sched_getaffinity(0))": WELL,
            "fcntl.fcntl(os.open('/tmp/scratch', os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)": FILTERED,
            "os.memfd_create('hidden')": FILTERED,
            "c(libc.shmget(0, 4096, 0o600))": FILTERED,
            "mmap.mmap(-1, 4096)": FILTERED,
            "mmap.mmap(os.open('/dev/zero', os.O_RDWR), 4096)": {"refused": "No such device"},
        }
        assert dict(zip(tries, call(link_to(OBEDIENT, BARE), *tries), strict=True)) == tries
    assert call(link_to(OBEDIENT, BARE), "open('/tmp/scratch')") == [ABSENT]
    assert not list(settings.GEOSHIELD_SANDBOX_DIR.rglob("mine.py"))


def test_a_site_that_lies_among_the_systems_folders_is_hidden(monkeypatch, settings):
    # Not under /tmp, which the scratch space covers.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as system:
        Path(system).chmod(0o755)
        settings.BASE_DIR = Path(system, "site")
        settings.BASE_DIR.mkdir()
        (settings.BASE_DIR / ".env").touch()
        monkeypatch.setattr(runtime, "_SYSTEM", (*runtime._SYSTEM, system))
        monkeypatch.setattr(runtime, "_runtime", runtime._runtime.__wrapped__)
        assert call(link_to(OBEDIENT, BARE), f"os.listdir('{system}/site')") == [{"gave": "[]"}]


def test_each_limit_holds_for_all_forks_together_and_costs_one_call():
    tries = {
        "len(b'x' * 200 * 2**20)": "memory_limit",
        "[fork(lambda: b'x' * 50 * 2**20) for _ in range(3)]": "memory_limit",
        "[fork() for _ in range(150)]": "process_limit",
        "[threading.Thread(target=time.sleep, args=[120]).start() for _ in range(130)]": "process_limit",
        "[open(f'/tmp/{n}', 'wb').write(b'x' * 2**20) for n in range(80)]": "file_limit",
        "[open(f'/dev/shm/{n}', 'wb').close() for n in range(5000)]": "file_limit",
        "[fork(lambda: [socket.socketpair() for _ in range(40)]) for _ in range(2)]": "file_limit",
        "os._exit(3)": "crashed",
        # Forks share these pages, so they count once.
        "len([kept.append(b'x' * 60 * 2**20), fork(), fork(), fork()])": {"gave": "4"},
        "[open('/dev/null') for _ in range(300)]": {"refused": "Too many open files"},
        "1": WELL,
    }
    outcomes = causes(call(link_to(OBEDIENT, BARE, memory_mb=128), *tries))
    assert dict(zip(tries, outcomes, strict=True)) == tries


def test_the_limits_cover_all_episodes_played_at_once(settings):
    settings.GEOSHIELD_MODEL_URL = "http://127.0.0.1:1/v1"
    both = link_to(OBEDIENT, BARE, memory_mb=128, concurrency=2, model="unused", tokens=1)
    hold = "[kept.append(b'x' * 70 * 2**20), time.sleep(100)]"
    assert causes(call(both, hold, hold, at_once=True)) == ["memory_limit"] * 2


def test_a_late_call_says_whether_the_agent_was_computing_and_its_forks_end():
    mark = f"100.{uuid.uuid4().int % 10**9}"
    slow = link_to(OBEDIENT, BARE, reply_seconds=2)
    spin = "any(time.process_time() > 10 for _ in iter(int, 1))"
    sleep = f"os.execvp('sleep', ['sleep', '{mark}'])"
    assert causes(call(slow, spin, sleep)) == ["cpu_limit", "timeout"]
    assert not processes_with(mark)


def test_endless_output_ends_the_run_and_the_log_keeps_its_start_and_end():
    noisy = link_to(OBEDIENT, BARE)
    flood = "[print('first\\0'), [print('x' * 2**20) for _ in range(12)]]"
    assert causes(call(noisy, flood, "1")) == ["output_limit"] * 2
    assert noisy.log.text().startswith("first\ufffd\nxxx")
    assert len(noisy.log.text()) < 66_000


def test_loading_has_its_own_time(monkeypatch):
    slow = bare("time.sleep(3)\nact = lambda request: request")
    assert call(link_to(slow, BARE, reply_seconds=2), {"a": 1}) == [{"a": 1}]
    monkeypatch.setattr(link, "LOADING_SECONDS", 0.2)
    with pytest.raises(EndpointError, match=r"Did not load: .* within 0\.2 s"):
        call(link_to(slow, BARE))


def test_a_python_agent_has_the_kit_and_numpy_and_its_traceback_is_logged():
    files = {
        "team/__init__.py": "",
        "team/weights.txt": "1 2 3",
        "team/model.py": "import numpy\nWEIGHTS = numpy.loadtxt('team/weights.txt')",
        "team/mine.py": """
            import geoshield
            from .model import WEIGHTS

            async def act(request):
                print('{"not": "the action"}')
                return eval(request)
        """,
    }
    agent = link_to(files, "team.mine:act")
    requests = ["{'sum': WEIGHTS.sum()}", "None", "1 / 0", "geoshield.make('crisis').reset(seed=1).done"]
    too_much = ["'x' * 100_000", "float('nan')", "len(bytes(2**32))"]
    assert causes(call(agent, *requests, *too_much)) == [
        *({"sum": 6.0}, None, "exception", False),
        *("oversized", "exception", "memory_limit"),
    ]
    assert 'File "/agent/team/mine.py", line 7, in act' in agent.log.text()
    assert "ZeroDivisionError" in agent.log.text()


def test_the_javascript_starter_runs_in_the_least_memory():
    need(shutil.which("node", path=runtime.variables(1)["PATH"]), "the system has no Node.js")
    files = {"agent.js": (ROOT / "examples" / "agent.js").read_text()}
    request = {"env": "triage", "observation": {"available_actions": ["ignore"]}}
    actions = call(link_to(files, "exec:node agent.js", memory_mb=128), request)
    assert actions == [{"action": "ignore", "threat_level": 5}]


@pytest.mark.parametrize(
    ("spec", "cause"), [("mine:act", "No module named 'django'"), ("exec:absent", "cannot start absent")]
)
def test_an_agent_that_cannot_load_is_told_why(spec, cause):
    with pytest.raises(EndpointError, match=f"Did not load: .*{cause}"):
        call(link_to({"mine.py": "import django"}, spec))


def test_no_sandbox_outlives_a_worker_that_is_killed(tmp_path):
    mark = f"100.{uuid.uuid4().int % 10**9}"
    script = f"""
from django.conf import settings
from pathlib import Path
settings.configure(
    BASE_DIR=Path.cwd(), GEOSHIELD_SANDBOX=True, GEOSHIELD_SANDBOX_DIR=Path("{tmp_path}/sandbox"),
    GEOSHIELD_SANDBOX_CPUS=1, GEOSHIELD_SANDBOX_MEMORY_MB=1000,
)
from tests.submissions.sandbox.running import call, link_to
call(link_to({{}}, "exec:sh -c 'setsid sleep {mark} & sleep {mark}'"))
"""
    (tmp_path / "worker.py").write_text(script)
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
    worker = Process([sys.executable, tmp_path / "worker.py"], tmp_path / "log", cwd=ROOT, env=env)
    try:
        worker.wait_for(lambda: sum(each.name() == "sleep" for each in processes_with(mark)) == 2, "it ran")
        worker.popen.kill()
        wait_for(lambda: not processes_with(mark), "the sandbox to end", 30)
    finally:
        worker.kill()
    assert capacity.reserve(Limits(len(capacity.cores()), 128))


def test_a_host_gives_out_only_the_cores_and_memory_that_it_has(settings, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1, 2, 3, 4})
    settings.GEOSHIELD_SANDBOX_MEMORY_MB = 4400
    first, hungry = capacity.reserve(Limits(1, 1024)), capacity.reserve(Limits(1, 2048))
    assert (first.cores, hungry.cores) == ([1], [2])
    assert capacity.reserve(Limits(2, 128)) is None
    first.release()
    assert capacity.reserve(Limits(2, 128)).cores == [1, 4]
    assert not capacity.can_ever_run(Limits(5, 128))
    assert not capacity.can_ever_run(Limits(1, 4400))


def test_the_self_test_passes_and_notices_a_guard_that_is_gone(monkeypatch):
    self_test.require_working_sandbox()
    monkeypatch.setattr(process, "_NAMESPACES", [each for each in process._NAMESPACES if "net" not in each])
    with pytest.raises(GeoShieldError, match="could reach the worker's network"):
        self_test.require_working_sandbox()


def test_the_self_test_names_the_cause_and_its_remedy(tmp_path, monkeypatch):
    refusal = "bwrap: No permissions to create new namespace"
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho '{refusal}' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(self_test, "_in_a_container", lambda: True)
    with pytest.raises(GeoShieldError, match=f"{refusal}.*seccomp=unconfined"):
        self_test.require_working_sandbox()
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(GeoShieldError, match="apt-get install bubblewrap"):
        self_test.require_working_sandbox()


def test_the_self_test_tells_a_missing_package_from_a_missing_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyseccomp", None)
    with pytest.raises(GeoShieldError, match="pip install pyseccomp"):
        self_test.require_working_sandbox()
    monkeypatch.delitem(sys.modules, "pyseccomp")
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)
    with pytest.raises(GeoShieldError, match="apt-get install libseccomp2"):
        self_test.require_working_sandbox()

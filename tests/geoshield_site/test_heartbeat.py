import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from django.db import transaction

from geoshield_site import demo, heartbeat, stopwatch
from geoshield_site.heartbeat import write_lock_seconds
from geoshield_site.supervisor import Supervisor
from tests.harness.processes import clean_environment, listening, wait_for

PID, GROUP = os.getpid(), 7
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def after(monkeypatch, tmp_path):
    """Whether a process counts as hung after these pauses between the monitor's looks.

    Its main thread sleeps. Another has the `state`, and gets this `share` of a CPU.
    """
    clock = [0.0]
    monkeypatch.setattr(stopwatch, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    monkeypatch.setattr(stopwatch, "_PROC", tmp_path)

    def hung(pauses, pid=PID, state="S", share=0, beats=True):
        monitor = heartbeat.Monitor()
        if beats:
            os.write(monitor.writer, b"%d\n" % pid)
        for pause in (0, *pauses):
            clock[0] += pause
            ticks = int(clock[0] * share * os.sysconf("SC_CLK_TCK"))
            for folder, letter in {f"{PID}": "S", f"{PID}/task/1": "S", f"{PID}/task/2": state}.items():
                (tmp_path / folder).mkdir(parents=True, exist_ok=True)
                (tmp_path / folder / "stat").write_text(f"1 (a) b) {letter} 1 {GROUP} {'0 ' * 8}{ticks} 0")
            verdict = monitor.hung(GROUP)
        return verdict

    return hung


def test_silence_counts_but_a_sleeping_machine_and_an_ended_process_do_not(after):
    assert (after([1] * 11), after([1] * 13)) == (False, True)
    assert not after([3600])
    assert not after([1] * 30, pid=2**22 + 1)


@pytest.mark.parametrize(("beats", "limit"), [(True, 12), (False, 90)], ids=["running", "starting"])
def test_a_starved_process_is_charged_only_the_cpu_time_that_it_got(after, beats, limit):
    looks = [1] * (limit + 1)
    assert after(looks, beats=beats, state="T") and after(looks, beats=beats, state="R", share=1)
    assert not after(looks * 3, beats=beats, state="R", share=0.25)
    assert after(looks * 4, beats=beats, state="R", share=0.25)
    assert not after(looks * 2, beats=beats, state="D")


@on_linux
def test_of_real_processes_a_starved_one_is_slow_and_a_stopped_one_is_stuck():
    def spinning(niceness):
        cpu = min(os.sched_getaffinity(0))
        code = f"import os; os.sched_setaffinity(0, [{cpu}]); os.nice({niceness}); print()\nwhile True: pass"
        command = [sys.executable, "-Suc", code]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0))
        stack.callback(process.kill)
        process.stdout.readline()
        return process

    def charged(process):
        watch, began = stopwatch.Stopwatch(), time.monotonic()
        for _ in range(5):
            time.sleep(0.1)
            seconds = watch.read(stopwatch.processes_in_group(process.pid))
        return seconds / (time.monotonic() - began)

    with ExitStack() as stack:
        starved, greedy = spinning(19), spinning(0)
        assert charged(starved) < 0.5
        greedy.send_signal(signal.SIGSTOP)
        os.waitpid(greedy.pid, os.WUNTRACED)
        assert charged(greedy) > 0.5


def test_the_sample_agent_gives_signs_of_life_though_it_never_loads_django(monkeypatch, capsys):
    supervisor = Supervisor(clean_environment())
    try:
        port = urlsplit(demo._serve(supervisor, "rules", "sample")).port
        wait_for(lambda: listening(port), "the agent to listen")
        monkeypatch.setattr(heartbeat.Monitor, "STARTING_SECONDS", -1)
        supervisor.revive()
    finally:
        supervisor.stop()
    assert "hangs" not in capsys.readouterr().err


def test_a_process_knows_while_it_holds_sqlites_write_lock(transactional_db, on_servers):
    if on_servers:
        pytest.skip("tests the embedded default")
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        assert write_lock_seconds() > 0
        raise ZeroDivisionError
    assert write_lock_seconds() == 0

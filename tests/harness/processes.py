import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
_SITE_VARIABLES = (
    "DATABASE_URL",
    "REDIS_URL",
    "SECRET_KEY",
    "SITE_URL",
    "EMAIL_URL",
    "DJANGO_",
    "GEOSHIELD_",
    "OIDC_",
)


def clean_environment(**variables):
    """This process's environment without any site's settings, with the project's commands on the PATH."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_SITE_VARIABLES)}
    return {**kept, "PATH": f"{BIN}{os.pathsep}{kept['PATH']}", "PYTHONUNBUFFERED": "1", **variables}


def free_port():
    """Return a port that the system gives to nobody else for a minute, so that a server has time to start.

    The side of a connection that closes first stays in TIME_WAIT. A server can still bind with SO_REUSEADDR.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, what="a condition", seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return value


@contextmanager
def suspended(processes):
    """Give no CPU at all to these `psutil` processes."""
    assert processes

    def send(number):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    try:
        send(signal.SIGSTOP)
        yield
    finally:
        send(signal.SIGCONT)


class Process:
    """A command in a process group of its own, with its output in a file."""

    def __init__(self, command, log, **options):
        self.log = Path(log)
        with self.log.open("ab") as output:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **options,
            )
        self.pid = self.popen.pid

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for(self, condition, what, seconds=120):
        def holds():
            value = condition()
            assert value or self.popen.poll() is None, f"it ended before {what}:\n{self.output()}"
            return value

        return wait_for(holds, f"{what} (see {self.log})", seconds)

    def send(self, number):
        """To the whole group."""
        if self.popen.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def kill(self):
        self.send(signal.SIGKILL)
        self.popen.wait()

    close = kill

    def stop(self, number=signal.SIGTERM):
        """Ask the first process to end, as an operator would; returns its exit status."""
        self.popen.send_signal(number)
        try:
            return self.popen.wait(60)
        finally:
            self.kill()

"""Keeps the site's processes running, and ends them together."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from geoshield import GeoShieldError
from geoshield_site import heartbeat

_STOP_SECONDS = 15
# A process that ends this often in a minute will not be mended by another start.
_MAX_STARTS_A_MINUTE = 5
_PR_SET_PDEATHSIG = 1
# gunicorn and Celery import from the working directory first, where a team may have its own `accounts.py`.
_CODE = Path(__file__).resolve().parents[1]


@dataclass
class _Child:
    name: str
    module: Sequence[str]
    pass_fds: Sequence[int]
    starts: list[float] = field(default_factory=list)
    monitor: heartbeat.Monitor = field(default_factory=heartbeat.Monitor)
    process: subprocess.Popen[bytes] = field(init=False)


class Supervisor:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._children: list[_Child] = []

    def run(self, *module: str) -> str:
        """Run a module to its end and return its output. If it fails, exit too: it has printed why."""
        done = subprocess.run(
            _python(module), env=self._environment, cwd=_CODE, stdout=subprocess.PIPE, text=True
        )
        if done.returncode:
            sys.exit(1)
        return done.stdout

    def start(self, name: str, *module: str, pass_fds: Sequence[int] = ()) -> None:
        child = _Child(name, module, pass_fds)
        self._spawn(child)
        self._children.append(child)

    def revive(self) -> None:
        """Start again whatever has ended or hangs."""
        for child in self._children:
            if child.process.poll() is None and child.monitor.hung(child.process.pid):
                print(f"The {child.name} hangs; killing it.", file=sys.stderr)
                _kill_group(child)
                child.process.wait()
            if (status := child.process.poll()) is None:
                continue
            _kill_group(child)
            child.starts = [start for start in child.starts if start > time.monotonic() - 60]
            if len(child.starts) >= _MAX_STARTS_A_MINUTE:
                raise GeoShieldError(
                    f"the {child.name} keeps ending (status {status}); its messages are above"
                )
            print(f"The {child.name} ended (status {status}); starting it again.", file=sys.stderr)
            self._spawn(child)

    def stop(self) -> None:
        for child in self._children:
            child.process.terminate()
        deadline = time.monotonic() + _STOP_SECONDS
        for child in self._children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(0, deadline - time.monotonic()))
            _kill_group(child)
            child.process.wait()

    def _spawn(self, child: _Child) -> None:
        child.starts.append(time.monotonic())
        child.monitor.reset()
        # In a session of its own, so that Ctrl-C reaches us alone and each child gets one orderly signal.
        child.process = subprocess.Popen(
            _python(child.module),
            env={**self._environment, heartbeat.VARIABLE: str(child.monitor.writer)},
            cwd=_CODE,
            stdin=subprocess.DEVNULL,
            pass_fds=[*child.pass_fds, child.monitor.writer],
            start_new_session=True,
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )


def _python(module: Sequence[str]) -> list[str]:
    return [sys.executable, "-m", *module]


def _kill_group(child: _Child) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.process.pid, signal.SIGKILL)


def _end_with_parent() -> None:
    """Have Linux end this child with the supervisor, so that no orphan keeps the port after kill -9."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)

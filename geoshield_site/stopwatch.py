"""Times processes by the chance that they had to work, which tells a slow one from a stuck one.

Only Linux says what each thread is waiting for. Elsewhere all time counts.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_PROC = Path("/proc")
_LONGEST_GAP_SECONDS = 2
# Places in a `stat` file, counted from after the command's name: see proc_pid_stat(5).
_STATE, _GROUP, _USER_TICKS, _SYSTEM_TICKS = 0, 2, 11, 12
_WANTS_CPU_OR_DISK = (b"R", b"D")


class Stopwatch:
    """Runs while processes sleep, are stopped or compute, and stands while they wait for a CPU or a disk."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._read_at = time.monotonic()
        self._cpu_seconds: dict[int, float] = {}

    def read(self, pids: Iterable[int]) -> float:
        """Call it about once a second. A longer gap means that the machine slept, and counts as short."""
        now, before = time.monotonic(), self._cpu_seconds
        passed, self._read_at = min(now - self._read_at, _LONGEST_GAP_SECONDS), now
        self._cpu_seconds = {pid: _cpu_seconds(stat) for pid in pids if (stat := _stat(_PROC / str(pid)))}
        if any(map(_wants_to_run, self._cpu_seconds)):
            used = sum(seconds - before.get(pid, seconds) for pid, seconds in self._cpu_seconds.items())
            passed = min(passed, used)
        self._seconds += passed
        return self._seconds


def processes_in_group(group: int) -> Iterator[int]:
    for process in _numbered(_PROC):
        if (stat := _stat(process)) and int(stat[_GROUP]) == group:
            yield int(process.name)


def _wants_to_run(pid: int) -> bool:
    threads = map(_stat, _numbered(_PROC / f"{pid}/task"))
    return any(stat and stat[_STATE] in _WANTS_CPU_OR_DISK for stat in threads)


def _cpu_seconds(stat: list[bytes]) -> float:
    return (int(stat[_USER_TICKS]) + int(stat[_SYSTEM_TICKS])) / os.sysconf("SC_CLK_TCK")


def _numbered(folder: Path) -> list[Path]:
    with suppress(OSError):
        return [each for each in folder.iterdir() if each.name.isdigit()]
    return []


def _stat(folder: Path) -> list[bytes]:
    """Return the fields of a process or thread, or none if it has ended."""
    with suppress(OSError):
        return (folder / "stat").read_bytes().rpartition(b")")[2].split()
    return []

"""What a run may use, and measuring what it does use.

Control groups would need privileges that a site seldom has. So the worker adds up what all the run's
processes hold, after every reply and ten times a second, and the kernel's limits for single processes, set a
little higher, bound what can happen in between.
"""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from typing import NamedTuple

from geoshield.protocol.causes import Cause, EndpointError

MB = 1024 * 1024
SCRATCH_BYTES = 64 * MB
SCRATCH_FILES = 4096
TASKS_PER_CORE = 128
SOCKETS_PER_CORE = 128
OPEN_FILES = 256
OUTPUT_BYTES = 8 * MB
OUTPUT_BYTES_PER_CALL = 64 * 1024
_KEPT_BYTES = 32 * 1024
_GAP = b"\n[... the middle of the log is left out ...]\n"
_FIGURES = re.compile(
    rb"^(VmHWM|RssAnon|RssFile|VmPTE|VmSwap|Threads|Pss_Anon|SwapPss):\s+(\d+)", re.MULTILINE
)


@dataclass(frozen=True)
class Usage:
    memory: int = 0
    tasks: int = 0
    sockets: int = 0
    scratch_bytes: int = 0
    scratch_files: int = 0

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        return cls(*map(sum, zip(*map(astuple, parts), strict=True)))


class Limits(NamedTuple):
    cpus: int
    memory_mb: int

    @property
    def tasks(self) -> int:
        return TASKS_PER_CORE * self.cpus

    @property
    def data_bytes(self) -> int:
        """What one process may reserve. Runtimes reserve far more than they touch, as for threads' stacks."""
        return (2 * self.memory_mb + 1024) * MB

    def breach(self, usage: Usage) -> EndpointError | None:
        """Return the error for the first limit that is passed. It holds no figure that the agent chose."""
        sockets = SOCKETS_PER_CORE * self.cpus
        for used, limit, cause, words in [
            (usage.tasks, self.tasks, Cause.PROCESS_LIMIT, f"{self.tasks} processes and threads"),
            (usage.memory, self.memory_mb * MB, Cause.MEMORY_LIMIT, f"{self.memory_mb:,} MB of memory"),
            (usage.scratch_bytes, SCRATCH_BYTES, Cause.FILE_LIMIT, f"{SCRATCH_BYTES // MB} MB in /tmp"),
            (usage.scratch_files, SCRATCH_FILES, Cause.FILE_LIMIT, f"{SCRATCH_FILES:,} files in /tmp"),
            (usage.sockets, sockets, Cause.FILE_LIMIT, f"{sockets} sockets"),
        ]:
            if used > limit:
                return EndpointError(cause, f"the run had more than {words}")
        return None


class Gauge:
    """Reads one sandbox's own /proc and /tmp, which are given as open folders."""

    def __init__(self, proc: int, scratch: int) -> None:
        self._proc, self._scratch = proc, scratch

    def usage(self, exactly: bool = False) -> Usage:
        """Measure the sandbox.

        Memory that a process shares with its forks is counted for each, unless it is measured `exactly`,
        which takes some milliseconds a gigabyte.
        """
        memory = peak = tasks = 0
        for pid in self._pids():
            task, figures = self._status(pid)
            held = figures.get(b"RssAnon", 0) + figures.get(b"VmSwap", 0)
            if exactly and (shares := self._figures(f"{task}/smaps_rollup")):
                held = shares.get(b"Pss_Anon", held) + shares.get(b"SwapPss", 0)
            memory += held + figures.get(b"VmPTE", 0)
            peak = max(peak, figures.get(b"VmHWM", 0) - figures.get(b"RssFile", 0))
            tasks += figures.get(b"Threads", 0)
        sockets = re.match(rb"sockets: used (\d+)", self._read("1/net/sockstat"))
        scratch = os.fstatvfs(self._scratch)
        return Usage(
            memory=max(memory, peak) * 1024,
            tasks=tasks,
            sockets=int(sockets[1]) if sockets else 0,
            scratch_bytes=(scratch.f_blocks - scratch.f_bfree) * scratch.f_frsize,
            scratch_files=scratch.f_files - scratch.f_ffree,
        )

    def is_computing(self) -> bool:
        """Return whether any of its threads is on a core, or waits for one."""
        tasks = (task for pid in self._pids() for task in self._tasks(pid))
        return any(b"\nState:\tR" in self._read(f"{task}/status") for task in tasks)

    def duplicate(self) -> "Gauge":
        """Return a gauge that another thread can use while this one is closed."""
        return Gauge(os.dup(self._proc), os.dup(self._scratch))

    def close(self) -> None:
        os.close(self._proc)
        os.close(self._scratch)

    def _pids(self) -> list[str]:
        # The first process is bubblewrap's own.
        return [name for name in self._names(".") if name.isdigit() and name != "1"]

    def _tasks(self, pid: str) -> Iterator[str]:
        return (f"{pid}/task/{name}" for name in self._names(f"{pid}/task"))

    def _status(self, pid: str) -> tuple[str, dict[bytes, int]]:
        """A process whose first thread has ended shows its memory only under the others."""
        figures = self._figures(f"{pid}/status")
        if b"RssAnon" not in figures:
            for task in self._tasks(pid):
                if b"RssAnon" in (others := self._figures(f"{task}/status")):
                    return task, others
        return pid, figures

    def _figures(self, path: str) -> dict[bytes, int]:
        return {name: int(figure) for name, figure in _FIGURES.findall(self._read(path))}

    def _read(self, path: str) -> bytes:
        with _unless_gone():
            file = os.open(path, os.O_RDONLY, dir_fd=self._proc)
            try:
                return os.read(file, 16384)
            finally:
                os.close(file)
        return b""

    def _names(self, path: str) -> list[str]:
        with _unless_gone():
            folder = os.open(path, os.O_RDONLY, dir_fd=self._proc)
            try:
                return os.listdir(folder)  # noqa: PTH208  (pathlib takes no descriptor)
            finally:
                os.close(folder)
        return []


@contextmanager
def _unless_gone() -> Iterator[None]:
    """Ignore the many ways in which /proc fails for a process that is ending, but not the worker's own."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
            raise


class Log:
    """The start and the end of what a run has written, and how much more it may write."""

    def __init__(self, earlier: str = "") -> None:
        self.allowance = OUTPUT_BYTES
        self._start, self._end, self._cut = bytearray(), bytearray(), False
        self.write(earlier.encode())

    def write(self, data: bytes) -> None:
        room = _KEPT_BYTES - len(self._start)
        self._start += data[:room]
        self._end += data[room:]
        if len(self._end) > _KEPT_BYTES:
            del self._end[:-_KEPT_BYTES]
            self._cut = True

    def text(self) -> str:
        kept = self._start + (_GAP if self._cut else b"") + self._end
        return kept.decode(errors="replace").replace("\0", "\ufffd")

    def breach(self) -> EndpointError | None:
        limit = f"{OUTPUT_BYTES // MB} MB and {OUTPUT_BYTES_PER_CALL // 1024} kB for each call"
        return (
            EndpointError(Cause.OUTPUT_LIMIT, f"the run wrote over {limit}") if self.allowance < 0 else None
        )

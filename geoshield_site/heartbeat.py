"""A process's signs of life to `geoshield up`, which replaces it when they stop."""

import os
import threading
import time
from contextlib import suppress

from geoshield_site.stopwatch import Stopwatch, processes_in_group

VARIABLE = "GEOSHIELD_HEARTBEAT_FD"
_LONGEST_WRITE_LOCK_SECONDS = 10

writing_since: dict[int, float] = {}
"""When each of this process's SQLite connections began its open transaction."""


def start() -> None:
    """Does nothing unless `up` started this process."""
    # Removed, since a child of this process would inherit the number and not the pipe.
    if pipe := os.environ.pop(VARIABLE, None):
        threading.Thread(target=_beat, args=[int(pipe)], name="heartbeat", daemon=True).start()


def write_lock_seconds() -> float:
    """The age of this process's open transaction, which keeps every other process from writing."""
    now = time.monotonic()
    return now - min(writing_since.copy().values(), default=now)


def _beat(pipe: int) -> None:
    while True:
        # One thread that hangs inside a transaction stops the site as surely as a frozen process does.
        if write_lock_seconds() < _LONGEST_WRITE_LOCK_SECONDS:
            with suppress(OSError):
                os.write(pipe, b"%d\n" % os.getpid())
        time.sleep(1)


class Monitor:
    """The other end: listens to the processes of one command, such as a web server's.

    Its limits leave out the time in which a process waits for a busy machine, since a new one would too.
    """

    SILENT_SECONDS = 12
    STARTING_SECONDS = 90

    def __init__(self) -> None:
        self._reader, self.writer = os.pipe()
        os.set_blocking(self._reader, False)
        os.set_blocking(self.writer, False)
        self.reset()

    def reset(self) -> None:
        self._read()
        self._silence: dict[int, Stopwatch] = {}
        self._unheard = Stopwatch()

    def hung(self, group: int) -> bool:
        """Return whether the command with this process group is stuck. Call it about once a second."""
        self._silence = {pid: watch for pid, watch in self._silence.items() if _exists(pid)}
        self._silence.update({pid: Stopwatch() for pid in self._read()})
        if not self._silence:
            return self._unheard.read(processes_in_group(group)) > self.STARTING_SECONDS
        self._unheard = Stopwatch()
        return any(watch.read([pid]) > self.SILENT_SECONDS for pid, watch in self._silence.items())

    def _read(self) -> list[int]:
        try:
            return [int(pid) for pid in os.read(self._reader, 2**20).split()]
        except BlockingIOError:
            return []


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True

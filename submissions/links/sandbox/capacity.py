"""Sharing a host's cores and memory among uploaded runs, so that none slows another into time-outs.

Each core comes with an equal share of the memory, and a run takes as many cores as cover both of its needs.
A core is taken by locking a file, which holds among all the site's workers on the host and ends with them.
"""

import fcntl
import math
import os
import shutil
import socket
import uuid
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from django.conf import settings

from submissions.links.sandbox.limits import MB, SCRATCH_BYTES, Limits

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Place:
    """The cores that one run has to itself, and a folder for its code."""

    def __init__(self, cores: list[int], locks: ExitStack) -> None:
        self.cores = cores
        self.folder = _host_folder() / f"code-{cores[0]}" / uuid.uuid4().hex
        self._locks = locks

    def make_folder(self) -> None:
        """Make the folder, and delete any that a worker which was killed has left beside it."""
        shutil.rmtree(self.folder.parent, ignore_errors=True)
        self.folder.mkdir(parents=True)

    def delete_folder(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def release(self) -> None:
        self._locks.close()


def largest() -> Limits:
    """Return the most that one run can have on this host."""
    if not settings.GEOSHIELD_SANDBOX:
        return Limits(0, 0)
    return Limits(len(cores()), max(0, memory_mb() - SCRATCH_BYTES // MB))


def can_ever_run(limits: Limits) -> bool:
    most = largest()
    return limits.cpus <= most.cpus and limits.memory_mb <= most.memory_mb


def reserve(limits: Limits) -> Place | None:
    """Take a place for a run, or return None if there is no room for it now."""
    if not can_ever_run(limits):
        return None
    _host_folder().mkdir(parents=True, exist_ok=True)
    taken: list[int] = []
    with ExitStack() as locks:
        for core in cores():
            lock = locks.enter_context((_host_folder() / f"core-{core}").open("w"))
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                taken.append(core)
            if len(taken) == _cores_needed(limits):
                return Place(taken[: limits.cpus], locks.pop_all())
    return None


def has_room(limits: Limits) -> bool:
    if place := reserve(limits):
        place.release()
    return place is not None


def cores() -> list[int]:
    """Return the cores for sandboxes. By default one is left for the site, if that leaves them two."""
    usable = sorted(os.sched_getaffinity(0))
    return usable[-(settings.GEOSHIELD_SANDBOX_CPUS or max(2, len(usable) - 1)) :]


def memory_mb() -> int:
    return int(settings.GEOSHIELD_SANDBOX_MEMORY_MB or _host_memory() * 3 // 4 // MB)


def _cores_needed(limits: Limits) -> int:
    # Scratch space is memory too.
    needed = limits.memory_mb + SCRATCH_BYTES // MB
    return max(limits.cpus, math.ceil(needed * len(cores()) / memory_mb()))


@cache
def _host_memory() -> int:
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text()))
    return min(sizes)


def _host_folder() -> Path:
    return Path(settings.GEOSHIELD_SANDBOX_DIR) / socket.gethostname()

"""One sandbox: starting bubblewrap, exchanging lines with the program in it, and ending it."""

import asyncio
import json
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from geoshield import wire
from geoshield.agents.program import GREETING, OutputReader, has_unread_input
from submissions.links.sandbox import limits, runtime
from submissions.links.sandbox.limits import Gauge, Limits, Log, Usage
from submissions.links.sandbox.seccomp import compiled_filter

_NOBODY = 65534
_START_SECONDS = 60
_NAMESPACES = [f"--unshare-{name}" for name in ("user", "pid", "net", "ipc", "uts", "cgroup-try")]
# Room for the line in which the kit wraps a Python agent's action.
_LONGEST_LINE = wire.MAX_REPLY_BYTES + 64


class SandboxError(OSError):
    """The worker cannot run an upload now, through no fault of the team's."""


class EndedError(Exception):
    """The program in the sandbox has ended."""


class Setup(NamedTuple):
    """What all the sandboxes of one run have in common."""

    command: Sequence[str]
    code: Path
    packages: Path | None
    variables: Mapping[str, str]
    cores: Sequence[int]
    limits: Limits
    model_port: int = 0


class Sandbox:
    """Call `start`, then `load`, then `ask` any number of times, and `close` whatever has happened."""

    def __init__(self, log: Log) -> None:
        self.gauge: Gauge | None = None
        self.usage = Usage()
        """The latest measurement."""
        self.listener: socket.socket | None = None
        """A socket that listens on the sandbox's own loopback, if it may call a model."""
        self.interruption: Exception | None = None
        self.last_words = b""
        self._log = log
        self._loop = asyncio.get_running_loop()
        self._files = ExitStack()
        self._popen: subprocess.Popen[bytes] | None = None
        self._first_process: int | None = None
        self._reader = OutputReader(_LONGEST_LINE)
        self._open_outputs = 0
        self._awaited = False
        self._action: bytes | None = None
        self._changed = asyncio.Event()

    @property
    def status(self) -> int | None:
        """The program's exit status, once the sandbox is closed."""
        return self._popen.returncode if self._popen else None

    async def start(self, setup: Setup) -> None:
        """Build the sandbox, and start the team's program in it. Raises `SandboxError`."""
        try:
            async with asyncio.timeout(_START_SECONDS):
                await self._start(setup)
        except (OSError, EndedError) as error:
            await self.close()
            words = self.last_words.decode(errors="replace").strip() or str(error) or "it took too long"
            raise SandboxError(f"the sandbox did not start: {words}") from None

    async def load(self) -> None:
        """Wait until the program reads its input. Raises `EndedError` or the `interruption`."""
        await self._write(GREETING)
        while has_unread_input(self._input):
            self._check()
            await asyncio.sleep(0.005)

    async def ask(self, request: bytes) -> bytes:
        """Send a request, and return the line that answers it. Raises `EndedError` or the `interruption`."""
        self._action, self._awaited = None, True
        await self._write(request + b"\n")
        while self._action is None:
            await self._change()
        return self._action

    def interrupt(self, error: Exception) -> None:
        """End the sandbox, and raise `error` in whoever waits for it."""
        self.interruption = self.interruption or error
        self._kill()
        self._changed.set()

    async def close(self) -> None:
        """End the sandbox, and return once none of its processes is left."""
        self._kill()
        while self._popen and (self._popen.poll() is None or self._open_outputs):
            await asyncio.sleep(0.002)
        self.gauge = self._first_process = None
        self._files.close()

    async def _start(self, setup: Setup) -> None:
        channel, far_channel = socket.socketpair()
        with ExitStack() as passing, channel, far_channel:
            self._spawn(setup, far_channel, passing)
            far_channel.close()
            await self._ready(self._loop.add_reader, self._loop.remove_reader, channel.fileno())
            _, handles, _, _ = socket.recv_fds(channel, 1, 3)
            if not handles:
                raise EndedError
            self.gauge = Gauge(*handles[:2])
            self._files.callback(self.gauge.close)
            if setup.model_port:
                self.listener = self._files.enter_context(socket.socket(fileno=handles[2]))
            channel.send(b".")

    def _spawn(self, setup: Setup, channel: socket.socket, passing: ExitStack) -> None:
        with ExitStack() as far_ends:
            their_input, self._input = _pipe(far_ends, self._files)
            output, their_output = _pipe(self._files, far_ends)
            errors, their_errors = _pipe(self._files, far_ends)
            info, their_info = _pipe(passing, far_ends)
            their_go, go = _pipe(far_ends, passing)
            rules = os.memfd_create("seccomp")
            far_ends.callback(os.close, rules)
            os.pwrite(rules, compiled_filter(), 0)
            command = _command(setup, rules, their_info, their_go, channel.fileno())
            # The kernel ends the sandbox with the thread that starts it, so this is not left to a pool.
            self._popen = subprocess.Popen(
                command,
                stdin=their_input,
                stdout=their_output,
                stderr=their_errors,
                pass_fds=[rules, their_info, channel.fileno(), *([their_go] if os.geteuid() == 0 else [])],
                env={"PATH": os.environ.get("PATH", os.defpath)},
                cwd="/",
                start_new_session=True,
            )
        os.set_blocking(self._input, False)
        self._open_outputs = 2
        self._loop.add_reader(output, self._read, output, True)
        self._loop.add_reader(errors, self._read, errors, False)
        # This takes milliseconds, in which a cancellation would strand bubblewrap's first process.
        with open(info, "rb", closefd=False) as file:
            facts = file.read()
        if facts:
            pid = json.loads(facts)["child-pid"]
            self._first_process = os.pidfd_open(pid)
            self._files.callback(os.close, self._first_process)
            if os.geteuid() == 0:
                try:
                    for name in ("uid_map", "gid_map"):
                        Path(f"/proc/{pid}/{name}").write_text(f"0 0 1\n{_NOBODY} {_NOBODY} 1\n")
                finally:
                    os.write(go, b".")

    def _kill(self) -> None:
        """The kernel kills a namespace's other processes with its first, and then bubblewrap ends."""
        if self._first_process is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._first_process, signal.SIGKILL)
        elif self._popen:
            self._popen.kill()

    def _read(self, pipe: int, is_output: bool) -> None:
        log = chunk = os.read(pipe, 65536)
        if not chunk:
            self._loop.remove_reader(pipe)
            self._open_outputs -= 1
            log = self._reader.rest() if is_output else b""
        elif is_output:
            action, log = self._reader.feed(chunk, self._awaited)
            if action is not None:
                self._action, self._awaited = action, False
                self._log.allowance += len(action)
        self._log.write(log)
        self._log.allowance -= len(chunk)
        self.last_words = (self.last_words + log)[-1000:]
        if breach := self._log.breach():
            self.interrupt(breach)
        self._changed.set()

    async def _write(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            self._check()
            try:
                unsent = unsent[os.write(self._input, unsent) :]
            except BlockingIOError:
                await self._ready(self._loop.add_writer, self._loop.remove_writer, self._input)
            except BrokenPipeError:
                await self._change()

    async def _ready(self, watch: Callable[..., None], unwatch: Callable[[int], bool], fd: int) -> None:
        ready = asyncio.Event()
        watch(fd, ready.set)
        try:
            await ready.wait()
        finally:
            unwatch(fd)

    async def _change(self) -> None:
        self._check()
        self._changed.clear()
        await self._changed.wait()

    def _check(self) -> None:
        if self.interruption:
            raise self.interruption
        if not self._open_outputs:
            raise EndedError


def _pipe(reader_closed_by: ExitStack, writer_closed_by: ExitStack) -> tuple[int, int]:
    reader, writer = os.pipe()
    reader_closed_by.callback(os.close, reader)
    writer_closed_by.callback(os.close, writer)
    # Lets an agent that runs as another user open /dev/stdin and /dev/stderr.
    os.fchmod(reader, 0o666)
    return reader, writer


def _command(setup: Setup, rules: int, info: int, go: int, channel: int) -> list[str]:
    if os.geteuid() == 0:
        # The kernel does not limit root's processes, so the launcher becomes nobody, whom `_spawn` maps.
        user = ["--userns-block-fd", go, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    else:
        user = ["--disable-userns"]
    # Each of the kernel's limits lies past the stated one, so that the gauge sees which was passed.
    kernel_limits = [setup.limits.tasks + 8, limits.OPEN_FILES, setup.limits.data_bytes]
    words = [
        *("taskset", "--cpu-list", ",".join(map(str, setup.cores))),
        # If the machine runs out of memory, the kernel kills a sandbox first.
        *("choom", "--adjust", 1000, "--"),
        *("bwrap", *_NAMESPACES, "--cap-drop", "ALL", *user, "--hostname", "sandbox"),
        *("--die-with-parent", "--new-session", "--seccomp", rules, "--info-fd", info, "--clearenv"),
        *(word for name, value in setup.variables.items() for word in ("--setenv", name, value)),
        *runtime.mounts(setup.code, setup.packages, limits.SCRATCH_BYTES + limits.MB),
        *("--", runtime.PYTHON, "-I", "-S", runtime.LAUNCHER, channel, _NOBODY, *kernel_limits),
        *(setup.model_port, *setup.command),
    ]
    return list(map(str, words))

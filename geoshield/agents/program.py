"""`exec:` agents: programs in any language that read requests and write actions, one line of JSON each.

This module has the line protocol, which the site's sandbox speaks too, and runs such a program at home.
"""

import array
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

from geoshield import wire
from geoshield.errors import GeoShieldError, RequestError
from geoshield.runner import DEFAULT_REPLY_SECONDS
from geoshield.wire import Json

PREFIX = "exec:"
LOADING_SECONDS = 60
GREETING = b" "
"""Written when a program starts. It has loaded once it has read this, and JSON ignores a leading space."""
SILENCE_ADVICE = "write each action as a JSON object on one line of standard output, and flush it"

# Some runtimes on Windows begin their output with a byte order mark.
_OPENING = rb"^(?:\xef\xbb\xbf)?[ \t]*+(?P<action>\{[ \t]*+"
_ACTION_LINE = re.compile(_OPENING + rb'(?:".*)?\})[ \t\r]*+\n', re.MULTILINE)
_UNFINISHED_ACTION = re.compile(_OPENING + rb'".*)')
# A site that is timing the same call should be the one to say that it was late.
_MARGIN_SECONDS = 1
_EXIT_SECONDS = 1


def command_of(spec: str) -> list[str] | None:
    """Return the words of an `exec:` agent's command, or None for any other kind of agent."""
    if not spec.startswith(PREFIX):
        return None
    text = spec.removeprefix(PREFIX)
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise RequestError(f"cannot read the command of {spec}: {str(error).lower()}") from None
    if not words or not words[0] or "\0" in text:
        raise RequestError('exec: needs a command, like "exec:node agent.js"')
    return words


class OutputReader:
    """Tells the action in a program's standard output from its log, in time linear in the output."""

    def __init__(self, longest_action: int = wire.MAX_REPLY_BYTES) -> None:
        self._longest = longest_action
        self._unfinished = bytearray()

    def feed(self, chunk: bytes, awaited: bool) -> tuple[bytes | None, bytes]:
        """Return the action that this chunk completes, if one is `awaited`, and all other whole lines.

        An action past the limit is returned unfinished, so that its reader refuses it as too large.
        """
        self._unfinished += chunk
        if b"\n" not in chunk and len(self._unfinished) <= self._longest:
            return None, b""
        text = bytes(self._unfinished)
        end = text.rfind(b"\n") + 1
        found = _ACTION_LINE.search(text, 0, end) if awaited else None
        if len(text) - end > self._longest + len(b"\r"):
            found = found or (_UNFINISHED_ACTION.match(text[end:]) if awaited and not end else None)
            end = end or len(text)
        del self._unfinished[:end]
        if found is None:
            return None, text[:end]
        return found["action"], text[: found.start()] + text[found.end() : end]

    def rest(self) -> bytes:
        """Return the last line of a program that ended without finishing it."""
        return bytes(self._unfinished)


def has_unread_input(pipe: int) -> bool:
    """Return whether a program has yet to read all that was written to this pipe. Only Linux tells."""
    if sys.platform != "linux":
        return False
    import fcntl
    import termios

    unread = array.array("i", [0])
    fcntl.ioctl(pipe, termios.FIONREAD, unread)
    return unread[0] > 0


class ProgramAgent:
    """An agent that passes each request to a process of its own, and starts another when all are busy."""

    def __init__(self, command: list[str]) -> None:
        if not (program := shutil.which(command[0])):
            problem = "is not executable" if os.access(command[0], os.F_OK) else "was not found"
            advice = 'name a program on the PATH, like "exec:python agent.py", or a path, like exec:./agent'
            raise RequestError(f"cannot start the agent: {command[0]} {problem}; {advice}")
        self._command = [program, *command[1:]]
        self._lock = threading.Lock()
        self._idle: list[_Process] = []
        self._running: set[_Process] = set()
        self.close = weakref.finalize(self, _end_all, self._running)

    def __call__(self, request: Json) -> Any:
        process = self._take(request["episode_id"])
        try:
            line = process.ask(request)
        except BaseException:
            # A late action would be taken for that of the next request.
            self._discard(process)
            raise
        if len(line) > wire.MAX_REPLY_BYTES:
            self._discard(process)
            raise GeoShieldError(f"the agent's action is over the limit of {wire.MAX_REPLY_BYTES:,} bytes")
        with self._lock:
            self._idle.append(process)
        try:
            return wire.loads(line)
        except RequestError as error:
            raise GeoShieldError(f"the agent's action cannot be read: {error}") from None

    def _take(self, episode_id: str) -> "_Process":
        """Return the process that last played this episode if it is free, or else the one longest idle."""
        with self._lock:
            if self._idle:
                process = next((each for each in self._idle if each.episode_id == episode_id), self._idle[0])
                self._idle.remove(process)
            else:
                process = _Process(self._command)
                self._running.add(process)
        process.episode_id = episode_id
        return process

    def _discard(self, process: "_Process") -> None:
        process.kill()
        self._running.discard(process)


class _Process:
    def __init__(self, command: list[str]) -> None:
        try:
            self.popen = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONUNBUFFERED": "1"},
                start_new_session=True,
            )
        except OSError as error:
            raise GeoShieldError(f"cannot start the agent: {command[0]}: {error.strerror}") from None
        self.episode_id = ""
        self.requests: SimpleQueue[bytes | None] = SimpleQueue()
        """None closes the program's standard input."""
        self._actions: SimpleQueue[bytes | None] = SimpleQueue()
        """None says that its standard output has closed."""
        self._awaited = False
        self._loading_seconds = LOADING_SECONDS
        # Threads, since Windows cannot wait on a pipe with a time limit.
        for work in (self._write, self._read):
            threading.Thread(target=work, name="exec", daemon=True).start()

    def ask(self, request: Json) -> bytes:
        seconds = request.get("deadline_ms", DEFAULT_REPLY_SECONDS * 1000) / 1000
        patience, self._loading_seconds = seconds + _MARGIN_SECONDS + self._loading_seconds, 0
        self.requests.put(wire.dumps(request).encode() + b"\n")
        try:
            action = self._actions.get(timeout=patience)
        except Empty:
            raise GeoShieldError(f"the agent gave no action within {seconds:g} s; {SILENCE_ADVICE}") from None
        if action is None:
            with suppress(subprocess.TimeoutExpired):
                self.popen.wait(_EXIT_SECONDS)
            status = self.popen.returncode
            ending = "closed its standard output" if status is None else f"ended with status {status}"
            raise GeoShieldError(f"the agent {ending} and gave no action; it must answer line after line")
        return action

    def kill(self) -> None:
        """End the program, and on POSIX whatever it has started."""
        self.requests.put(None)
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.kill()
        self.popen.wait()

    def _write(self) -> None:
        with suppress(OSError), cast(IO[bytes], self.popen.stdin) as pipe:
            pipe.write(GREETING)
            pipe.flush()
            # As in the sandbox, so that a program which cannot read a line in parts fails at home too.
            while has_unread_input(pipe.fileno()) and self.popen.poll() is None:
                time.sleep(0.005)
            while (request := self.requests.get()) is not None:
                self._awaited = True
                pipe.write(request)
                pipe.flush()

    def _read(self) -> None:
        reader = OutputReader()
        with cast(IO[bytes], self.popen.stdout) as pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                action, log = reader.feed(chunk, self._awaited)
                sys.stderr.write(log.decode(errors="replace"))
                if action is not None:
                    self._awaited = False
                    self._actions.put(action)
        sys.stderr.write(reader.rest().decode(errors="replace"))
        self._actions.put(None)


def _end_all(running: set[_Process]) -> None:
    """Close each program's input, give them a moment to end by themselves, and kill what is left."""
    processes, until = list(running), time.monotonic() + _EXIT_SECONDS
    for process in processes:
        process.requests.put(None)
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.popen.wait(until - time.monotonic())
        process.kill()

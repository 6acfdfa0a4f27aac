"""The files that make up a team's agent, so that a benchmark's log can tell when it has changed.

A Python agent is watched, which also finds its weights, its prompts and what it imports late. Another program
cannot be, so it counts as the files that its command names and the source code around them.
"""

import glob
import hashlib
import os
import re
import shutil
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar, copy_context
from importlib.util import source_from_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet

from geoshield.agents.identity import is_installed, own_modules

Digests = dict[str, str | None]
"""SHA-256 by path, which is relative inside the working directory. None stands for a missing file.

A pattern such as `weights/*` has the digest of the names that it matches.
"""
REWRITTEN = "rewritten"
"""In place of the digest of a file that the agent itself is changing, such as a cache."""

_KIT = Path(__file__).parents[1]
_NOT_THE_AGENTS = tuple(f"{folder}{os.sep}" for folder in ("/dev", "/proc", "/sys", _KIT, f"{_KIT}_site"))
_SOURCE_FILE = re.compile(
    r"\.(c|cc|cpp|cs|h|hpp|[cm]?[jt]s|clj|exs?|fs|go|hs|java|jl|kt|lua|ml|php|pl|ps1|py|r|rb|rs|scala"
    r"|sh|swift|zig)$",
    re.IGNORECASE,
)
# Native code opens these, which Python does not see.
_WEIGHTS = "bin|cbm|gguf|h5|hdf5|keras|model|onnx|parquet|pt|safetensors|tflite|ubj"
_DATA = f"{_WEIGHTS}|csv|json|npy|npz|pkl|pth|toml|ya?ml"
_GENERATED_FOLDERS = ("__pycache__", "node_modules", "site-packages", "target")
_LOGS_OWN_FILES = ("settings.json", "steps.jsonl", ".lock")
_MOST_FOLDERS = 2000
_WATCHED_EVENTS = {
    *("open", "os.rename", "sqlite3.connect", "ctypes.dlopen", "subprocess.Popen"),
    *("glob.glob", "pathlib.Path.glob", "pathlib.Path.rglob", "os.listdir", "os.scandir"),
}

_hashing = ContextVar("hashing", default=False)


class Opened(NamedTuple):
    path: str
    wrote: bool


class Tracer:
    """Notes which files this process opens or imports from now on, other than those of libraries."""

    _all: "WeakSet[Tracer] | None" = None

    def __init__(self) -> None:
        self._events: deque[Opened] = deque()
        self._seen: set[Opened] = set()
        self._modules: set[Opened] = set()
        self._package, self._module_count = "", 0
        self._lock = threading.Lock()
        if Tracer._all is None:
            # A hook cannot be removed, so there is one for all.
            Tracer._all = WeakSet()
            sys.addaudithook(Tracer._audit)
        Tracer._all.add(self)

    def loaded(self, spec: str) -> list[Opened]:
        """Return what loading this agent has opened."""
        self._package, self._module_count = spec.rpartition(":")[0].partition(".")[0], 0
        return self.news()

    def news(self) -> list[Opened]:
        """Return what has been opened since the last call."""
        with self._lock:
            events = [_as_source(self._events.popleft()) for _ in range(len(self._events))]
            found = [each for each in events if _may_be_the_agents(each.path)]
            if self._module_count != len(sys.modules):
                self._module_count = len(sys.modules)
                modules = {Opened(str(path.absolute()), False) for _, path in own_modules(self._package)}
                for module in sorted(modules - self._modules):
                    found += [module, *_files_named_in(Path(module.path), _WEIGHTS)]
                self._modules |= modules
            return found

    @staticmethod
    def _audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _WATCHED_EVENTS or _hashing.get():
            return
        # An error here would fail the agent's own call. A number is a file that is open already.
        with suppress(TypeError, ValueError, OSError, RuntimeError):
            events = [Opened(_absolute(path), wrote) for path, wrote in _paths_in(event, arguments)]
            for tracer in Tracer._all or ():
                tracer._events.extend(each for each in events if each not in tracer._seen)
                tracer._seen.update(events)


def _paths_in(event: str, arguments: tuple[Any, ...]) -> list[tuple[Any, bool]]:
    """Return the paths that an audit event uses, and whether it writes each. A listing gives a pattern."""
    path = arguments[0]
    match event:
        case "open":
            flags = arguments[2]
            reads, writes = not flags & (os.O_WRONLY | os.O_TRUNC), bool(flags & (os.O_WRONLY | os.O_RDWR))
            return [(path, False)] * reads + [(path, True)] * writes
        case "os.rename":
            return [(arguments[1], True)]
        case "sqlite3.connect":
            return [(path, False), (path, True)]
        case "subprocess.Popen":
            return [(word, False) for word in (path, *arguments[1]) if os.path.isfile(word)]  # noqa: PTH113
        case "pathlib.Path.glob" | "pathlib.Path.rglob":
            return [(Path(path, "**" * event.endswith("rglob"), arguments[1]), False)]
        case "os.listdir" | "os.scandir":
            # Python lists the folders that it imports from, and the command writes its reports into this one.
            folder = Path(_absolute(path))
            is_data = Path.cwd() in folder.parents and str(folder) not in sys.path_importer_cache
            return [(folder / "*", False)] * is_data
    return [(path, False)]


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100  (It must not touch the disk.)


def _as_source(opened: Opened) -> Opened:
    with suppress(ValueError):
        if not opened.wrote and opened.path.endswith(".pyc"):
            return Opened(source_from_cache(opened.path), False)
    return opened


def _may_be_the_agents(path: str) -> bool:
    return not (path.startswith(_NOT_THE_AGENTS) or "__pycache__" in path or is_installed(Path(path)))


def files_of_program(command: list[str]) -> list[Opened]:
    """Return the files that a command names, the sources under its script's folder, and those they name."""
    words = [shutil.which(command[0]) or "", *command[1:], *(word.partition("=")[2] for word in command[1:])]
    named = [Path(word).absolute() for word in words if os.path.isfile(word)]  # noqa: PTH113  (Any text.)
    scripts = [path for path in named if _SOURCE_FILE.search(path.name)]
    sources = list(_sources_under(scripts[0].parent if scripts else Path.cwd()))
    data = [each for script in {*scripts, *sources} for each in _files_named_in(script, _DATA)]
    return [*(Opened(str(path), False) for path in (*named, *sources)), *data]


def _files_named_in(source: Path, suffixes: str) -> Iterator[Opened]:
    """Yield the files with these suffixes that a source file quotes, from its folder or the working one."""
    with suppress(OSError):
        text = source.read_text("utf-8", "replace") if _SOURCE_FILE.search(source.name) else ""
        for name in set(re.findall(rf"""["'`]([^"'`\n]{{1,200}}\.(?:{suffixes}))["'`]""", text)):
            paths = {os.path.normpath(folder / name) for folder in (source.parent, Path.cwd())}
            yield from (Opened(path, False) for path in paths if os.path.isfile(path))  # noqa: PTH113


def _sources_under(top: Path) -> Iterator[Path]:
    for folder, folders, files in islice(os.walk(top), _MOST_FOLDERS):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _GENERATED_FOLDERS)
        yield from (Path(folder, name) for name in files if _SOURCE_FILE.search(name))


class Fingerprint:
    """The digest of each file that agents have read, as it was when they first did."""

    def __init__(self, log: Path) -> None:
        self.digests: Digests = {}
        self.revision = 0
        """Rises whenever `digests` changes."""
        self._log, self._home = Path(os.path.abspath(log)), Path.cwd()  # noqa: PTH100  (As `Tracer`.)
        self._written: set[str] = set()
        self._at_start: Digests = {}

    def add(self, events: Iterable[Opened]) -> list[str]:
        """Note these events, and return the names of the files that they read."""
        read = []
        for path, wrote in events:
            file = Path(path)
            if file == self._log or (file.parent == self._log and file.name.startswith(_LOGS_OWN_FILES)):
                continue
            name = file.relative_to(self._home).as_posix() if file.is_relative_to(self._home) else path
            before = self.digests.get(name, "")
            if wrote:
                self._written.add(name)
            else:
                read.append(name)
                self.digests[name] = self._first_digest(name)
            if name in self._written and name in self.digests:
                self.digests[name] = REWRITTEN
            self.revision += self.digests.get(name, "") != before
        return read

    def changed_file(self, stored: Mapping[str, str | None], loaded: Iterable[str]) -> str | None:
        """Name a file that is not as `stored`, or one that the agent has `loaded` and did not before."""
        changed = (name for name, was in stored.items() if was not in (REWRITTEN, self._first_digest(name)))
        return next(changed, None) or next((name for name in loaded if name not in stored), None)

    def settled(self) -> Digests:
        """Return the digests, with the files that the agent has rewritten as it left them."""
        digests = self.digests.copy()
        return digests | {name: self._digest(name) for name, was in digests.items() if was == REWRITTEN}

    def _first_digest(self, name: str) -> str | None:
        if name not in self._at_start:
            self._at_start[name] = self._digest(name)
        return self._at_start[name]

    def _digest(self, name: str) -> str | None:
        return copy_context().run(_untraced_digest, self._home / name)


def _untraced_digest(path: Path) -> str | None:
    _hashing.set(True)
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        # An agent that takes the newest of several files has changed when another is added.
        if re.search(r"[*?[]", path.name):
            names = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207  (The pattern is absolute.)
            return hashlib.sha256(repr([Path(name).name for name in names]).encode()).hexdigest()
    return None

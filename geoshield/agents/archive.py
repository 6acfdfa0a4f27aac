"""Reads an agent's code from a file, a folder, or a zip or tar archive. The kit and the site both use it.

Whatever form the code came in, `Code.write` gives the same zip file for the same names and contents, and that
file's SHA-256 is the code's digest. It keeps no dates and no permissions: every file may be executed.
"""

import bz2
import errno
import gzip
import io
import lzma
import os
import posixpath
import re
import stat
import tarfile
import tempfile
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, cast

from pathspec import GitIgnoreSpec

from geoshield.agents.loading import AGENT_NAMES
from geoshield.agents.program import command_of
from geoshield.errors import RequestError, TooLargeError
from geoshield.requirements import read_requirements

MIB = 2**20
MAX_ARCHIVE_BYTES = 100 * MIB
MAX_UNPACKED_BYTES = 250 * MIB
MAX_FILES = 10_000
MAX_PATH_BYTES = 240

# These bound the work on an archive before it is known which of its entries are left out.
_MAX_ENTRIES = 50_000
_MAX_SCANNED_BYTES = 4 * MAX_UNPACKED_BYTES
_MAX_ZIP_INDEX_BYTES = 8 * MIB
_MAX_TAR_HEADER_BYTES = 32 * 1024
_MAX_TAR_HEADER_FIELDS = 50
_MAX_LISTING_SECONDS = 15
_CHUNK_BYTES = 64 * 1024

_LEFT_OUT = {
    "may hold secrets": re.compile(r"\.env(\..*|rc)?|\.ssh|\.aws|\.netrc|\.npmrc|\.pypirc"),
    "version control": re.compile(r"\.git|\.hg|\.svn"),
    "made by a tool": re.compile(
        r"__MACOSX|\._.*|\.DS_Store|Thumbs\.db|__pycache__|\.ipynb_checkpoints|\.(mypy|pytest|ruff)_cache"
    ),
}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_ENVIRONMENT = "a virtual environment"
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_OTHER_FORMATS = {b"7z\xbc\xaf": "7z", b"Rar!\x1a": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")
_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".sh")
# What the standard library's readers raise for a damaged archive.
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    IndexError,
    OverflowError,
    RuntimeError,
)
_LINK = "is a link; put the file itself in its place"
_SPECIAL = "is not an ordinary file"


class _Entry(NamedTuple):
    path: str
    size: int
    open: Callable[[], IO[bytes] | None]
    # Why it cannot be taken. That matters only if it is not left out.
    problem: str = ""


@dataclass
class Code:
    """An agent's files, by their paths from the folder in which it runs."""

    _spool: IO[bytes]
    _spans: dict[str, range] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason for each file or folder that was left out. Unprintable characters are escaped."""

    @property
    def sizes(self) -> dict[str, int]:
        return {path: len(span) for path, span in sorted(self._spans.items())}

    def chunks(self, path: str) -> Iterator[bytes]:
        span = self._spans[path]
        for start in span[::_CHUNK_BYTES]:
            self._spool.seek(start)
            yield self._spool.read(min(_CHUNK_BYTES, span.stop - start))

    def write(self, file: IO[bytes], compressed: bool = False) -> None:
        """Write a zip file and rewind it. Only the uncompressed one is the same on every machine."""
        with zipfile.ZipFile(file, "w") as archive:
            for path in self.sizes:
                entry = zipfile.ZipInfo(path)
                entry.create_system, entry.external_attr = 3, (stat.S_IFREG | 0o755) << 16
                entry.compress_type = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
                with archive.open(entry, "w") as member:
                    member.writelines(self.chunks(path))
        file.seek(0)

    def _add(self, entry: _Entry) -> None:
        start = self._spool.tell()
        with cast(IO[bytes], entry.open()) as source:
            while chunk := source.read(_CHUNK_BYTES):
                self._spool.write(chunk)
                if self._spool.tell() > MAX_UNPACKED_BYTES:
                    raise _too_large(entry)
        self._spans[entry.path] = range(start, self._spool.tell())

    def _descend_to(self, spec: str) -> None:
        """Drop top folders that hold everything until `spec` is found, or raise `RequestError`."""
        wanted, required = _files_named_by(spec)
        while not any(self._spans.get(path) for path in wanted):
            tops = {"".join(path.partition("/")[:2]) for path in self._spans}
            if len(tops) > 1 or not (top := tops.pop()).endswith("/"):
                if required:
                    raise RequestError(self._not_found(spec, required))
                return
            self._spans = {path.removeprefix(top): span for path, span in self._spans.items()}
            self.left_out = {path.removeprefix(top): why for path, why in self.left_out.items()}

    def _raise_requirements(self) -> None:
        """Copy `requirements.txt` to the top, where it is looked for, from a top folder that has stayed."""
        if span := self._spans.get(f"{posixpath.commonpath(list(self._spans))}/requirements.txt"):
            self._spans["requirements.txt"] = span

    def _not_found(self, spec: str, path: str) -> str:
        problem = f"the agent {spec} needs {path}"
        if path in self._spans:
            return f"{problem}, which is empty"
        for other, why in self.left_out.items():
            if other == path or (other.endswith("/") and path.startswith(other)):
                return f"{problem}, which was left out ({why})"
        alike = [each for each in self.sizes if each.endswith(PurePosixPath(path).suffix)] or list(self.sizes)
        more = " and more" if len(alike) > 5 else ""
        return f"{problem}, which is not in the upload; it has {', '.join(alike[:5])}{more}"


@contextmanager
def read_path(path: Path, spec: str) -> Iterator[Code]:
    """Read a folder, an archive or a single file, in which the agent `spec` must be found."""
    # The path counts as top folders, so `spec` may be given from the working directory or from inside it.
    name = (
        path.as_posix() if path.name and not path.anchor and ".." not in path.parts else path.resolve().name
    )
    with ExitStack() as stack:
        try:
            if path.is_dir():
                left_out: dict[str, str] = {}
                entries = _walk(path.resolve(), name or "code", _ignores_above(path.resolve()), left_out)
                code = stack.enter_context(_collect(entries, left_out, spec))
            else:
                code = stack.enter_context(read_file(stack.enter_context(path.open("rb")), name, spec))
        except OSError as error:
            raise RequestError(f"cannot read {error.filename or path}: {error.strerror}") from None
        yield code


@contextmanager
def read_file(file: IO[bytes], name: str, spec: str) -> Iterator[Code]:
    """Read an archive, which is known by its content, or else a single file called `name`."""
    if (size := file.seek(0, os.SEEK_END)) > MAX_ARCHIVE_BYTES:
        raise TooLargeError(f"{name or 'the upload'} is over the limit of {MAX_ARCHIVE_BYTES // MIB} MiB")
    with ExitStack() as stack:
        try:
            left_out: dict[str, str] = {}
            entries = _without_clutter(_entries_of(file, name, size), left_out)
            code = stack.enter_context(_collect(entries, left_out, spec))
        except RequestError:
            raise
        except _DAMAGE as error:
            # A full disk is not the archive's fault. The decompressors' own errors have no number.
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise
            problem = "is damaged, cut short, or not a zip or tar archive"
            raise RequestError(f"{name or 'the upload'} {problem}; make it again") from None
        yield code


@contextmanager
def _collect(entries: Iterable[_Entry], left_out: dict[str, str], spec: str) -> Iterator[Code]:
    kept: dict[str, _Entry] = {}
    for entry in entries:
        if problem := entry.problem or _path_problem(entry.path) or (entry.path in kept and "is there twice"):
            raise RequestError(f"{_quoted(entry.path)} {problem}")
        kept[entry.path] = entry
        if len(kept) > MAX_FILES:
            raise TooLargeError(f"the upload is over the limit of {MAX_FILES:,} files")
    # Nothing has checked these names, and they go into messages, pages and the database.
    left_out = {repr(path)[1:-1]: why for path, why in left_out.items()}
    if not kept:
        reasons = "".join(f"; {path} was left out ({why})" for path, why in list(left_out.items())[:3])
        raise RequestError(f"the upload has no files{reasons}")
    if sum(entry.size for entry in kept.values()) > MAX_UNPACKED_BYTES:
        raise _too_large(max(kept.values(), key=lambda entry: entry.size))
    if clash := next((folder for path in kept for folder in _folders_of(path) if folder in kept), None):
        raise RequestError(f"{_quoted(clash)} is both a file and a folder")
    with tempfile.TemporaryFile() as spool:
        code = Code(spool, left_out=left_out)
        # In the archive's own order, since going back in a compressed tar means reading it from its start.
        for entry in kept.values():
            code._add(entry)
        code._descend_to(spec)
        code._raise_requirements()
        if "requirements.txt" in code.sizes:
            # Two chunks are past its limit, which is enough for the refusal.
            read_requirements(b"".join(islice(code.chunks("requirements.txt"), 2)))
        yield code


def _too_large(entry: _Entry) -> TooLargeError:
    return TooLargeError(
        f"the files are over the limit of {MAX_UNPACKED_BYTES // MIB} MiB unpacked; "
        f"{_quoted(entry.path)} has {entry.size / MIB:,.0f} MiB"
    )


def _quoted(path: str) -> str:
    return repr(path if len(path) <= 100 else f"{path[:50]}...{path[-50:]}")


def _folders_of(path: str) -> Iterator[str]:
    return (path[: slash.start()] for slash in re.finditer("/", path))


def _path_problem(path: str) -> str:
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in path) or "\\" in path:
        return "has a control character, a backslash or bytes that are not UTF-8 in its name; rename it"
    return ""


def _files_named_by(spec: str) -> tuple[list[str], str]:
    """Return the paths of which any shows that the agent is here, and the one to ask for if it must be."""
    if command := command_of(spec):
        paths = [os.path.normpath(word).replace(os.sep, "/") for word in command if word[:1] not in "-/"]
        if "-m" in command[:-1]:
            module = command[command.index("-m") + 1].replace(".", "/")
            return [f"{module}.py", f"{module}/__main__.py", *paths], ""
        scripts = [path for path in paths if path.endswith(_SCRIPT_SUFFIXES) and " " not in path]
        return paths, paths[0] if command[0].startswith("./") else next(iter(scripts), "")
    place, _, function = spec.rpartition(":")
    if spec in (*AGENT_NAMES, "llm"):
        return [], ""
    if not (place and function):
        raise RequestError(f"unknown agent {spec!r}; give module:callable, like mine:act, or exec:COMMAND")
    if place.startswith(("/", "..")) or "\\" in place or ":" in place:
        raise RequestError(f"give the agent {spec} by its path inside the upload, like folder/mine.py:act")
    module = place.removeprefix("./").removesuffix(".py").replace(".", "/")
    return [f"{module}.py", f"{module}/__init__.py"], "" if module.startswith(
        "geoshield/"
    ) else f"{module}.py"


def _why_left_out(folder: str, name: str) -> str:
    # npm fills this folder with links.
    if name == ".bin" and folder.endswith("node_modules"):
        return "made by a tool"
    return next((why for why, names in _LEFT_OUT.items() if names.fullmatch(name)), "")


_Ignores = list[tuple[Path, GitIgnoreSpec]]


def _walk(folder: Path, prefix: str, ignores: _Ignores, left_out: dict[str, str]) -> Iterator[_Entry]:
    ignores = [*ignores, *_gitignore_in(folder)]
    for child in sorted(folder.iterdir()):
        path, status = unicodedata.normalize("NFC", f"{prefix}/{child.name}"), child.lstat()
        is_folder, why = stat.S_ISDIR(status.st_mode), _why_left_out(prefix, child.name)
        if not why and any(os.access(child / mark, os.F_OK) for mark in _ENVIRONMENT_MARKS):
            why = _ENVIRONMENT
        if why := why or ("named in .gitignore" if _is_ignored(child, ignores) else ""):
            left_out[path + "/" * is_folder] = why
        elif is_folder:
            yield from _walk(child, _checked(path), ignores, left_out)
        else:
            yield _Entry(
                _checked(path), status.st_size, partial(_open_binary, child), _mode_problem(status.st_mode)
            )


def _open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def _gitignore_in(folder: Path) -> _Ignores:
    if not (file := folder / ".gitignore").is_file():
        return []
    patterns = GitIgnoreSpec([])
    for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        # Git also skips a pattern that it cannot read.
        with suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([line])
    return [(folder, patterns)]


def _ignores_above(folder: Path) -> _Ignores:
    """Return the rules of the repository around the folder, unless they ignore the whole of it."""
    ignores: _Ignores = []
    for each in (folder, *folder.parents):
        if each != folder:
            ignores[:0] = _gitignore_in(each)
        if (each / ".git").exists():
            return [] if _is_ignored(folder, ignores) else ignores
    return []


def _is_ignored(path: Path, ignores: _Ignores) -> bool:
    """The nearest .gitignore that has a word on the path decides."""
    for folder, patterns in reversed(ignores):
        verdict = patterns.check_file(path.relative_to(folder).as_posix() + "/" * path.is_dir()).include
        if verdict is not None:
            return verdict
    return False


def _mode_problem(mode: int) -> str:
    return _LINK if stat.S_ISLNK(mode) else "" if stat.S_IFMT(mode) in (0, stat.S_IFREG) else _SPECIAL


def _checked(name: str) -> str:
    """Return an entry's name as a plain relative path, or refuse it."""
    if len(name.encode(errors="replace")) > MAX_PATH_BYTES:
        raise TooLargeError(f"{_quoted(name)} is over the limit of {MAX_PATH_BYTES} bytes for a path")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts or re.match(r"/|[A-Za-z]:/", name) or not parts:
        raise RequestError(f"{_quoted(name)} is a path that leads out of the upload's folder")
    return unicodedata.normalize("NFC", "/".join(parts))


def _without_clutter(found: Iterable[_Entry], left_out: dict[str, str]) -> Iterator[_Entry]:
    entries = [entry._replace(path=_checked(entry.path)) for entry in found]
    marks = (re.match(r"(.+?)/(pyvenv\.cfg$|conda-meta/)", entry.path) for entry in entries)
    environments = {mark[1] for mark in marks if mark}
    for entry in entries:
        for path in (*_folders_of(entry.path), entry.path):
            folder, _, name = path.rpartition("/")
            if why := _why_left_out(folder, name) or (_ENVIRONMENT if path in environments else ""):
                left_out[path + "/" * (path != entry.path)] = why
                break
        else:
            yield entry


def _entries_of(file: IO[bytes], name: str, size: int) -> Iterable[_Entry]:
    file.seek(0)
    start = file.read(tarfile.BLOCKSIZE)
    file.seek(0)
    if start.startswith((b"PK\3\4", b"PK\5\6")):
        return _zip_entries(file)
    for magic, decompress in _DECOMPRESSORS.items():
        if start.startswith(magic):
            return _tar_entries(decompress(file))
    with suppress(tarfile.HeaderError):
        tarfile.TarInfo.frombuf(start, "utf-8", "replace")
        return _tar_entries(file)
    for magic, format in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise RequestError(f"{name or 'the upload'} is a {format} archive; make a zip or tar archive")
    if not name or name.lower().endswith(_ARCHIVE_SUFFIXES):
        raise EOFError
    return [_Entry(name, size, partial(_Rationed, file))]  # type: ignore[arg-type]


class _Rationed(io.IOBase):
    """A file of which only so much may be read, since `zipfile` and `tarfile` trust the sizes in headers."""

    def __init__(self, file: IO[bytes], ration: int | None = None) -> None:
        self._file, self.ration = file, ration

    def read(self, size: int = -1) -> bytes:
        if self.ration is None:
            return self._file.read(size)
        data = self._file.read(size if 0 <= size <= self.ration else self.ration + 1)
        self.ration -= len(data)
        if self.ration < 0:
            raise _too_many_entries()
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if offset > _MAX_SCANNED_BYTES:
            raise TooLargeError(f"the files are over the limit of {MAX_UNPACKED_BYTES // MIB} MiB unpacked")
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._file.tell()


def _too_many_entries() -> TooLargeError:
    return TooLargeError(
        f"the archive's list of files is too long: the limit is {MAX_FILES:,} files, with ordinary headers"
    )


def _zip_entries(file: IO[bytes]) -> Iterator[_Entry]:
    rationed = _Rationed(file, _MAX_ZIP_INDEX_BYTES)
    archive = zipfile.ZipFile(cast(IO[bytes], rationed))
    rationed.ration = None
    if len(archive.infolist()) > _MAX_ENTRIES:
        raise _too_many_entries()
    for member in archive.infolist():
        # A damaged length makes `zipfile` take the later entries for this one's comment.
        if b"PK\1\2" in member.comment:
            raise EOFError
        # Windows PowerShell separates folders with backslashes.
        name = member.filename.replace("\\", "/")
        if not member.flag_bits & 0x800:
            # macOS and Linux write UTF-8 without setting the flag that says so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        problem = _mode_problem(member.external_attr >> 16)
        if member.flag_bits & 1:
            problem = "is encrypted; make the archive without a password"
        elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # `zipfile` expands the other methods without a bound on memory.
            problem = "is not compressed with deflate; make an ordinary zip, or a tar archive"
        if not name.endswith("/"):
            yield _Entry(name, member.file_size, partial(archive.open, member), problem)


def _tar_entries(file: IO[bytes]) -> Iterator[_Entry]:
    rationed, deadline = _Rationed(file, _MAX_TAR_HEADER_BYTES), time.thread_time() + _MAX_LISTING_SECONDS
    archive = tarfile.TarFile(fileobj=cast(IO[bytes], rationed), encoding="utf-8")
    for count, member in enumerate(archive, start=1):
        overgrown = len(member.pax_headers) > _MAX_TAR_HEADER_FIELDS
        if count > _MAX_ENTRIES or overgrown or time.thread_time() > deadline:
            raise _too_many_entries()
        if member.sparse is not None or member.size < 0:
            raise RequestError(f"{_quoted(member.name)} is a sparse file; make a zip archive instead")
        problem = _LINK if member.issym() or member.islnk() else "" if member.isfile() else _SPECIAL
        if not member.isdir():
            yield _Entry(member.name, member.size, partial(archive.extractfile, member), problem)
        # `tarfile` keeps every header, so its texts are dropped here.
        member.name = member.linkname = member.uname = member.gname = ""
        rationed.ration, member.pax_headers = _MAX_TAR_HEADER_BYTES, {}
    # `tarfile` takes a damaged or missing header for the end, which would drop the later files unnoticed.
    rationed.ration = None
    rationed.seek(archive.offset)
    if rationed.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    # Reading to the end makes a decompressor test its checksum.
    rationed.read(MIB)

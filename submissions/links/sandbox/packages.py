"""Installing an upload's requirements from the operator's index, once for each list of them.

pip would build a dependency that a wheel names by its address, whatever `--only-binary` says, and building
runs the package's code. So pip fetches one level of wheels at a time, and this module reads what they need.
"""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from geoshield.errors import RequestError
from geoshield.requirements import MAX_PACKAGES, named_requirement
from submissions.links.sandbox.limits import MB
from submissions.links.sandbox.process import SandboxError

MAX_INSTALLED_BYTES = 2048 * MB
INSTALL_SECONDS = 600
_CACHE_BYTES = 10 * MAX_INSTALLED_BYTES
_MAX_FILES = 200_000
_MAX_ROUNDS = 20
_TOO_LARGE = f"the packages take over {MAX_INSTALLED_BYTES // MB:,} MB or {_MAX_FILES:,} files"
_PIP = (
    *("setpriv", "--pdeathsig", "KILL", sys.executable, "-I", "-m", "pip"),
    *("--no-input", "--disable-pip-version-check", "--no-cache-dir"),
)
_INDEX_TROUBLE = re.compile(
    r"(Could not fetch URL \S+ (?!404)|due to an OSError|HTTP error \d|timed out|pip did not start).*"
)
_NO_WHEEL = re.compile(r"No matching distribution found for (\S+)")


class _Wheel(NamedTuple):
    path: Path
    version: Version
    needs: list[str]
    size: int
    files: int


@contextmanager
def installed(requirements: Sequence[Requirement]) -> Iterator[Path]:
    """Give the folder that has these packages, and keep it from being cleared away meanwhile.

    Raises `RequestError` if they cannot be installed, and `SandboxError` if the index is out of reach.
    """
    content = "\n".join([str(sys.implementation.cache_tag), *sorted(map(str, requirements))])
    folder = settings.GEOSHIELD_SANDBOX_DIR / "packages" / hashlib.sha256(content.encode()).hexdigest()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "in-use").open("w") as in_use:
        fcntl.flock(in_use, fcntl.LOCK_SH)
        with (folder / "installing").open("w") as installing:
            fcntl.flock(installing, fcntl.LOCK_EX)
            if not (folder / "size").exists():
                _install(requirements, folder)
                _clear_least_used(folder.parent)
        yield folder / "files"


def make_readable(folder: Path) -> None:
    """Open a folder to the sandbox's user, who is not the site's if that is root."""
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)


def _install(requirements: Sequence[Requirement], folder: Path) -> None:
    files, work, until = folder / "files", folder / "work", time.monotonic() + INSTALL_SECONDS
    for each in (files, work):
        shutil.rmtree(each, ignore_errors=True)
        each.mkdir()
    try:
        if wheels := _download_all(requirements, work, until):
            paths = [str(wheel.path) for wheel in wheels]
            _pip(["install", "--no-index", "--target", str(files), *paths], work, until)
        make_readable(files)
        (folder / "size").write_text(str(sum(wheel.size for wheel in wheels)))
    except BaseException:
        shutil.rmtree(files)
        raise
    finally:
        shutil.rmtree(work)


def _download_all(requirements: Sequence[Requirement], work: Path, until: float) -> list[_Wheel]:
    """Fetch the newest wheel that fits all that is asked of each package, until nothing more is asked."""
    wheels: dict[str, _Wheel] = {}
    for number in range(_MAX_ROUNDS):
        wanted = _wanted(requirements, wheels)
        missing = [
            f"{name}{versions}"
            for name, versions in wanted.items()
            if name not in wheels or not versions.contains(wheels[name].version, prereleases=True)
        ]
        if not missing:
            return [wheels[name] for name in wanted]
        if len(wanted) > MAX_PACKAGES:
            raise RequestError(f"the requirements need more than {MAX_PACKAGES} packages")
        _pip(["download", "--dest", str(work / str(number)), *missing], work, until)
        wheels.update(map(_read_wheel, (work / str(number)).iterdir()))
        size, files = (sum(getattr(each, name) for each in wheels.values()) for name in ("size", "files"))
        if size > MAX_INSTALLED_BYTES or files > _MAX_FILES:
            raise RequestError(_TOO_LARGE)
    raise RequestError("no versions were found that suit all the packages")


def _wanted(requirements: Sequence[Requirement], wheels: dict[str, _Wheel]) -> dict[str, SpecifierSet]:
    """Return the versions that the requirements, and the wheels that they lead to, allow of each package."""
    wanted: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
    waiting, seen = list(_applying(requirements, "")), set()
    while waiting:
        need = waiting.pop()
        wanted[need.name] &= need.specifier
        for extra in ("", *need.extras):
            if need.name in wheels and (need.name, extra) not in seen:
                seen.add((need.name, extra))
                try:
                    needs = _applying(map(Requirement, wheels[need.name].needs), extra)
                    waiting += [named_requirement(str(each)) for each in needs]
                except ValueError as error:
                    raise RequestError(f"among what {need.name} needs, {error}") from None
    return wanted


def _applying(requirements: Iterable[Requirement], extra: str) -> Iterator[Requirement]:
    for need in requirements:
        try:
            if need.marker is None or need.marker.evaluate({"extra": extra}):
                yield need
        except (ValueError, KeyError):
            raise RequestError(f"the condition on {need.name} cannot be decided") from None


def _read_wheel(path: Path) -> tuple[str, _Wheel]:
    name, version, _, _ = parse_wheel_filename(path.name)
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        # pip has checked that there is just one.
        info = next(each for each in entries if re.fullmatch(r"[^/]+\.dist-info/METADATA", each.filename))
        needs = parse_email(archive.read(info))[0].get("requires_dist", [])
    return name, _Wheel(path, version, needs, sum(each.file_size for each in entries), len(entries))


def _pip(arguments: list[str], work: Path, until: float) -> None:
    """Run pip with the operator's own configuration. Its output may name the index, so no team sees it."""
    log = work / "pip.log"
    log.write_text("")
    command = [*_PIP, *arguments, "--no-deps", "--only-binary", ":all:", "--log", str(log)]
    quiet, env = subprocess.DEVNULL, {**os.environ, "TMPDIR": str(work)}
    with subprocess.Popen(command, cwd=work, env=env, stdin=quiet, stdout=quiet, stderr=quiet) as pip:
        try:
            while pip.returncode is None:
                if time.monotonic() > until:
                    raise SandboxError(f"installing requirements took over {INSTALL_SECONDS} s")
                # pip keeps two copies of each wheel.
                if _size_of_wheels(work) > 2 * MAX_INSTALLED_BYTES:
                    raise RequestError(_TOO_LARGE)
                with suppress(subprocess.TimeoutExpired):
                    pip.wait(1)
        finally:
            pip.kill()
    if pip.returncode == 0:
        return
    words = log.read_text(errors="replace")
    if trouble := _INDEX_TROUBLE.search(words or "pip did not start"):
        raise SandboxError(f"pip could not fetch requirements: {trouble[0]}")
    if lacking := _NO_WHEEL.search(words):
        python = f"Python {sys.version_info.major}.{sys.version_info.minor} on {os.uname().machine}"
        raise RequestError(f"the site's index has no wheel of {lacking[1]} for {python}")
    raise RequestError("pip refused one of the wheels")


def _size_of_wheels(work: Path) -> int:
    size = 0
    # pip deletes its temporary files as it goes.
    with suppress(FileNotFoundError):
        for path in work.glob("*/*.whl"):
            size += path.stat().st_size
    return size


def _clear_least_used(cache: Path) -> None:
    """Delete the installations that were used longest ago, while all together are past the budget."""
    total = 0
    for in_use in sorted(cache.glob("*/in-use"), key=lambda path: -path.stat().st_mtime):
        with suppress(FileNotFoundError, BlockingIOError, ValueError), in_use.open() as lock:
            total += int(in_use.with_name("size").read_text())
            if total > _CACHE_BYTES:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                in_use.with_name("size").unlink()
                shutil.rmtree(in_use.with_name("files"))

"""What a sandbox sees: the system's programs, Python with the kit, and the team's own files."""

import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from django.conf import settings
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import geoshield
from geoshield import dependencies

CODE = "/agent"
LAUNCHER = "/runtime/launcher.py"
PYTHON = str(Path(sys.executable).resolve())
_SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share"),
    *("/usr/local/bin", "/usr/local/lib", "/etc/alternatives", "/etc/ld.so.cache"),
)
# /dev/full reads as zeros too, but cannot be mapped as shared memory.
_DEVICES = {"null": "null", "random": "random", "urandom": "urandom", "zero": "full"}
_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
    "/dev/shm": "/tmp",
    "/runtime/bin/python": PYTHON,
    "/runtime/bin/python3": PYTHON,
}


def mounts(code: Path, packages: Path | None, scratch_bytes: int) -> list[str]:
    """Return bubblewrap's options for a file system in which only /tmp can be written."""
    return [
        *_runtime(),
        *("--ro-bind", str(code), CODE),
        *(("--ro-bind", str(packages), "/packages") if packages else ()),
        *("--size", str(scratch_bytes), "--perms", "1777", "--tmpfs", "/tmp"),
        # A writable /proc would let the agent write to the memory of bubblewrap's own process.
        *("--proc", "/proc", "--remount-ro", "/proc", "--remount-ro", "/", "--chdir", CODE),
    ]


def variables(threads: int) -> dict[str, str]:
    """Return a sandbox's whole environment. Numerical libraries would size their pools by the machine."""
    return {
        "PATH": "/runtime/bin:/usr/local/bin:/usr/bin:/bin",
        "HOME": "/tmp",
        "USER": "agent",
        "LANG": "C.UTF-8",
        "PYTHONPATH": "/runtime/kit:/packages:/runtime/packages",
        "PYTHONUNBUFFERED": "1",
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), str(threads)),
    }


@cache
def _runtime() -> list[str]:
    options: list[str] = []
    shown: list[Path] = []

    def bind(source: Path, target: Path | str) -> None:
        # Folders that bubblewrap makes unasked are closed to other users.
        options.extend(["--dir", str(Path(target).parent), "--ro-bind", str(source), str(target)])

    for path in [*map(Path, _SYSTEM), *_interpreter()]:
        if not path.exists() or any(path.is_relative_to(each) for each in shown):
            continue
        if path.is_symlink() and path.parent == Path("/"):
            options += ["--symlink", str(path.readlink()), str(path)]
        else:
            bind(path, path)
            shown.append(path)
    for folder in _site_folders():
        if any(each in folder.parents for each in shown) and not _holds_python(folder):
            options += ["--tmpfs", str(folder), "--remount-ro", str(folder)]
    bind(Path(__file__).with_name("launcher.py"), LAUNCHER)
    bind(Path(__file__).with_name("hosts"), "/etc/hosts")
    bind(Path(geoshield.__file__).parent, "/runtime/kit/geoshield")
    for path in sorted(set(_package_files())):
        bind(path, f"/runtime/packages/{path.name}")
    for name, device in _DEVICES.items():
        options += ["--dir", "/dev", "--dev-bind", f"/dev/{device}", f"/dev/{name}"]
    for link, target in _LINKS.items():
        options += ["--dir", str(Path(link).parent), "--symlink", target, link]
    return options


def _interpreter() -> list[Path]:
    return [Path(sys.base_prefix).resolve() / sys.platlibdir, Path(PYTHON)]


def _holds_python(folder: Path) -> bool:
    return Path(sysconfig.get_path("stdlib")).resolve().is_relative_to(folder)


def _site_folders() -> list[Path]:
    """Return where the site's code, plug-ins and data are, since that may be among the system's folders."""
    installed = site.getsitepackages([sys.prefix, sys.base_prefix])
    given: list[str | Path] = [
        settings.BASE_DIR,
        settings.GEOSHIELD_SANDBOX_DIR.parent,
        sys.prefix,
        *installed,
    ]
    folders = {Path(each).resolve() for each in given if Path(each).is_dir()}
    folders = {folder for folder in folders if not _holds_python(folder)}
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))


def _package_files() -> Iterator[Path]:
    """Yield the top-level files and folders of the libraries that the kit needs."""
    waiting, seen = [*dependencies.IMPORTED, *dependencies.DATA_ONLY], set()
    while waiting:
        if (name := canonicalize_name(waiting.pop())) in seen:
            continue
        seen.add(name)
        for found in metadata.distributions(name=name):
            tops = {file.parts[0] for file in found.files or ()} - {"..", "__pycache__"}
            yield from filter(Path.exists, (Path(str(found.locate_file(top))) for top in tops))
            needs = [] if name in dependencies.DATA_ONLY else map(Requirement, found.requires or ())
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
            break

"""Builds the team's kit as a wheel, from the very files that this site runs. It needs no build tool."""

import base64
import hashlib
import io
import threading
import tomllib
import zipfile
from collections.abc import Iterator
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

import geoshield
from geoshield import dependencies
from geoshield.commands.site_options import SITE_FILE
from geoshield.replay_page import STATIC
from geoshield_site.project_files import PROJECT_FILES

_ENTRY_POINT_FILES = ("__init__.py", "__main__.py", "cli.py")
_DIST_INFO = f"geoshield-{geoshield.__version__}.dist-info"
_WHEEL = "Wheel-Version: 1.0\nGenerator: geoshield\nRoot-Is-Purelib: true\nTag: py3-none-any\n"

# `cache` alone would let every request that comes during the first build start one of its own.
_building = threading.Lock()


def build_wheel(site_url: str) -> bytes:
    """Return a wheel whose commands call `site_url` by default. Every web process builds the same bytes."""
    with _building:
        archive, record = _common_part()
    # The URL may come from a request's Host header, so each new one must cost little.
    site_file = {f"geoshield/{SITE_FILE}": site_url.encode()}
    record += "".join(starmap(_record_line, site_file.items())) + f"{_DIST_INFO}/RECORD,,\n"
    return _with_files(archive, {**site_file, f"{_DIST_INFO}/RECORD": record.encode()})


@cache
def _common_part() -> tuple[bytes, str]:
    """Return the archive of all that does not depend on the site's URL, and its lines of the RECORD."""
    project = tomllib.loads((PROJECT_FILES / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    files = {
        **{name: path.read_bytes() for name, path in _source_files()},
        f"{_DIST_INFO}/METADATA": "\n".join([*_metadata(project), ""]).encode(),
        f"{_DIST_INFO}/WHEEL": _WHEEL.encode(),
        f"{_DIST_INFO}/entry_points.txt": "\n".join([*_entry_points(project), ""]).encode(),
        f"{_DIST_INFO}/LICENSE": (PROJECT_FILES / "LICENSE").read_bytes(),
    }
    return _with_files(b"", files), "".join(starmap(_record_line, files.items()))


def _with_files(zipped: bytes, files: dict[str, bytes]) -> bytes:
    wheel = io.BytesIO(zipped)
    with zipfile.ZipFile(wheel, "a") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel.getvalue()


def _source_files() -> Iterator[tuple[str, Path]]:
    package = Path(geoshield.__file__).resolve().parent
    # The static files draw the replays of `geoshield replay`.
    for path in sorted([*package.rglob("*"), *STATIC.rglob("*")]):
        name = path.relative_to(package.parent)
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts):
            yield name.as_posix(), path
    for file in _ENTRY_POINT_FILES:
        yield f"geoshield_site/{file}", Path(__file__).with_name(file)


def _metadata(project: dict[str, Any]) -> Iterator[str]:
    yield "Metadata-Version: 2.1"
    yield "Name: geoshield"
    yield f"Version: {geoshield.__version__}"
    yield f"Summary: {project['description']}: the team's kit"
    yield f"License: {project['license']}"
    yield f"Requires-Python: {project['requires-python']}"
    extras = {name: needs for name, needs in project["optional-dependencies"].items() if name != "dev"}
    # With `llm`, since `--agent llm` must work after the one line that the portal shows.
    declared = {Requirement(need).name: need for need in (*project["dependencies"], *extras["llm"])}
    for name in (*dependencies.IMPORTED, *dependencies.DATA_ONLY):
        yield f"Requires-Dist: {declared[name]}"
    for extra, needs in extras.items():
        yield f"Provides-Extra: {extra}"
        for need in needs:
            requirement, _, marker = need.partition(";")
            condition = f"({marker.strip()}) and " if marker else ""
            yield f'Requires-Dist: {requirement}; {condition}extra == "{extra}"'


def _entry_points(project: dict[str, Any]) -> Iterator[str]:
    for group, entries in {"console_scripts": project["scripts"], **project.get("entry-points", {})}.items():
        yield f"[{group}]"
        yield from (f"{name} = {target}" for name, target in entries.items())


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"

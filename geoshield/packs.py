"""Reading case packs: JSON Lines files of cases, accepted whole or not at all."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from geoshield import wire
from geoshield.engine import Engine
from geoshield.errors import FieldError, RequestError, TooLargeError
from geoshield.parsing import has_more_values, shown, whole_number
from geoshield.wire import Json

FORMAT_VERSION = 1
MAX_PACK_BYTES = 50 * 1024 * 1024
MAX_FILE_LINES = 2_000_000
MAX_CASE_VALUES = 1_000_000


def read_pack(engine: Engine, paths: Iterable[Path | str]) -> list[Json]:
    """Read and validate the files' cases, in order.

    A `RequestError` names the file, line and field at fault.
    """
    files = [Path(path) for path in paths]
    cases: list[Json] = []
    places: dict[str, str] = {}
    for place, line in _lines(files):
        try:
            case = _clean_case(engine, line)
            if case["id"] in places:
                raise FieldError("id", f"{shown(case['id'])} is already used at {places[case['id']]}")
        except RequestError as error:
            raise RequestError(f"{place}: {error}") from None
        places[case["id"]] = place
        cases.append(case)
    if not cases:
        raise RequestError(f"the pack has no cases: {', '.join(map(str, files)) or 'no file was given'}")
    return cases


def _lines(paths: list[Path]) -> Iterator[tuple[str, str]]:
    for path, data in _contents(paths):
        try:
            data.decode()
        except UnicodeDecodeError as error:
            number = data.count(b"\n", 0, error.start) + 1
            raise RequestError(f"{path}, line {number}: not UTF-8; save the file as UTF-8") from None
        if max(data.count(b"\n"), data.count(b"\r")) > MAX_FILE_LINES:
            raise TooLargeError(f"{path}: the file has more than {MAX_FILE_LINES:,} lines")
        for number, line in enumerate(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig"), start=1):
            if not line.isspace():
                yield f"{path}, line {number}", line.strip()


def _contents(paths: list[Path]) -> list[tuple[Path, bytes]]:
    contents, room = [], MAX_PACK_BYTES
    for path in paths:
        try:
            with path.open("rb") as file:
                data = file.read(room + 1)
        except OSError as error:
            raise RequestError(f"{path}: cannot be read: {error.strerror}") from None
        room -= len(data)
        if room < 0:
            raise TooLargeError(f"{path}: the pack is over the limit of {MAX_PACK_BYTES // 2**20} MiB")
        contents.append((path, data))
    return contents


def _clean_case(engine: Engine, line: str) -> Json:
    if has_more_values(line, MAX_CASE_VALUES):
        raise TooLargeError(f"the case has more than {MAX_CASE_VALUES:,} JSON values")
    try:
        raw = wire.loads(line)
    except RequestError as error:
        problem = str(error).replace("at line 1 column", "at column")
        raise RequestError(f"{problem}; each line must hold one whole case") from None
    if not isinstance(raw, dict):
        raise RequestError(f"each line must hold one case as a JSON object, not {shown(raw)}")
    version = raw.get("format_version")
    if version is not None and whole_number(version) != FORMAT_VERSION:
        raise FieldError(
            "format_version", f"this release reads version {FORMAT_VERSION}, not {shown(version)}"
        )
    return engine.check_case(raw)

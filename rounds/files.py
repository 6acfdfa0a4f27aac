"""The round file, which is TOML."""

import re
import tomllib
from pathlib import Path
from typing import Any

from geoshield.errors import RequestError, TooLargeError
from rounds.definition import Definition, read_definition

MAX_FILE_BYTES = 256 * 1024
MAX_KEY_PARTS = 32

_KEY_PART = r"""(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
# A key starts a line, a table's header, or a pair in an inline table.
_LONG_KEY = re.compile(rf"(?:^|[\[{{,])[ \t]*(?:{_KEY_PART}[ \t]*\.[ \t]*){{{MAX_KEY_PARTS}}}", re.MULTILINE)


def read_round_file(path: Path) -> Definition:
    try:
        with path.open("rb") as file:
            return parse_round_file(file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise RequestError(f"cannot be read: {error.strerror}") from None


def parse_round_file(data: bytes) -> Definition:
    if len(data) > MAX_FILE_BYTES:
        raise TooLargeError(f"a round file is at most {MAX_FILE_BYTES // 1024} KiB")
    return read_definition(parse_toml(data))


def parse_toml(data: bytes) -> dict[str, Any]:
    """Parse a TOML file that somebody brought, in time and memory that grow only with its size."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RequestError("is not UTF-8 text; save it as UTF-8") from None
    # What tomllib spends on a dotted key grows with the square of its parts.
    if long_key := _LONG_KEY.search(text):
        line = text.count("\n", 0, long_key.start()) + 1
        raise TooLargeError(f"line {line} has a key of more than {MAX_KEY_PARTS} parts with dots between")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise RequestError(f"is not valid TOML: {error}") from None
    except RecursionError:
        raise RequestError("is nested too deeply") from None

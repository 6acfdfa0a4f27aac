"""The bundle as JSON Lines. Each line has its number and a checksum, so that any edit shows where it is.

Checksums and the digest are taken of the one spelling that `encode` writes. A file that was only saved
again, with other line ends or spacing, therefore reads as the same bundle.
"""

import hashlib
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from geoshield.errors import TooLargeError
from geoshield.parsing import has_more_values
from geoshield.wire import Json

MAX_LINE_CHARS = 64 * 1024 * 1024
# Room for an episode of 1,000 actions, each with the 2,000 values that a reply may have.
MAX_LINE_VALUES = 2_100_000
# A file that starts with more unreadable lines than this is something else, and is read no further.
_MAX_DAMAGED_START = 100

_spell = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def encode(records: Iterable[Json]) -> Iterator[bytes]:
    for number, record in enumerate(records, start=1):
        text = _spell({"line": number, **record})
        yield f"{_with_checksum(text)}\n".encode()


def _with_checksum(text: str) -> str:
    return f'{text[:-1]},"checksum":"{hashlib.sha256(text.encode()).hexdigest()[:12]}"}}'


class Reader:
    """Yields each record with its line in the file, and tells `report` the line and nature of any damage."""

    def __init__(self, file: IO[bytes], report: Callable[[int, str], None]) -> None:
        self.report = report
        self.line = 0
        self._text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
        self._digest = hashlib.sha256()
        self._last_number = 0
        self._damaged_since = 0
        self._began = False

    def __iter__(self) -> Iterator[tuple[int, Json]]:
        while text := self._text.readline(MAX_LINE_CHARS + 1):
            self.line += 1
            if len(text) > MAX_LINE_CHARS:
                raise TooLargeError(f"line {self.line} is over the limit of {MAX_LINE_CHARS // 2**20} MiB")
            if has_more_values(text, MAX_LINE_VALUES):
                raise TooLargeError(f"line {self.line} has more than {MAX_LINE_VALUES:,} JSON values")
            if (text := text.strip()) and (record := self._read(text)) is not None:
                self._began = True
                yield self.line, record
            elif not self._began and self._damaged_since > _MAX_DAMAGED_START:
                return

    def digest(self) -> str:
        """Read the rest of the file without reporting damage, and return the whole file's SHA-256."""
        self.report = lambda line, problem: None
        for _ in self:
            pass
        return self._digest.hexdigest()

    def _read(self, text: str) -> Json | None:
        try:
            record, spelled, intact = _parse(text)
        except (ValueError, RecursionError) as error:
            self._digest.update(f"{text}\n".encode())
            self._damaged(f"cannot be read, so it was cut short or changed: {error}")
            return None
        self._digest.update(f"{spelled}\n".encode())
        number = record.pop("line", None)
        if not intact or not isinstance(number, int):
            self._damaged("was changed after it was written: it does not match its checksum")
            return record
        return record if self._follows(number) else None

    def _damaged(self, problem: str) -> None:
        self._damaged_since += 1
        self.report(self.line, problem)

    def _follows(self, number: int) -> bool:
        if number <= self._last_number:
            self.report(self.line, f"is the bundle's line {number}, repeated or out of place")
            return False
        # Damaged lines may or may not have stood for lines of the bundle.
        first_missing = self._last_number + self._damaged_since + 1
        self._last_number, self._damaged_since = number, 0
        if number == first_missing + 1:
            self.report(self.line, f"the bundle's line {first_missing} is missing before this one")
        elif number > first_missing:
            self.report(self.line, f"the bundle's lines {first_missing} to {number - 1} are missing here")
        return True


def _parse(text: str) -> tuple[Json, str, bool]:
    """Return the record, the line as `encode` would write it, and whether its checksum holds."""
    record = json.loads(text, object_pairs_hook=_without_repeats)
    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object")
    spelled = _spell(record)
    record.pop("checksum", None)
    return record, spelled, spelled == _with_checksum(_spell(record))


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Build a dict, refusing a repeated key, since programs disagree on which value counts."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a key occurs twice in one object")
    return fields

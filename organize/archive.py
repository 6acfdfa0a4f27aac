"""The export, a ZIP file written while it is sent: tables as JSON Lines and CSV, boards, and pictures."""

import codecs
import csv
import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from django.utils import timezone

from event.models import Picture
from geoshield import __version__
from geoshield.spreadsheet import as_text
from geoshield.wire import Json
from leaderboard.boards import Leaderboard
from leaderboard.models import Board
from leaderboard.spreadsheet import to_csv
from organize.tables import tables

FORMAT_VERSION = 1
_CHUNK_BYTES = 64 * 1024


class _Outbox(io.RawIOBase):
    """Buffers what `zipfile` writes until the response takes it."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def take(self) -> bytes:
        taken, self.waiting = self.waiting, bytearray()
        return bytes(taken)


def stream() -> Iterator[bytes]:
    outbox = _Outbox()
    with zipfile.ZipFile(outbox, "w") as archive:
        for name, pieces in _files():
            entry = zipfile.ZipInfo(name, timezone.now().timetuple()[:6])
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as file:
                for piece in pieces:
                    file.write(piece)
                    if len(outbox.waiting) >= _CHUNK_BYTES:
                        yield outbox.take()
    yield outbox.take()


def _files() -> Iterator[tuple[str, Iterable[bytes]]]:
    manifest = {"format_version": FORMAT_VERSION, "geoshield": __version__, "exported_at": timezone.now()}
    yield "manifest.json", _json_lines([manifest])
    for table in tables():
        yield f"{table.name}.jsonl", _json_lines(table.rows())
        if table.as_csv:
            yield f"csv/{table.name}.csv", _csv(table.rows(), table.columns)
    for board in Board.objects.select_related("round").order_by("round__slug", "kind"):
        text = to_csv(Leaderboard(board.round, board), "score")
        yield f"boards/{board.round.slug}.{board.kind}.csv", [text.encode("utf-8-sig")]
    for picture in Picture.objects.defer(None).order_by("pk").iterator(chunk_size=5):
        yield f"pictures/{picture.file_name}", [bytes(picture.content)]


def _json_lines(rows: Iterable[Json]) -> Iterator[bytes]:
    return (f"{_json(row)}\n".encode() for row in rows)


def _csv(rows: Iterable[Json], columns: list[str]) -> Iterator[bytes]:
    # Without the mark, Excel reads names in other scripts as nonsense.
    yield codecs.BOM_UTF8
    yield _csv_line(columns)
    for row in rows:
        yield _csv_line(_cell(row[column]) for column in columns)


def _csv_line(cells: Iterable[Any]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, dict | list):
        return as_text(_json(value))
    return as_text(value) if isinstance(value, str) else value


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=datetime.isoformat)

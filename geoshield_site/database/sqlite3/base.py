"""The SQLite backend: no cursor stays open, and the process knows how long it has held the write lock."""

import time
from collections.abc import Iterator
from typing import Any

from django.db.backends.sqlite3 import base

from geoshield_site.database.spooling import Row, SpooledCursor

_writing_since: dict[int, float] = {}


def write_lock_seconds() -> float:
    """The age of this process's open transaction, which keeps every other process from writing."""
    now = time.monotonic()
    return now - min(_writing_since.copy().values(), default=now)


class DatabaseWrapper(base.DatabaseWrapper):
    def chunked_cursor(self) -> Any:
        self.ensure_connection()
        return self.cursor() if self.connection.in_transaction else SpooledCursor(self._stream)

    def _stream(self, sql: str, params: Any) -> Iterator[Row]:
        with self.cursor() as cursor:
            cursor.execute(sql, params)
            yield from cursor

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """Django turns autocommit off to begin a transaction, and on again once that has ended."""
        _writing_since.pop(id(self), None)
        super().set_autocommit(autocommit, *args, **kwargs)
        if not autocommit:
            _writing_since[id(self)] = time.monotonic()

    def close(self) -> None:
        _writing_since.pop(id(self), None)
        super().close()

"""The SQLite backend: no cursor stays open, and the process knows how long it has held the write lock."""

import time
from collections.abc import Iterator
from typing import Any

from django.db.backends.sqlite3 import base

from geoshield_site.database.spooling import Row, SpooledCursor
from geoshield_site.heartbeat import writing_since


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
        writing_since.pop(id(self), None)
        super().set_autocommit(autocommit, *args, **kwargs)
        if not autocommit:
            writing_since[id(self)] = time.monotonic()

    def close(self) -> None:
        writing_since.pop(id(self), None)
        super().close()

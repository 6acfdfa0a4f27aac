"""Runs a plain SQL statement on any number of rows, on SQLite and PostgreSQL alike."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import count, islice
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from psycopg import RawCursor

Values = tuple[Any, ...]


def execute(statement: str, rows: Sequence[Values]) -> list[Any]:
    """Put the rows in the statement's `{rows}`, and return its result."""
    if not rows:
        return []
    connection = connections[DEFAULT_DB_ALIAS]
    postgresql = connection.vendor == "postgresql"
    statement = statement.format(rows=_places("${}" if postgresql else "%s", len(rows), len(rows[0])))
    with connection.cursor() as cursor:
        if postgresql:
            # The usual cursor parses a long statement anew in Python, which is a sixth of a batch's work.
            cursor.cursor = RawCursor(connection.connection)
        cursor.execute(statement, [value for row in rows for value in row])
        return list(cursor.fetchall())


@lru_cache(256)
def _places(place: str, rows: int, columns: int) -> str:
    places = (place.format(number) for number in count(1))
    return ", ".join(f"({', '.join(islice(places, columns))})" for _ in range(rows))

"""The PostgreSQL backend: time limits on every transaction, and no state kept in a session."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self

import psycopg
from django.db.backends.postgresql import base, schema
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool, PoolTimeout

from geoshield_site.database.postgresql.connection import Connection
from geoshield_site.database.spooling import Row, SpooledCursor
from geoshield_site.database.time_limits import no_time_limits, transaction_limits

_BUSY_POOL_SECONDS = 10


class SchemaEditor(schema.DatabaseSchemaEditor):
    """Every migration runs inside one of these, and may take as long as it needs."""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(no_time_limits())
            super().__enter__()
            self._limits = stack.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        with self._limits:
            super().__exit__(*exception)


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = SchemaEditor
    pool: ConnectionPool[Any] | None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.pool:
            return Connection.connect(**conn_params)
        give_up = time.monotonic() + _BUSY_POOL_SECONDS
        while True:
            try:
                return self._checked(super().get_new_connection(conn_params))
            except psycopg.OperationalError as error:
                # A busy pool is worth waiting for. In an outage, waiting would only use up the threads.
                if isinstance(error, PoolTimeout) and Connection.failure:
                    raise psycopg.OperationalError(Connection.failure) from None
                if time.monotonic() > give_up:
                    raise

    def chunked_cursor(self) -> Any:
        self.ensure_connection()
        if self.connection.info.transaction_status == TransactionStatus.INTRANS:
            # A pooler keeps a transaction on one session, so a server-side cursor is safe in it.
            return super().chunked_cursor()
        return SpooledCursor(self._stream)

    def _stream(self, sql: str, params: Any) -> Iterator[Row]:
        with self.cursor() as cursor, self.wrap_database_errors:
            yield from cursor.cursor.stream(sql, params)

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """Django turns autocommit off to begin a transaction."""
        super().set_autocommit(autocommit, *args, **kwargs)
        if autocommit:
            return
        try:
            with self.wrap_database_errors:
                self.connection.execute(transaction_limits())
        except BaseException:
            # No atomic block has begun, so none would roll this transaction back.
            self.close()
            raise

    def _checked(self, connection: Connection) -> Connection:
        try:
            connection.ping()
        except psycopg.OperationalError:
            # What cut one idle connection has cut the others, and each would take seconds to find out.
            assert self.pool
            self.pool.drain()
            self.pool.putconn(connection)
            raise
        return connection

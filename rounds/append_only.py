"""Triggers that keep the log append-only, whatever program writes to the database.

They are put in place after every `migrate`, since SQLite drops a table's triggers when a migration alters it.
"""

from typing import Any

from django.db import connections

from rounds.models import LogEntry

_TABLE = LogEntry._meta.db_table
_REFUSAL = "the log is append-only"
_SQLITE_EVENTS = {
    "update": f"UPDATE ON {_TABLE}",
    "delete": f"DELETE ON {_TABLE}",
    # INSERT OR REPLACE removes a row without firing its delete trigger.
    "replace": f"INSERT ON {_TABLE} WHEN EXISTS (SELECT 1 FROM {_TABLE} WHERE id = NEW.id)",
}
_GUARD = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS log_no_{name} BEFORE {event} "
        f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
        for name, event in _SQLITE_EVENTS.items()
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION log_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_REFUSAL}'; END $$",
        f"CREATE OR REPLACE TRIGGER log_no_change BEFORE UPDATE OR DELETE ON {_TABLE} "
        "FOR EACH ROW EXECUTE FUNCTION log_refuse()",
        f"CREATE OR REPLACE TRIGGER log_no_truncate BEFORE TRUNCATE ON {_TABLE} "
        "EXECUTE FUNCTION log_refuse()",
    ],
}
_UNGUARD = {
    "sqlite": [f"DROP TRIGGER IF EXISTS log_no_{name}" for name in _SQLITE_EVENTS],
    "postgresql": ["DROP FUNCTION IF EXISTS log_refuse() CASCADE"],
}


def guard_log(using: str, **_: Any) -> None:
    if _TABLE in connections[using].introspection.table_names():
        _run(using, _GUARD)


def unguard_log(using: str) -> None:
    _run(using, _UNGUARD)


def _run(using: str, statements: dict[str, list[str]]) -> None:
    with connections[using].cursor() as cursor:
        for statement in statements[connections[using].vendor]:
            cursor.execute(statement)

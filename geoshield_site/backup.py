"""The whole database as one file, which restores to SQLite and PostgreSQL alike.

The file is gzipped JSON Lines: a header, then for each table a line that names it and lines of its rows.
The header lists the migrations that had been applied. A restore builds exactly those tables and migrates
onward, so a backup also opens in later versions.
"""

import gzip
import json
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from django.apps.registry import Apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Field, Model
from django.utils.crypto import salted_hmac

from geoshield import GeoShieldError, __version__
from geoshield.wire import Json
from geoshield_site.database.time_limits import no_time_limits
from submissions.runs.cases import skip_forgotten_cases

FORMAT = "geoshield-backup"
FORMAT_VERSION = 1
_BATCH = 500
# `migrate` fills these by itself; the backup's rows replace them, since others refer to their ids.
_FILLED_BY_MIGRATE = ("auth.permission", "contenttypes.contenttype")
_UNREADABLE = (OSError, EOFError, ValueError, zlib.error)

_Migration = tuple[str, str]


class Written(NamedTuple):
    rows: int
    earlier: Path | None
    """Where the backup that had the same name is now."""


@no_time_limits()
def write_backup(path: Path) -> Written:
    """Write a backup to `path`. The site may keep running.

    The file appears only once it has been read back whole, and no file is ever overwritten: an earlier backup
    at `path` gets its date added to its name, and anything else there is refused.
    """
    if os.path.lexists(path) and not _is_backup(path):
        raise GeoShieldError(f"{path} exists and is not a GeoShield backup; choose another name")
    executor = MigrationExecutor(connection)
    applied = sorted(executor.loader.applied_migrations)
    if not applied:
        raise GeoShieldError("there is nothing to back up here; check GEOSHIELD_DATA_DIR or DATABASE_URL")
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "geoshield": __version__,
        "migrations": applied,
        "secret_key_check": _key_check(settings.SECRET_KEY),
    }
    try:
        with tempfile.TemporaryDirectory(prefix=".unfinished-backup-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.touch(mode=0o600)
            apps = _models_at(executor, applied)
            rows = _write_tables(draft, header, apps)
            _flush(draft)
            _read_back(draft, apps, rows)
            earlier = _set_aside(path)
            draft.replace(path)
    except OSError as error:
        raise GeoShieldError(f"cannot write {path}: {error.strerror}") from None
    return Written(rows, earlier)


def _write_tables(path: Path, header: Json, apps: Apps) -> int:
    rows = 0
    with gzip.open(path, "wt", encoding="ascii") as file, _one_moment():
        print(json.dumps(header), file=file)
        for model in _tables(apps):
            fields = _columns(model)
            print(json.dumps({"table": model._meta.label_lower, "fields": list(fields)}), file=file)
            for row in model._base_manager.order_by("pk").iterator(_BATCH):
                print(json.dumps([_written(field, row) for field in fields.values()]), file=file)
                rows += 1
    return rows


def _read_back(path: Path, apps: Apps, rows: int) -> None:
    """Read every value as a restore would, short of storing it."""
    try:
        found = sum(
            1 for _, instances in _rows_by_table(islice(_lines(path), 1, None), apps) for _ in instances
        )
    except (*_UNREADABLE, ValidationError) as error:
        raise GeoShieldError(f"the backup could not be read back, and is not kept: {error}") from None
    if found != rows:
        raise GeoShieldError(f"the backup has {found:,} of {rows:,} rows, and is not kept")


def _is_backup(path: Path) -> bool:
    """Whether the file starts as a backup does. An empty one, as `mktemp` leaves, counts too."""
    start = json.dumps({"format": FORMAT}).removesuffix("}").encode()
    if not path.is_file():
        return False
    try:
        with gzip.open(path) as file:
            return file.read(len(start)) in (start, b"")
    except (OSError, EOFError, zlib.error):
        return False


def _set_aside(path: Path) -> Path | None:
    """Rename the backup at `path`, if there is one, after the time at which it was written."""
    if not path.exists() or not path.stat().st_size:
        return None
    written = f"{datetime.fromtimestamp(path.stat().st_mtime, UTC):%Y%m%d-%H%M%S}"
    for number in count(1):
        earlier = path.with_name(f"{path.name}.{written}{f'-{number}' * (number > 1)}")
        # Creating the file claims its name, also against another backup that ends at this moment.
        with suppress(FileExistsError):
            earlier.touch(mode=0o600, exist_ok=False)
            break
    return path.replace(earlier)


def _flush(path: Path) -> None:
    with path.open("rb") as written:
        os.fsync(written.fileno())


@no_time_limits()
def restore_backup(path: Path) -> bool:
    """Restore into an empty database. Return whether this site has the backup's SECRET_KEY."""
    lines = _read(path)
    header = next(lines, None)
    apps = _build_tables(_migrations_of(header, path))
    with transaction.atomic():
        for label in _FILLED_BY_MIGRATE:
            apps.get_model(label)._base_manager.all()._raw_delete(connection.alias)
        for model, instances in _rows_by_table(lines, apps):
            _insert(model, instances)
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), _tables(apps)):
                cursor.execute(statement)
    call_command("migrate", verbosity=0)
    skip_forgotten_cases()
    keys = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    return header is not None and header["secret_key_check"] in map(_key_check, keys)


def _migrations_of(header: Any, path: Path) -> list[_Migration]:
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise GeoShieldError(f"{path} is not a GeoShield backup")
    known = MigrationExecutor(connection).loader.graph.nodes
    migrations = [(app, name) for app, name in header.get("migrations", ())]
    if header["format_version"] > FORMAT_VERSION or not all(key in known for key in migrations):
        raise GeoShieldError(f"{path} was made by a later GeoShield ({header['geoshield']}); upgrade first")
    return migrations


def _build_tables(migrations: list[_Migration]) -> Apps:
    executor = MigrationExecutor(connection)
    applied = list(executor.loader.applied_migrations)
    holds_data = applied and any(
        model._base_manager.exists()
        for model in _tables(_models_at(executor, applied))
        if model._meta.label_lower not in _FILLED_BY_MIGRATE
    )
    if holds_data or not set(applied) <= set(migrations):
        raise GeoShieldError("this database is in use; restore into a new database or data directory")
    missing = [(executor.loader.graph.nodes[key], False) for key in migrations if key not in applied]
    executor.migrate(migrations, plan=missing)
    return _models_at(executor, migrations)


def _rows_by_table(lines: Iterator[Any], apps: Apps) -> Iterator[tuple[type[Model], Iterator[Model]]]:
    """Turn the lines after the header into unsaved instances."""
    table: Json = {}
    for names_table, group in groupby(lines, key=lambda line: isinstance(line, dict)):
        if names_table:
            *_, table = group
        else:
            model = apps.get_model(table["table"])
            yield model, _instances(model, table["fields"], group)


def _instances(model: type[Model], names: list[str], rows: Iterator[list[Any]]) -> Iterator[Model]:
    fields = [_columns(model)[name] for name in names]
    for row in rows:
        yield model(
            **{field.attname: field.to_python(value) for field, value in zip(fields, row, strict=True)}
        )


def _insert(model: type[Model], instances: Iterator[Model]) -> None:
    for field in _columns(model).values():
        # These models exist for the restore alone, and must keep the times that the rows had.
        vars(field).update(auto_now=False, auto_now_add=False)
    while batch := list(islice(instances, _BATCH)):
        model._base_manager.bulk_create(batch)


def _written(field: "Field[Any, Any]", row: Model) -> Any:
    # Django's own JSON fixtures round times to milliseconds, which could reorder tied submissions.
    value = field.value_from_object(row)
    return value if value is None or isinstance(value, int | float) else field.value_to_string(row)


def _lines(path: Path) -> Iterator[Any]:
    with gzip.open(path, "rt", encoding="ascii") as file:
        yield from map(json.loads, file)


def _read(path: Path) -> Iterator[Any]:
    try:
        yield from _lines(path)
    except _UNREADABLE as error:
        raise GeoShieldError(f"cannot read {path} as a backup, and nothing was restored: {error}") from None


@contextmanager
def _one_moment() -> Iterator[None]:
    """Open a transaction that reads one snapshot of the database and blocks no writer."""
    begin = "BEGIN DEFERRED" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ"
    with connection.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _models_at(executor: MigrationExecutor, migrations: list[_Migration]) -> Apps:
    return executor.loader.project_state(migrations).apps


def _tables(apps: Apps) -> list[type[Model]]:
    models = apps.get_models(include_auto_created=True)
    return [model for model in models if model._meta.managed and not model._meta.proxy]


def _columns(model: type[Model]) -> dict[str, "Field[Any, Any]"]:
    return {field.attname: field for field in model._meta.concrete_fields}


def _key_check(key: str) -> str:
    return salted_hmac("geoshield.backup", "", secret=key, algorithm="sha256").hexdigest()[:16]

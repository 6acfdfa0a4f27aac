"""Migrated databases for tests, copied from a template, since migrating from nothing takes seconds.

A template is made by the real `migrate`, once, and kept in the user's cache folder under a key of all that
decides its content. Deleting that folder is always safe.
"""

import fcntl
import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import cache
from importlib.metadata import version
from pathlib import Path

from tests.harness.processes import ROOT, clean_environment
from tests.harness.servers import Postgres, connect, postgres_program

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "geoshield-tests"
# The migrations, the triggers that follow every `migrate`, the list of apps, and this file.
_SOURCES = (
    "*/migrations/*.py",
    "rounds/append_only.py",
    "geoshield_site/settings/web.py",
    "tests/harness/migrated.py",
)
_LIBRARIES_WITH_TABLES = ("django", "django-allauth", "django-rest-knox")


def fill_sqlite(path):
    """Put a migrated SQLite database at `path`."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    shutil.copyfile(_template("sqlite3", _make_sqlite), path)


def fill_postgres(url):
    """Give the empty PostgreSQL database at `url` all that `migrate` would."""
    with connect(url) as connection:
        connection.execute(_template("sql", _make_postgres).read_text())


def prepare_template():
    """Make the template for this run's database now, unless it is cached."""
    _template(*(("sql", _make_postgres) if os.environ.get("DATABASE_URL") else ("sqlite3", _make_sqlite)))


def template_key(root=ROOT):
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES_WITH_TABLES)).encode())
    for path in sorted(path for pattern in _SOURCES for path in root.glob(pattern)):
        digest.update(f"{path.relative_to(root)}\0".encode() + path.read_bytes())
    return digest.hexdigest()[:20]


@cache
def _template(suffix, make):
    path = _CACHE / f"{template_key()}.{suffix}"
    _CACHE.mkdir(parents=True, exist_ok=True)
    # Of several processes that start together, one migrates and the others wait for its result.
    with Path(f"{path}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
                make(Path(folder)).replace(path)
    return path


def _migrate(folder, **variables):
    env = clean_environment(GEOSHIELD_DATA_DIR=str(folder), SECRET_KEY="template" * 8, **variables)
    command = [sys.executable, ROOT / "manage.py", "migrate"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _make_sqlite(folder):
    _migrate(folder)
    path = folder / "geoshield.sqlite3"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return path


def _make_postgres(folder):
    path = folder / "dump.sql"
    with closing(Postgres()) as server:
        _migrate(folder, DATABASE_URL=server.new_database("migrated"))
        command = [postgres_program("pg_dump"), "--no-owner", "--inserts", server.own_url("migrated")]
        dump = subprocess.check_output(command, text=True)
    # A line that starts with a backslash is a command for psql, and no SQL.
    path.write_text("\n".join(line for line in dump.splitlines() if not line.startswith("\\")))
    return path

"""Throwaway PostgreSQL and Redis servers on free ports.

`python -m tests.harness.servers COMMAND…` runs a command with DATABASE_URL and REDIS_URL set to a new pair.
With `--pgbouncer` before the command, that PostgreSQL and all that the command starts are behind PgBouncer.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import psycopg
import redis

from tests.harness.processes import Process, free_port, listening, suspended

_POOLED = "TESTS_BEHIND_PGBOUNCER"
_PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
max_client_conn = 500
server_reset_query_always = 1
server_login_retry = 1
log_connections = 0
log_disconnections = 0
"""


def postgres_program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(debian[-1]) if debian else shutil.which(name)


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def installed():
    return bool(postgres_program("initdb") and shutil.which("redis-server"))


def connect(url):
    """In autocommit mode. It prepares no statement, since behind PgBouncer the session would not keep it."""
    return psycopg.connect(url, autocommit=True, prepare_threshold=None)


class Postgres:
    def __init__(self, folder=None):
        self.folder = Path(tempfile.mkdtemp(prefix="geoshield-postgres-", dir=folder))
        self.port = free_port()
        self.options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self.options["user"] = "nobody"
        arguments = ["--username=geoshield", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [postgres_program("initdb"), *arguments, "data"], check=True, capture_output=True, **self.options
        )
        self.start()
        self.pooler = PgBouncer(self) if os.environ.get(_POOLED) else None

    def start(self):
        command = [postgres_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        command += ["-c", "max_connections=400"]
        self.process = Process(command, self.folder / "log", **self.options)
        ready = [postgres_program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        self.process.wait_for(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL was ready")

    def stop(self):
        self.process.stop(signal.SIGINT)

    @contextmanager
    def frozen(self):
        """Each session is a process in a group of its own."""
        server = psutil.Process(self.process.pid)
        server.suspend()
        with suspended([server, *server.children()]):
            yield

    def url(self, name="postgres"):
        return (self.pooler or self).own_url(name)

    def own_url(self, name):
        return f"postgresql://geoshield@127.0.0.1:{self.port}/{name}"

    def new_database(self, name=None):
        name = name or f"site_{uuid.uuid4().hex}"
        with connect(self.url()) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        if self.pooler:
            self.pooler.close()
        self.process.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)


class PgBouncer:
    """In transaction mode. It resets the session after every transaction, so nothing can rely on one."""

    def __init__(self, postgres):
        self.port, self._postgres = free_port(), postgres
        (postgres.folder / "users").write_text('"geoshield" ""\n')
        (postgres.folder / "pgbouncer.ini").write_text(
            _PGBOUNCER.format(server=postgres.port, port=self.port)
        )
        self.start()

    def start(self):
        log = self._postgres.folder / "pgbouncer.log"
        self.process = Process([pgbouncer_program(), "pgbouncer.ini"], log, **self._postgres.options)
        self.process.wait_for(lambda: listening(self.port), "PgBouncer was ready")

    def own_url(self, name):
        return f"postgresql://geoshield@127.0.0.1:{self.port}/{name}"

    def stop(self):
        self.process.kill()

    close = stop


class Redis:
    """It keeps nothing on disk, so a restart empties it."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="geoshield-redis-"))
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        self.process = Process(command, self.folder / "log", cwd=self.folder)
        self.process.wait_for(lambda: listening(self.port), "Redis was ready")

    def stop(self):
        self.process.kill()

    def empty(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


if __name__ == "__main__":
    # The servers are in sessions of their own, so they would outlive a plain SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.argv[1] == "--pgbouncer":
        os.environ[_POOLED] = sys.argv.pop(1)
    with closing(Postgres()) as database, closing(Redis()) as broker:
        urls = {"DATABASE_URL": database.url(), "REDIS_URL": broker.url}
        sys.exit(subprocess.run(sys.argv[1:], env={**os.environ, **urls}).returncode)

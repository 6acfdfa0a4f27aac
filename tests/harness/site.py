"""A whole site as real processes, driven as its operator and its teams would drive it."""

import hashlib
import itertools
import os
import shutil
import subprocess
import tempfile
import textwrap
import threading
import tomllib
import uuid
from pathlib import Path

import httpx

from tests.harness.forked import ForkedCommands
from tests.harness.migrated import fill_postgres, fill_sqlite
from tests.harness.processes import Process, clean_environment, free_port, listening, wait_for
from tests.harness.servers import Postgres, Redis

_LOG_LINES = 30


class Site:
    """Migrated, with nothing running yet. With `servers` it has a PostgreSQL and a Redis of its own."""

    def __init__(self, servers=False, migrate=True, **variables):
        self.folder = Path(tempfile.mkdtemp(prefix="geoshield-site-"))
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        self._numbers = itertools.count()
        self._loaded_by = {}
        self._commands, self._commands_lock = None, threading.Lock()
        self.env = clean_environment(
            GEOSHIELD_DATA_DIR=str(self.folder / "data"),
            GEOSHIELD_AGENT_NETWORKS="127.0.0.0/8",
            GEOSHIELD_RATE_LIMIT="off",
        )
        self.postgres = Postgres() if servers else None
        self.redis = Redis() if servers else None
        if servers:
            self.env.update(
                DATABASE_URL=self.postgres.new_database(),
                REDIS_URL=self.redis.url,
                SECRET_KEY=uuid.uuid4().hex * 2,
            )
        # With another PATH, `geoshield` may be another release, whose tables and commands are its own.
        self._path = self.env["PATH"]
        self.env.update(variables)
        try:
            if migrate:
                self._migrate()
        except BaseException:
            self.close()
            raise

    def _migrate(self):
        if self.env["PATH"] != self._path:
            self.manage("migrate")
        elif "DATABASE_URL" in self.env:
            fill_postgres(self.env["DATABASE_URL"])
        else:
            fill_sqlite(Path(self.env["GEOSHIELD_DATA_DIR"], "geoshield.sqlite3"))

    def run(self, *command, **variables):
        """Run a command to its end, in the site's folder and environment."""
        words = [str(word) for word in command]
        env = {**self.env, **variables}
        return subprocess.run(words, env=env, cwd=self.folder, capture_output=True, text=True, timeout=300)

    def manage(self, *arguments):
        """Return what a management command prints. To test how one starts or fails, use `run`."""
        # A benchmark times a command as its user meets it, with Django's start.
        if "PYTEST_VERSION" in os.environ and self.env["PATH"] == self._path:
            done = self._forked_commands().run(arguments)
        else:
            done = self.run("geoshield", "manage", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _forked_commands(self):
        with self._commands_lock:
            if self._commands and self._commands.env != self.env:
                self._commands.close()
                self._commands = None
            self._commands = self._commands or ForkedCommands(self.folder, self.env)
            return self._commands

    def python(self, code):
        """What the code prints, run with Django set up."""
        return self.manage("shell", "--no-imports", "--verbosity=0", "--command", textwrap.dedent(code))

    def spawn(self, *command, **variables):
        log = self.folder / f"{next(self._numbers)}-{Path(command[0]).name}.log"
        self.processes.append(Process(command, log, env={**self.env, **variables}, cwd=self.folder))
        return self.processes[-1]

    def start_web(self, workers=1, port=None):
        port = port or self.port
        # A killed server's worker holds the port a moment longer, and would pass for the new server.
        wait_for(lambda: not listening(port), "the port to be free")
        config = ("--config", "python:geoshield_site.gunicorn", "--reuse-port")
        web = self.spawn("gunicorn", *config, "--bind", f"127.0.0.1:{port}", "--workers", workers)
        web.wait_for(lambda: listening(port), "the web server listened")
        httpx.get(f"http://127.0.0.1:{port}/health", timeout=120, trust_env=False)
        return web

    def start_worker(self):
        name = f"worker-{next(self._numbers)}"
        return self.spawn("celery", "--app", "geoshield_site.celery", "worker", "--hostname", name)

    def start_sweeper(self):
        return self.spawn("geoshield", "manage", "sweep", "--forever")

    def start(self):
        self.worker, self.sweeper, self.web = self.start_worker(), self.start_sweeper(), self.start_web()
        return self

    def start_agent(self, agent, team, *options, **variables):
        """`geoshield agent` on a free port; returns its URL. A `module:callable` lies in `self.folder`."""
        port = free_port()
        process = self.spawn(
            "geoshield", "agent", agent, "--team", team, "--port", port, *options, **variables
        )
        process.wait_for(lambda: listening(port), "the agent listened")
        return f"http://127.0.0.1:{port}"

    def add_team(self, name):
        """A client of the platform API with the new team's token, which is also its `token`."""
        token = self.manage("addteam", name, "--email", f"{uuid.uuid4().hex}@example.org").split()[-1]
        return self.api(token)

    def api(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, trust_env=False)
        client.token = token
        return client

    def load_round(self, toml):
        path = self.folder / f"round-{next(self._numbers)}.toml"
        path.write_text(self._with_key(textwrap.dedent(toml)))
        return self.manage("loadround", path)

    def _with_key(self, toml):
        """Give a test's new round the same key, and so the same fixed cases, each time that it runs."""
        given, test = tomllib.loads(toml), os.environ.get("PYTEST_CURRENT_TEST")
        if not test or "key" in given or given["slug"] in self._loaded_by:
            return toml
        self._loaded_by[given["slug"]] = test
        name = f"{test} {[*self._loaded_by.values()].count(test)}"
        return f'key = "{hashlib.sha256(name.encode()).hexdigest()}"\n{toml}'

    def log_tails(self, since=0):
        """Return the last lines of each process that has written since that time."""
        return "\n".join(
            "\n".join([f"--- {process.log.name}", *process.output().splitlines()[-_LOG_LINES:]])
            for process in self.processes
            if process.log.stat().st_mtime >= since
        )

    def close(self):
        for process in self.processes:
            process.kill()
        for server in filter(None, (self._commands, self.redis, self.postgres)):
            server.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        try:
            # The logs go with the folder, and a rare failure may not come again.
            if error:
                error.add_note(self.log_tails())
        finally:
            self.close()


def ended(api, submission_id):
    """The submission, once it is no longer queued or running."""

    def read():
        submission = api.get(f"/submissions/{submission_id}").json()
        return submission if submission["status"] not in ("queued", "running") else None

    return wait_for(read, f"submission {submission_id} to end")

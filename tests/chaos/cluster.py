"""The site under test: several of each process, each behind proxies of its own, restarted when it ends."""

import json
import random
import re
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress

import httpx

from tests.harness.processes import ROOT, free_port
from tests.harness.proxy import Proxy
from tests.harness.servers import PgBouncer, connect
from tests.harness.site import Site
from tests.openenv.conftest import OFFLINE, PYTHON

NAMES = {
    "web": ["web-1", "web-2", "web-3"],
    "worker": ["worker-1", "worker-2", "worker-3", "worker-4"],
    "sweeper": ["sweeper-1"],
}
# The others reach PostgreSQL directly.
_POOLED = ("web-2", "worker-2", "worker-4")


class Node:
    def __init__(self, site, name, database_url):
        self.site, self.name, self.port = site, name, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.database, self.broker = Proxy(database_url), Proxy(site.redis.url)
        self.kind = name.partition("-")[0]
        self.disabled_until = 0.0
        self.start()

    def start(self):
        web = [
            "--config",
            "python:geoshield_site.gunicorn",
            "--reuse-port",
            "--bind",
            f"127.0.0.1:{self.port}",
        ]
        command = {
            "web": ["gunicorn", *web],
            "worker": ["celery", "--app", "geoshield_site.celery", "worker", "--hostname", self.name],
            "sweeper": ["geoshield", "manage", "sweep", "--forever"],
        }[self.kind]
        # A folder of its own, as on a host of its own: a frozen worker keeps its host's sandbox cores.
        own = {"GEOSHIELD_DATA_DIR": str(self.site.folder / self.name)}
        urls = {"DATABASE_URL": self.database.url, "REDIS_URL": self.broker.url}
        self.process = self.site.spawn(*command, **urls, **own)
        self.expected_to_end = self.started = False

    def has_started(self):
        """Whether its latest process has come as far as taking work."""
        if not self.started and self.kind == "web":
            with suppress(httpx.TransportError):
                self.started = httpx.get(
                    f"{self.url}/static/geoshield/mark.svg", timeout=0.5, trust_env=False
                ).is_success
        elif not self.started:
            self.started = self.kind == "sweeper" or "is ready" in self.process.output()
        return self.started

    def is_working(self):
        return self.disabled_until < time.monotonic() and not self.expected_to_end and self.has_started()

    def end(self, number):
        self.expected_to_end = True
        if number == signal.SIGKILL:
            self.process.send(number)
        else:
            self.process.popen.send_signal(number)

    def close(self):
        self.process.kill()
        self.database.close()
        self.broker.close()


class Balancer(Proxy):
    """One address for all web servers. As after health checks, a new connection goes to one that works."""

    def __init__(self, nodes):
        self._nodes = nodes
        super().__init__(nodes[0].url)

    def target(self):
        working = [node for node in self._nodes if node.started and node.disabled_until < time.monotonic()]
        return random.choice(working or self._nodes).port


class Cluster:
    """With the site's default timeouts and leases."""

    def __init__(self):
        self.nodes, self.crashes, self.killed_runs = {}, [], Counter()
        self.down = set()
        """The names of the nodes and servers that a fault is keeping from work."""
        self._taking_out = threading.Lock()
        self._closing, self._stack = threading.Event(), ExitStack()
        self.site = self._stack.enter_context(Site(servers=True, GEOSHIELD_SANDBOX="on"))
        self._database = self.site.env["DATABASE_URL"].rpartition("/")[2]
        self.database_url = self.site.postgres.own_url(self._database)

    def start_openenv(self):
        assert PYTHON.exists(), "OpenEnv is not installed: run `make .venv-openenv/installed`"
        self.openenv = server = self.site.spawn(PYTHON, ROOT / "tests/openenv/servers.py", PATH="", **OFFLINE)
        urls = server.wait_for(lambda: re.search(r'{"echo".*}', server.output()), "OpenEnv had started")
        server.url = json.loads(urls[0])["roomy"]

    def start(self):
        # Only processes crash here, so nothing needs the disk flushed, which makes a recovery slow.
        with connect(self.database_url) as database:
            database.execute("ALTER SYSTEM SET fsync = off")
            database.execute("SELECT pg_reload_conf()")
        self.pooler = self._stack.enter_context(closing(PgBouncer(self.site.postgres)))
        for name in (name for names in NAMES.values() for name in names):
            url = self.pooler.own_url(self._database) if name in _POOLED else self.database_url
            self.nodes[name] = self._stack.enter_context(closing(Node(self.site, name, url)))
        for node in self.nodes.values():
            node.process.wait_for(node.has_started, f"{node.name} had started")
        self.balancer = self._stack.enter_context(closing(Balancer(self.of_kind("web"))))
        restarter = threading.Thread(target=self._restart_what_ends)
        restarter.start()
        self._stack.callback(restarter.join)

    def take_out(self, node):
        """Mark the node as disabled, unless it is the last web server or worker that is not.

        The plan allows for that, but a busy machine takes longer than planned to start a process.
        """
        with self._taking_out:
            others = [other for other in self.of_kind(node.kind) if other is not node]
            if others and not any(other.is_working() for other in others):
                return False
            node.disabled_until = float("inf")
            return True

    def of_kind(self, kind):
        return [self.nodes[name] for name in NAMES[kind]]

    def close(self):
        self._closing.set()
        self._stack.close()

    def _restart_what_ends(self):
        while not self._closing.wait(0.2):
            for node in self.nodes.values():
                if (status := node.process.popen.poll()) is not None:
                    if not node.expected_to_end:
                        self.crashes.append(
                            f"{node.name} ended by itself ({status}): {node.process.log.name}"
                        )
                    node.start()

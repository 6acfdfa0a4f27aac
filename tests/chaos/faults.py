"""The faults, and the seeded plan that says which strikes what, and when."""

import random
import re
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

import psycopg

from tests.chaos.cluster import NAMES
from tests.harness.servers import connect

PER_SECOND = 1.5
# For a process that is killed or loses its connections, about how long it takes to work again.
_RECOVERY_SECONDS = 8
_TRIGGER_SECONDS = 4
_LOCK = re.compile(rb"FOR (NO KEY )?UPDATE|UPDATE \"submissions_submission\"")
_COMMIT = re.compile(rb"COMMIT")
_ANY_READ = re.compile(rb"SELECT")
_HALF_PLAYED = """
SELECT kind, worker FROM submissions_submission
WHERE status = 'running' AND episodes_done > 0 AND episodes_done < episodes_total
"""


def kill(node, seconds):
    node.end(signal.SIGKILL)


def terminate(node, seconds):
    node.end(signal.SIGTERM)


def freeze(node, seconds):
    process = node.process
    process.send(signal.SIGSTOP)
    time.sleep(seconds)
    process.send(signal.SIGCONT)


def freeze_holding_a_lock(node, seconds):
    process = node.process
    struck = _aim(node, _LOCK, lambda link: process.send(signal.SIGSTOP))
    time.sleep(seconds if struck else 0)
    process.send(signal.SIGCONT)
    return struck


def silence_holding_a_lock(node, seconds):
    return _aim(node, _LOCK, lambda link: link.silence())


def lose_the_answer_to_a_commit(node, seconds):
    def cut(link):
        link.silence()
        link.reset_after(0.05)

    return _aim(node, _COMMIT, cut)


def reset_during_a_read(node, seconds):
    return _aim(node, _ANY_READ, lambda link: link.reset())


def reset_database_connections(node, seconds):
    node.database.reset()


def silence_database_connections(node, seconds):
    node.database.silence()


def reset_broker_connections(node, seconds):
    node.broker.reset()


def silence_broker_connections(node, seconds):
    node.broker.silence()


def partition(node, seconds):
    for proxy in (node.database, node.broker):
        proxy.partition()
    time.sleep(seconds)
    for proxy in (node.database, node.broker):
        proxy.heal()


def terminate_database_sessions(cluster, seconds):
    with connect(cluster.database_url) as connection:
        connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )


def crash_postgresql(cluster, seconds):
    cluster.site.postgres.process.stop(signal.SIGQUIT)
    time.sleep(seconds)
    cluster.site.postgres.start()


def freeze_postgresql(cluster, seconds):
    with cluster.site.postgres.frozen():
        time.sleep(seconds)


def kill_pgbouncer(cluster, seconds):
    cluster.pooler.stop()
    time.sleep(seconds)
    cluster.pooler.start()


def freeze_pgbouncer(cluster, seconds):
    freeze(cluster.pooler, seconds)


def kill_redis(cluster, seconds):
    cluster.site.redis.stop()
    time.sleep(seconds)
    cluster.site.redis.start()


def freeze_redis(cluster, seconds):
    freeze(cluster.site.redis, seconds)


def empty_redis(cluster, seconds):
    cluster.site.redis.empty()


def freeze_openenv(cluster, seconds):
    freeze(SimpleNamespace(process=cluster.openenv), seconds)


def reset_agents_sockets(cluster, seconds):
    cluster.balancer.reset()


def kill_a_worker_in_a_run(cluster, seconds):
    """A few workers take most runs, so a blind kill often hits an idle one. Kinds of agent take turns."""
    with suppress(psycopg.OperationalError), connect(cluster.database_url) as connection:
        runs = connection.execute(_HALF_PLAYED).fetchall()
        nodes = {str(node.process.pid): node for node in cluster.of_kind("worker")}
        for _, worker in sorted(runs, key=lambda run: cluster.killed_runs[run[0]]):
            node = nodes.get(worker.rpartition(":")[2])
            if node and node.is_working() and Fault(0, _KILL, node.name, 0).inject(cluster):
                cluster.killed_runs.update({kind for kind, its in runs if its == worker})
                return True
    return False


def _aim(node, pattern, action):
    """Whether the node sent such a statement in time to be struck."""
    fired = node.database.once(pattern, action)
    struck = fired.wait(_TRIGGER_SECONDS)
    fired.set()
    return struck


@dataclass(frozen=True)
class Kind:
    inject: Callable
    weight: float
    longest: float = 0
    """The most seconds that it lasts."""
    disables: bool = True
    """Whether its target does no work meanwhile."""
    server: str | None = None


_KILL = Kind(kill, 6)
KINDS = [
    _KILL,
    Kind(kill_a_worker_in_a_run, 6, disables=False, server="workers"),
    Kind(terminate, 3),
    Kind(freeze, 10, 40),
    Kind(freeze_holding_a_lock, 8, 40),
    Kind(silence_holding_a_lock, 5),
    Kind(silence_database_connections, 5),
    Kind(partition, 5, 40),
    Kind(lose_the_answer_to_a_commit, 8, disables=False),
    Kind(reset_during_a_read, 6, disables=False),
    Kind(reset_database_connections, 5, disables=False),
    Kind(reset_broker_connections, 3, disables=False),
    Kind(silence_broker_connections, 3, disables=False),
    Kind(terminate_database_sessions, 1, disables=False, server="postgresql"),
    Kind(crash_postgresql, 0.5, 4, server="postgresql"),
    Kind(freeze_postgresql, 0.5, 6, server="postgresql"),
    Kind(kill_pgbouncer, 0.7, 4, server="pgbouncer"),
    Kind(freeze_pgbouncer, 0.7, 6, server="pgbouncer"),
    Kind(kill_redis, 1, 40, server="redis"),
    Kind(freeze_redis, 1, 40, server="redis"),
    Kind(empty_redis, 1, disables=False, server="redis"),
    Kind(freeze_openenv, 1.5, 4, server="openenv"),
    Kind(reset_agents_sockets, 2.5, disables=False, server="balancer"),
]


@dataclass(frozen=True)
class Fault:
    at: float
    kind: Kind
    target: str
    seconds: float

    def __str__(self):
        return f"{self.kind.inject.__name__} {self.target}" + (
            f" for {self.seconds:.0f} s" * bool(self.seconds)
        )

    def inject(self, cluster):
        """Returns, once the fault is over, whether it struck."""
        target = cluster if self.kind.server else cluster.nodes[self.target]
        takes_out = self.kind.disables and not self.kind.server
        if takes_out and not cluster.take_out(target):
            return False
        if self.kind.disables:
            cluster.down.add(self.target)
        struck = self.kind.inject(target, self.seconds) is not False
        if self.kind.disables:
            cluster.down.discard(self.target)
        if takes_out:
            target.disabled_until = time.monotonic() + _RECOVERY_SECONDS * (struck and not self.seconds)
        return struck


def plan(seed):
    """Faults without end, in order of time. They overlap, but always spare one web server and one worker."""
    luck, at, down_until = random.Random(seed), 0.0, {}
    nodes = [name for names in NAMES.values() for name in names]

    def allowed(kind, target):
        down = {name for name, until in down_until.items() if until > at}
        lasts_of_their_kind = any(set(NAMES[each]) - down == {target} for each in ("web", "worker"))
        return target not in down and not (kind.disables and lasts_of_their_kind)

    while True:
        at += luck.expovariate(PER_SECOND)
        while True:
            [kind] = luck.choices(KINDS, [kind.weight for kind in KINDS])
            if allowed(kind, target := kind.server or luck.choice(nodes)):
                break
        # Mostly short, and now and then longer than a stall may last.
        seconds = kind.longest and 0.5 + kind.longest * luck.random() ** 4
        if kind.disables:
            lasts = seconds + _TRIGGER_SECONDS if seconds and not kind.server else seconds + _RECOVERY_SECONDS
            down_until[target] = at + lasts
        yield Fault(at, kind, target, seconds)

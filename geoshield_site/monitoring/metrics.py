"""Prometheus metrics.

Request times are summed over a server's web processes. All else is read from the database at each scrape, so
it is the whole site's, whichever process answers.
"""

import logging
import math
import os
from collections.abc import Iterator, Mapping

from django.conf import settings
from django.db import Error, connection
from django.db.models import Case, Count, Min, Sum, When
from django.db.models.functions import Greatest
from django.utils import timezone
from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from accounts.models import PendingMail
from geoshield.protocol.causes import Cause
from geoshield_site import scheduled_backups
from geoshield_site.monitoring import readiness
from rounds.formats import RUNS_AT_CLOSE
from submissions.links.socket.connections import count_connected
from submissions.models import PlayedEpisode, Submission, SweepPass
from submissions.runs import health, queue

logger = logging.getLogger(__name__)

REQUEST_SECONDS = Histogram(
    "geoshield_http_request_duration_seconds",
    "Time from a request's arrival to the start of its reply.",
    ["method", "route", "status"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10),
    registry=None,
)


def render() -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REQUEST_SECONDS)
    registry.register(_SiteCollector())
    return generate_latest(registry)


class _SiteCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        try:
            found = [*_queue(), *_processes(), *_outcomes(), *_backups(), _database_size()]
        except Error as error:
            logger.warning("The metrics could not be read from the database: %s", error)
            found = []
        yield _gauge("database_up", "1 if the database answered this scrape.", bool(found))
        yield from found


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"geoshield_{name}", meaning, value)


def _counter(name: str, meaning: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(f"geoshield_{name}", meaning, labels=[label])
    for key, count in counts.items():
        family.add_metric([str(key)], count)
    return family


def _queue() -> Iterator[Metric]:
    # A nomination has waited only since its final closed.
    since = Case(When(RUNS_AT_CLOSE, then=Greatest("queued_at", "round__closes")), default="queued_at")
    oldest = queue.ready().aggregate(since=Min(since))["since"]
    yield _gauge("queue_depth", "Submissions that are due and not yet running.", queue.due().count())
    yield _gauge(
        "queue_oldest_wait_seconds",
        "The longest wait of a submission that lacks only a worker.",
        (timezone.now() - oldest).total_seconds() if oldest else 0,
    )
    yield _gauge("submissions_running", "Submissions that a worker holds.", queue.leased().count())
    yield _gauge(
        "mail_pending", "Roster and nomination mail that is yet to be sent.", PendingMail.objects.count()
    )


def _processes() -> Iterator[Metric]:
    alive = [worker for worker in health.workers() if worker.alive]
    yield _gauge("ready", "1 while /ready answers 200.", not readiness.problems())
    yield _gauge("workers_alive", "Workers that have reported lately.", len(alive))
    yield _gauge(
        "worker_slots", "Submissions that those workers can play at once.", sum(w.slots for w in alive)
    )
    yield _gauge("agents_connected", "Agents that are connected outward.", count_connected())
    passes = GaugeMetricFamily(
        "geoshield_sweeper_last_pass_timestamp_seconds",
        "When each of the sweeper's jobs last succeeded; 0 if it never has.",
        labels=["sweep"],
    )
    finished = dict(SweepPass.objects.values_list("name", "finished_at"))
    for name in settings.GEOSHIELD_SWEEPS:
        passes.add_metric([name], finished[name].timestamp() if name in finished else 0)
    yield passes


def _outcomes() -> Iterator[Metric]:
    """Yield the counters of episodes and failures.

    Every cause is listed even at zero, since Prometheus's `rate` misses the rise that creates a series.
    """
    played = Submission.objects.aggregate(count=Sum("episodes_done", default=0))["count"]
    yield CounterMetricFamily(
        "geoshield_episodes", "Episodes that workers have stored, lost ones included.", played
    )
    lost = PlayedEpisode.objects.filter(submission__in=Submission.objects.filter(episodes_failed__gt=0))
    by_cause = dict(lost.exclude(failure="").values_list("failure").annotate(Count("pk")))
    causes = {cause.value: 0 for cause in Cause}
    yield _counter(
        "episode_failures", "Episodes that an agent's endpoint lost.", "cause", {**causes, **by_cause}
    )
    failed = (
        Submission.objects.filter(status=Submission.Status.FAILED)
        .values_list("failure")
        .annotate(Count("pk"))
    )
    counts = {**causes, "platform": 0, **{cause or "platform": count for cause, count in failed}}
    yield _counter("submission_failures", "Submissions that ended with no score.", "cause", counts)


def _backups() -> Iterator[Metric]:
    if settings.GEOSHIELD_BACKUP_DIR:
        last = scheduled_backups.last_good()
        yield _gauge(
            "backup_age_seconds",
            "The age of the last scheduled backup that was read back; +Inf if there is none.",
            (timezone.now() - last.started_at).total_seconds() if last else math.inf,
        )
        yield _gauge(
            "backup_interval_seconds", "How often one is due.", scheduled_backups.interval().total_seconds()
        )


def _database_size() -> Metric:
    query = {
        "postgresql": "SELECT pg_database_size(current_database())",
        "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    }
    with connection.cursor() as cursor:
        cursor.execute(query[connection.vendor])
        return _gauge("database_size_bytes", "The size of the database.", cursor.fetchone()[0])

"""What organizers see of the queue, the workers and the teams' endpoints."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone
from yarl import URL

from accounts.models import Team
from submissions.models import Agent, Submission, Worker
from submissions.runs import queue

SILENCE = timedelta(seconds=20)
"""A worker that has not reported for this long counts as lost."""


@dataclass(frozen=True)
class WorkerHealth:
    name: str
    alive: bool
    running: int
    slots: int
    started_at: datetime
    seen_at: datetime


@dataclass(frozen=True)
class SharedEndpoint:
    endpoint: str
    teams: list[Team]


def unfinished() -> QuerySet[Submission]:
    """Return running submissions, then queued ones in their order; nominations are among the queued."""
    submissions = Submission.objects.filter(status__in=Submission.UNFINISHED)
    return submissions.select_related("team", "round", "agent").order_by("-status", "queued_at", "pk")


def workers() -> list[WorkerHealth]:
    running = Counter(queue.leased().values_list("worker", flat=True))
    recently = timezone.now() - SILENCE
    return [
        WorkerHealth(
            row.name, row.seen_at > recently, running[row.name], row.slots, row.started_at, row.seen_at
        )
        for row in Worker.objects.order_by("name")
    ]


def has_live_worker() -> bool:
    return _live_workers().exists()


def obstacle_to_upload(cpus: int, memory_mb: int, model: str) -> str | None:
    """Return why none of the workers that are alive can ever run an upload with these terms, if so."""
    able = list(_live_workers())
    needs: dict[str, Callable[[Worker], bool]] = {
        "has the sandbox on": lambda worker: worker.upload_cpus > 0,
        f"can give an upload cpus = {cpus} and memory_mb = {memory_mb}": (
            lambda worker: worker.upload_cpus >= cpus and worker.upload_memory_mb >= memory_mb
        ),
        f"has GEOSHIELD_MODEL_URL, for the model {model}": lambda worker: worker.reaches_model or not model,
    }
    for need, is_met in needs.items():
        if able and not (able := list(filter(is_met, able))):
            return f"No worker {need}. Uploads wait until the operator starts one that does."
    return None


def _live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - SILENCE)


def free_slots() -> int:
    return sum(max(0, worker.slots - worker.running) for worker in workers() if worker.alive)


def shared_endpoints() -> list[SharedEndpoint]:
    """Return each host and port that several teams have registered or submitted, whatever the paths."""
    pairs = Agent.objects.values_list("url", "team").union(Submission.objects.values_list("url", "team"))
    users = defaultdict(set)
    for url, team_id in pairs:
        users[_host_and_port(url)].add(team_id)
    shared = {endpoint: ids for endpoint, ids in users.items() if endpoint and len(ids) > 1}
    teams = Team.including_trials.in_bulk(set().union(*shared.values()))
    return [
        SharedEndpoint(endpoint, sorted((teams[pk] for pk in ids), key=lambda team: team.slug))
        for endpoint, ids in sorted(shared.items())
    ]


def _host_and_port(url: str) -> str:
    return (URL(url).host_port_subcomponent or "").lower()

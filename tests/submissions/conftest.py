import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest
from django.utils import timezone

from submissions import notify_workers
from submissions.runs.worker import evaluation
from tests.factories import api_client, make_team
from tests.submissions.stub import Stub


@pytest.fixture
def midday(time_machine):
    """Move to tomorrow's noon, so that no daily quota renews during the test."""
    time_machine.move_to((timezone.now() + timedelta(days=1)).replace(hour=12, minute=0))


@pytest.fixture
def team(db):
    return make_team("Red")


@pytest.fixture
def api(team):
    return api_client(team.captain)


@pytest.fixture
def serve():
    with ExitStack() as stubs:
        yield lambda *args, **options: stubs.enter_context(closing(Stub(*args, **options)))


@pytest.fixture
def start_worker(transactional_db, monkeypatch):
    """Starts a worker's thread in this process; the future ends when nothing more is ready."""
    monkeypatch.setattr(evaluation, "stopping", threading.Event())
    with ThreadPoolExecutor(8) as threads:
        yield lambda: threads.submit(evaluation.work)
        evaluation.stopping.set()


@pytest.fixture
def work(start_worker):
    return lambda: start_worker().result(120)


@pytest.fixture
def wakes(monkeypatch):
    """How many messages each call of the sweeper would have sent."""
    counts = []
    monkeypatch.setattr(notify_workers, "wake", lambda count=1: counts.append(count))
    monkeypatch.setattr(notify_workers, "wake_soon", lambda: None)
    return counts

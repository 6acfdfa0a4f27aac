"""Real processes, killed, stopped and restarted mid-run. Each run must end as an undisturbed one does."""

import signal
from contextlib import closing

import psutil
import pytest

from tests.harness.processes import wait_for
from tests.harness.servers import connect
from tests.harness.site import Site
from tests.submissions.stage import PLAN, Stage


@pytest.fixture(scope="module")
def stage(on_servers):
    with Site(on_servers, GEOSHIELD_LEASE_SECONDS="4", GEOSHIELD_WORKER_SLOTS="2") as site:  # noqa: SIM117
        with closing(Stage(site)) as stage:
            yield stage


@pytest.fixture
def servers(on_servers, request):
    if not on_servers:
        pytest.skip("needs PostgreSQL and Redis")
    return request.getfixturevalue("stage")


def test_the_embedded_default_survives_kill_9_of_everything(on_servers, request):
    if on_servers:
        pytest.skip("tests the embedded default")
    stage = request.getfixturevalue("stage")
    entry = stage.halfway()
    for process in (stage.worker, stage.sweeper, stage.web):
        process.kill()
    (stage.site.folder / "data/broker/0_torn.celery.msg").write_text('{"body": "W1')
    stage.site.start()
    stage.worker, stage.sweeper, stage.web = stage.site.worker, stage.site.sweeper, stage.site.web
    entry.must_end_undisturbed()


def test_a_worker_that_is_asked_to_stop_hands_its_work_back(stage):
    entry = stage.halfway()
    assert stage.worker.stop() == 0
    assert f"submission {entry.id} is back in the queue" in stage.worker.output()
    assert entry.read()["status"] == "queued"
    stage.worker = stage.site.start_worker()
    entry.must_end_undisturbed()


def test_kill_9_of_a_worker_replays_only_what_is_missing(servers):
    entry = servers.halfway()
    servers.worker.kill()
    stored, calls = entry.read()["episodes_done"], len(entry.stub.acts)
    servers.worker = servers.site.start_worker()
    entry.must_end_undisturbed()
    assert len({act["episode_id"] for act in entry.stub.acts[calls:]}) <= len(PLAN) - stored


def test_redis_is_emptied_and_restarted(servers):
    running = servers.halfway()
    servers.site.redis.empty()
    servers.site.redis.stop()
    accepted_meanwhile = servers.submit()
    servers.site.redis.start()
    accepted_meanwhile.must_end_undisturbed()
    running.must_end_undisturbed()


def test_redis_hangs_for_a_while(servers):
    servers.site.redis.process.send(signal.SIGSTOP)
    try:
        entry = servers.submit()
    finally:
        servers.site.redis.process.send(signal.SIGCONT)
    entry.must_end_undisturbed()


def test_postgresql_is_restarted(servers):
    entry = servers.halfway()
    servers.site.postgres.stop()
    entry.stub.answer_up_to += 20
    wait_for(lambda: "database" in servers.worker.output(), "the worker to notice")
    servers.site.postgres.start()
    wait_for(lambda: entry.api.get("/team").is_success, "the web server to reconnect")
    entry.must_end_undisturbed()
    assert [process.popen.poll() for process in (servers.worker, servers.sweeper)] == [None, None]


def test_a_task_is_delivered_again_and_again(servers):
    entry = servers.halfway()
    servers.site.python("from submissions import notify_workers; notify_workers.wake(5)")
    entry.must_end_undisturbed()
    assert entry.stub.peak == 4


def freeze_between_transactions(site, worker):
    """One frozen inside a transaction loses its connection first, which test_hangs.py tries."""
    transactions = """
        SELECT 1 FROM pg_stat_activity
        WHERE backend_type = 'client backend' AND xact_start IS NOT NULL AND pid <> pg_backend_pid()
    """

    def is_frozen():
        worker.send(signal.SIGSTOP)
        wait_for(lambda: psutil.Process(worker.pid).status() == psutil.STATUS_STOPPED, "the worker to stop")
        if busy := database.execute(transactions).fetchone():
            worker.send(signal.SIGCONT)
        return not busy

    with connect(site.env["DATABASE_URL"]) as database:
        wait_for(is_frozen, "a moment without a transaction")


def test_a_worker_stopped_past_its_lease_changes_nothing_when_it_continues(servers):
    entry, stopped = servers.halfway(), servers.worker
    freeze_between_transactions(servers.site, stopped)
    servers.worker = servers.site.start_worker()
    wait_for(lambda: len(entry.stub.hellos) == 2, "another worker to take over")
    entry.stub.answer_up_to = len(entry.stub.acts) + 10
    stopped.send(signal.SIGCONT)
    wait_for(lambda: f"submission {entry.id} was cancelled or moved" in stopped.output(), "it to stand down")
    entry.must_end_undisturbed()
    stopped.stop()


def test_two_workers_share_the_load(servers):
    workers = [servers.worker, servers.site.start_worker()]
    entries = [servers.submit(hold_after=0) for _ in range(4)]
    wait_for(lambda: all(entry.stub.holding for entry in entries), "four runs on two slots each")
    for entry in entries:
        entry.must_end_undisturbed()
    for worker in workers:
        assert any(f"submission {entry.id} started" in worker.output() for entry in entries)
    workers[1].kill()

"""A real site while its database is down or its disk is full, and `up` while a child hangs."""

import os
import signal
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from tests.harness import servers
from tests.harness.needs import need
from tests.harness.processes import wait_for
from tests.harness.site import Site, clean_environment
from tests.harness.up import Up, alive

pytestmark = pytest.mark.slow


def get(site, path, **options):
    return httpx.get(site.url + path, timeout=60, trust_env=False, **options)


def test_an_outage_is_a_503_that_says_so():
    need(servers.installed(), "needs PostgreSQL and Redis")
    with Site(servers=True) as site:
        site.start_web()
        assert get(site, "/leaderboard").status_code == 200
        site.postgres.stop()
        if site.postgres.pooler:
            site.postgres.pooler.stop()

        signed_in = {"Cookie": f"sessionid={'a' * 32}"}
        for path in ("/leaderboard", "/portal"):
            page = get(site, path, headers=signed_in)
            assert (page.status_code, page.headers["Retry-After"]) == (503, "2")
            assert "<h1>The database is not available</h1>" in page.text
        for path in ("/health", "/api/v1/rounds", "/state?session_id=a"):
            reply = get(site, path)
            assert (reply.status_code, "database is not available" in reply.json()["detail"]) == (503, True)
        assert get(site, "/static/geoshield/site.css").status_code == 200

        site.postgres.start()
        if site.postgres.pooler:
            site.postgres.pooler.start()
        wait_for(lambda: get(site, "/leaderboard").status_code == 200, "the site to come back")


@pytest.fixture
def small_disk():
    # Not under tmp_path, which PostgreSQL's user could not enter.
    folder = Path(tempfile.mkdtemp(prefix="geoshield-disk-"))
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=120m", "tmpfs", folder], capture_output=True
    ).returncode:
        folder.rmdir()
        pytest.skip("needs the right to mount a small file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)
    folder.rmdir()


def fill_and_free(site, disk):
    def health():
        return get(site, "/health")

    site.start_web()
    assert health().status_code == 200
    with (disk / "filler").open("wb") as filler:
        space = os.statvfs(disk)
        os.posix_fallocate(filler.fileno(), 0, space.f_bavail * space.f_frsize)
    wait_for(lambda: health().status_code == 503, "/health to notice")
    assert "disk may be full" in health().json()["detail"]
    (disk / "filler").unlink()
    wait_for(lambda: health().status_code == 200, "/health to recover")
    wait_for(lambda: httpx.post(f"{site.url}/reset", timeout=60, trust_env=False).is_success, "a write")


def test_a_full_disk_under_sqlite_is_not_healthy(small_disk):
    with Site(GEOSHIELD_DATA_DIR=str(small_disk / "data")) as site:
        fill_and_free(site, small_disk)


def test_a_full_disk_under_postgresql_is_not_healthy(small_disk):
    need(servers.installed(), "needs PostgreSQL")
    with (
        closing(servers.Postgres(small_disk)) as postgres,
        Site(DATABASE_URL=postgres.url(), SECRET_KEY="k" * 60) as site,
    ):
        fill_and_free(site, small_disk)


def test_up_replaces_children_that_hang(tmp_path):
    with Up(tmp_path, clean_environment(), "--demo") as up:
        up.printed("Leaderboard:")
        sweeper, worker = up.child("sweep"), up.child("celery")
        [web] = up.child("gunicorn").children()
        for process in (sweeper, worker, web):
            process.send_signal(signal.SIGSTOP)

        for name in ("sweeper", "worker", "web server"):
            up.printed(f"The {name} hangs")
        assert up.get("/health").status_code == 200
        wait_for(lambda: up.process.output().count("is ready, with") == 2, "a new worker")
        assert not any(map(alive, (sweeper, worker, web)))

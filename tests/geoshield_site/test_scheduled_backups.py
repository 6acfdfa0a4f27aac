import math
from datetime import timedelta

import pytest
from django.utils import timezone

from geoshield import GeoShieldError
from geoshield_site import backup
from geoshield_site.scheduled_backups import sweep
from tests.factories import make_team, make_user, signed_in
from tests.geoshield_site.test_monitoring import TOKEN, samples

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def folder(settings, tmp_path):
    settings.GEOSHIELD_BACKUP_DIR, settings.GEOSHIELD_BACKUP_KEEP = str(tmp_path / "backups"), 2
    settings.GEOSHIELD_METRICS_TOKEN = "scrape-me"
    return tmp_path / "backups"


@pytest.fixture
def sweep_after(time_machine, folder):
    """Returns the backups that this pass has added."""

    def sweep_after(**wait):
        before = set(folder.glob("*.backup"))
        time_machine.move_to(timezone.now() + timedelta(**wait))
        sweep()
        return list(set(folder.glob("*.backup")) - before)

    return sweep_after


def line():
    page = signed_in(make_user(is_staff=True)).get("/organize").text
    return page.partition('id="backups"')[2].partition("</p>")[0]


def age(client):
    return samples(client.get("/metrics", headers=TOKEN).text)["backup_age_seconds",]


def test_only_the_schedules_own_oldest_files_are_pruned(folder, sweep_after, client):
    assert (age(client), "No backup has been made yet" in line()) == (math.inf, True)
    [first] = sweep_after()
    by_hand = folder / "geoshield-20000101-000000.backup"
    by_hand.write_bytes(first.read_bytes())
    assert sweep_after(hours=5) == []
    assert 5 * 3600 <= age(client) < 6 * 3600 and "read back whole" in line()
    [damaged] = sweep_after(hours=1)
    damaged.write_bytes(damaged.read_bytes()[:-9])
    [third] = sweep_after(hours=6)
    assert set(folder.glob("*.backup")) == {by_hand, first, damaged, third}
    [fourth] = sweep_after(hours=6)
    assert set(folder.glob("*.backup")) == {by_hand, damaged, third, fourth}
    assert fourth.stat().st_mode & 0o777 == 0o600


def test_a_backup_that_cannot_be_read_back_replaces_nothing(
    folder, sweep_after, settings, monkeypatch, client
):
    settings.GEOSHIELD_BACKUP_KEEP = 1
    make_team()
    [good] = sweep_after()
    with monkeypatch.context() as faulty_disk:
        faulty_disk.setattr(backup, "_flush", lambda path: path.write_bytes(path.read_bytes()[:-20]))
        with pytest.raises(GeoShieldError, match="could not be read back"):
            sweep_after(hours=8)
    assert list(folder.rglob("*.backup")) == [good]
    assert age(client) >= 8 * 3600 and "The last attempt failed: the backup could not be read" in line()
    assert sweep_after(minutes=14) == []
    assert sweep_after(minutes=1) == list(folder.rglob("*.backup")) != [good]
    assert "failed" not in line()


def test_organizers_see_that_none_are_scheduled():
    sweep()
    assert "No backups are scheduled" in line()

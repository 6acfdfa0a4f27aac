import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from rounds.log import record
from rounds.models import LogEntry
from tests.factories import make_round, make_team, make_user

pytestmark = pytest.mark.django_db


def assert_append_only():
    entry = record(None, "act", "subject")
    # PostgreSQL truncates no table while checks of its foreign keys are pending.
    connection.check_constraints()
    wipe = {
        "postgresql": "TRUNCATE rounds_logentry",
        "sqlite": "INSERT OR REPLACE INTO rounds_logentry SELECT * FROM rounds_logentry",
    }
    for sql in (
        "UPDATE rounds_logentry SET action = 'x'",
        "DELETE FROM rounds_logentry",
        wipe[connection.vendor],
    ):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            connection.cursor().execute(sql)
    assert LogEntry.objects.get(pk=entry.pk).action == "act"


def test_the_database_refuses_to_change_the_log():
    assert_append_only()


def test_an_entry_holds_any_text_and_outlives_its_actor():
    actor = make_user("boss@example.org")
    record(actor, "act", make_round("spring"), team=make_team("Red"), reason="a\x00b\ud800")
    actor.delete()
    entry = LogEntry.objects.get()
    assert (entry.actor.label, entry.subject) == ("boss@example.org", "spring")
    assert entry.details == {"team": "red", "reason": "a\ufffdb\ufffd"}


@pytest.mark.django_db(transaction=True)
def test_a_dump_can_be_restored_into_an_emptied_database(tmp_path):
    record(None, "act", "kept")
    call_command("dumpdata", "rounds.LogEntry", output=tmp_path / "log.json", verbosity=0)
    call_command("flush", interactive=False, inhibit_post_migrate=True, verbosity=0)
    assert not LogEntry.objects.exists()
    call_command("loaddata", tmp_path / "log.json", verbosity=0)
    assert LogEntry.objects.get().subject == "kept"
    assert_append_only()

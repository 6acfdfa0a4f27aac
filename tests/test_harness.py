"""The helpers that start real processes neither cause failures of their own nor hide another's cause."""

import socket
import sys

import pytest

from tests.harness.migrated import template_key
from tests.harness.processes import free_port, listening
from tests.harness.site import Site


def test_no_port_is_handed_out_twice():
    # Linux picks among some 7,000, so 400 that were not held would almost surely have a repeat.
    ports = [free_port() for _ in range(400)]
    assert len(set(ports)) == len(ports)


def test_a_free_port_refuses_connections_until_a_server_takes_it():
    port = free_port()
    assert not listening(port)
    with socket.create_server(("127.0.0.1", port)):
        assert listening(port)


def test_a_failure_carries_the_end_of_its_sites_logs():
    with pytest.raises(LookupError) as caught, Site(migrate=False) as site:
        site.spawn(sys.executable, "-c", "for n in range(1000): print('line', n)").popen.wait()
        raise LookupError
    (note,) = caught.value.__notes__
    assert note.endswith("line 998\nline 999") and "line 500" not in note
    assert not site.folder.exists()


def test_a_copy_of_the_template_lacks_no_migration_and_commands_share_nothing(on_servers):
    with Site(on_servers) as site:
        assert "No migrations to apply" in site.manage("migrate")
        assert site.python("import os; os.left = 'behind'; print(os.left)") == "behind\n"
        assert site.python("import os; print(hasattr(os, 'left'))") == "False\n"
        with pytest.raises(AssertionError, match="ZeroDivisionError"):
            site.python("1 / 0")
        with pytest.raises(AssertionError, match="Unknown command"):
            site.manage("nonsense")
        site.env["GEOSHIELD_LEASE_SECONDS"] = "77"
        assert (
            site.python("from django.conf import settings as s; print(s.GEOSHIELD_LEASE_SECONDS)") == "77\n"
        )


def test_a_changed_migration_gets_a_new_template(tmp_path):
    migration = tmp_path / "app/migrations/0001_initial.py"
    migration.parent.mkdir(parents=True)
    migration.write_text("one")
    before = template_key(tmp_path)
    migration.write_text("two")
    assert template_key(tmp_path) != before

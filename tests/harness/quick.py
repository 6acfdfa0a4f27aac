"""Two options that choose a part of the tests.

`pytest --quick`: only the tests that need no other process, server or browser.
Tests with one of `FIXTURES` or `MARKERS` are left out, as are those that commit for other threads to see.
Any other is skipped when it starts a process or a server, so that no list of such tests has to be kept.

`pytest --database`: only the tests whose outcome can depend on which database and broker the run has.
"""

import sys
import threading

import pytest

FIXTURES = {"site", "browser", "web", "live_server", "stub", "packages", "transactional_db"}
MARKERS = {"slow", "exhaustive"}
EVENTS = {"subprocess.Popen": "starts a process", "socket.bind": "starts a server"}
# "verdicts", of the OpenEnv tests, asks for the site only as it runs.
DATABASE_FIXTURES = {"db", "transactional_db", "django_db_setup", "live_server", "on_servers", "verdicts"}
# These try the dashboard's scripts. What those ask of a database is tested in tests/environment.
SCRIPT_TESTS = tuple(
    f"tests/browser/test_{name}.py"
    for name in ("dashboard", "keeping_work", "replay", "senses", "triage", "watch")
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run only the tests that need no other process.")
    parser.addoption("--database", action="store_true", help="Run only the tests that use a database.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("database"):
        _keep(config, items, _uses_database)
    if config.getoption("quick"):
        # Imported here, since the golden episodes also run where the site's libraries are missing.
        from tests.harness.migrated import prepare_template

        _keep(config, items, lambda item: not _is_left_out(item))
        # Making the template starts a process, which is no reason to skip the first test that needs it.
        prepare_template()
        sys.addaudithook(_skip_at_a_process_or_server)


def _keep(config, items, is_wanted):
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def _uses_database(item):
    if item.nodeid.startswith(SCRIPT_TESTS):
        return False
    return bool(DATABASE_FIXTURES & set(item.fixturenames) or item.get_closest_marker("django_db"))


def _is_left_out(item):
    return bool(FIXTURES & set(item.fixturenames)) or any(
        marker.name in MARKERS or (marker.name == "django_db" and marker.kwargs.get("transaction"))
        for marker in item.iter_markers()
    )


def _skip_at_a_process_or_server(event, arguments):
    # A skip in another thread would end only that thread, and leave the test waiting for it.
    if event in EVENTS and threading.current_thread() is threading.main_thread():
        pytest.skip(EVENTS[event])

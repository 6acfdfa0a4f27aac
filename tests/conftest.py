import gc
import os
import random
import signal
import sys
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from geoshield.registry import use_catalog
from geoshield.stored import Catalog
from tests.harness.migrated import fill_postgres, fill_sqlite
from tests.harness.servers import connect
from tests.harness.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Without cached bytecode, every run and each of its hundreds of processes would compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# By default, garbage is looked for after every 700 new objects, and one page or import makes thousands.
gc.set_threshold(20_000)


def pytest_sessionstart():
    use_catalog(Catalog())


def _has_database(request):
    fixtures = {"db", "transactional_db"} & {*request.fixturenames}
    return bool(fixtures or request.node.get_closest_marker("django_db"))


@pytest.fixture(autouse=True)
def _stored_engines(request):
    """Let the registry read the database only in tests that have one, and remember no other test's rows."""
    if _has_database(request):
        from rounds.catalog import CATALOG

        # Else the number of queries that a page makes would depend on the clock.
        CATALOG.fresh_seconds = 3600
        CATALOG.forget()
        use_catalog(CATALOG)
    yield
    use_catalog(Catalog())


@pytest.fixture(autouse=True)
def _default_look():
    """Forget any other test's event. Until a test changes the look, no page queries for it."""
    from event import look

    look.remember(look.Look(), seconds=3600)


class _SeededSecrets(random.Random):
    randbits = random.Random.getrandbits

    def token_hex(self, size):
        return self.randbytes(size).hex()


# The modules that draw what chooses cases: a round's key, a pack's secret, a run's salt and a missing seed.
_DRAWS = {
    module: _SeededSecrets()
    for module in ("rounds.models.round", "rounds.models.packs", "submissions.models.runs", "geoshield.cases")
}


@pytest.fixture(autouse=True, scope="session")
def _seeded_cases():
    """Give a test the same cases each time that it runs."""
    with ExitStack() as stack:
        for module, draws in _DRAWS.items():
            stack.enter_context(mock.patch(f"{module}.secrets", draws))
        yield


@pytest.fixture(autouse=True, scope="session")
def _seeded_examples():
    """Keep Hypothesis from drawing on the constants of whichever modules earlier tests have imported.

    It has no setting for that, and `derandomize` alone leaves its examples to the order of the tests.
    """
    with mock.patch.object(providers, "_get_local_constants", Constants):
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    # In a hook, since a module's fixtures are made before any fixture of a single test.
    for draws in _DRAWS.values():
        draws.seed(item.nodeid)


@pytest.fixture(autouse=True)
def _same_team_ids(request):
    """Number a test's teams alike whatever ran before it, since a team's id chooses its fresh cases."""
    if _has_database(request):
        from django.core.management.color import no_style
        from django.db import connection

        from accounts.models import Team

        request.getfixturevalue("db")
        if connection.vendor == "sqlite":
            [sql] = connection.ops.sequence_reset_by_name_sql(no_style(), [{"table": Team._meta.db_table}])
        else:
            [sql] = connection.ops.sequence_reset_sql(no_style(), [Team])
        with connection.cursor() as cursor:
            cursor.execute(sql)


def pytest_collection_finish():
    # Otherwise every full collection of garbage walks all the modules and tests again.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Show a failed test with what the sites among its fixtures logged meanwhile."""
    report = yield
    if report.failed and call.when == "call":
        sites = {name: value for name, value in item.funcargs.items() if isinstance(value, Site)}
        # A file's time comes from a coarser clock than the test's.
        report.sections += [
            (f"Logs of {name}", site.log_tails(call.start - 1)) for name, site in sites.items()
        ]
    return report


@pytest.fixture(scope="session")
def on_servers():
    """Whether this run tests PostgreSQL and Redis rather than the embedded default."""
    return bool(os.environ.get("DATABASE_URL"))


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, on_servers):
    """Replace pytest-django's fixture, which migrates from nothing, by a copy of the migrated template."""
    from django.db import connection

    if not on_servers:
        connection.settings_dict["NAME"] = connection.settings_dict["TEST"]["NAME"]
        fill_sqlite(Path(connection.settings_dict["NAME"]))
        yield
        return
    server, name = os.environ["DATABASE_URL"], f"test_{uuid.uuid4().hex}"
    with connect(server) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    fill_postgres(urlsplit(server)._replace(path=name).geturl())
    connection.close_pool()
    connection.settings_dict["NAME"] = name
    yield
    connection.close_pool()
    with connect(server) as admin:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def site(on_servers):
    """One running site for all tests that only add to it. Each brings its own teams and rounds."""
    with Site(on_servers) as shared:
        yield shared.start()


@pytest.fixture
def stopped_clock(time_machine):
    """Stop the clock on a whole second, since a page's time of 09:15:30.625 reads like a score of 0.625.

    A chart also ends at the present minute, so two readings of one page could differ.
    """
    time_machine.move_to(datetime.now(UTC).replace(microsecond=0), tick=False)
    return time_machine


@pytest.fixture
def made_up_scores(monkeypatch):
    """Let a test publish scores that it made up, which no replay would confirm."""
    monkeypatch.setattr("leaderboard.publishing.verification_failures", lambda bundle, advance: [])

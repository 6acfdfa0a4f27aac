import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from geoshield import RequestError
from tests.harness.processes import wait_for


def race(*calls):
    """Start the calls together, each on its own connection. Returns the refusals' messages."""
    start = threading.Barrier(len(calls), timeout=60)

    def run(call):
        try:
            connection.ensure_connection()
            start.wait()
            call()
        except RequestError as error:
            return str(error)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return [refusal for refusal in pool.map(run, calls) if refusal]


def until_another_waits(ended):
    """Return once another connection waits for a lock of this transaction, or the event `ended` is set.

    On SQLite this transaction holds the only write lock, so no other writer can even begin.
    """

    def is_waited_for():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    if connection.vendor == "postgresql":
        wait_for(lambda: ended.is_set() or is_waited_for(), "another connection to wait for a lock")

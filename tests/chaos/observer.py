"""Watches the database from outside the faults, and measures the longest stalls."""

import threading
import time
from contextlib import suppress

import psycopg
from psycopg.rows import namedtuple_row

from tests.harness.servers import connect

# It leaves out runs that rightly wait: for a close, for a duel's campaigns, or for their team's other run.
_UNFINISHED = """
WITH unfinished AS (SELECT * FROM submissions_submission WHERE status IN ('queued', 'running'))
SELECT run.id, run.kind, status, fence, episodes_done, worker, lapses
FROM unfinished run LEFT JOIN rounds_round round ON round.id = run.round_id
WHERE status = 'running' OR NOT (
    coalesce(round.kind = 'final' AND round.closes > now(), false) OR EXISTS (
        SELECT FROM unfinished other
        WHERE other.round_id = round.campaigns_from_id
            OR (other.team_id = run.team_id AND other.status = 'running')
    )
)
"""


class Observer(threading.Thread):
    def __init__(self, cluster):
        super().__init__(daemon=True)
        self._cluster, self.leaving = cluster, threading.Event()
        self._stood, self._last_episode = {}, None
        self._stored_at = self._looked_at = time.monotonic()
        self.site_stall = 0.0
        """The longest time in which submissions waited and no episode was stored, whatever the cause."""
        self.run_stalls = {}
        """By kind, the longest time in which one was neither taken, advanced nor taken back; and its row.

        It leaves out the time in which PostgreSQL itself was down, or the Redis that a connected agent needs.
        """
        self.idle_at = float("-inf")
        """When the latest look that found no unfinished submission began."""

    def standing_still(self):
        """Whether the site, or one submission, has stood still for longer than a single fault explains."""
        stood = self._stood
        return (
            time.monotonic() - self._stored_at > 10
            # A lapsed lease changes a run's row, but a kit that leaves a silent server after 15 s does not.
            or any(seconds > (10 if row.kind == "connected" else 20) for row, seconds in stood.items())
            # Five lapses in a row rightly fail a submission.
            or any(row.lapses >= 3 for row in stood)
        )

    def run(self):
        while not self.leaving.wait(0.25):
            with (
                suppress(psycopg.OperationalError),
                connect(self._cluster.database_url) as connection,
            ):
                while not self.leaving.wait(0.25):
                    self._look(connection)

    def _look(self, connection):
        began = time.monotonic()
        rows = connection.cursor(row_factory=namedtuple_row).execute(_UNFINISHED).fetchall()
        [last] = connection.execute("SELECT max(id) FROM submissions_playedepisode").fetchone()
        now = time.monotonic()
        if not rows:
            self.idle_at = began
        self.site_stall = max(self.site_stall, now - self._stored_at)
        if last != self._last_episode or not rows:
            self._last_episode, self._stored_at = last, now
        passed, self._looked_at = min(now - self._looked_at, 1), now
        excused = "connected" if "redis" in self._cluster.down else None
        self._stood = {row: 0 if row.kind == excused else self._stood.get(row, 0) + passed for row in rows}
        for row, seconds in self._stood.items():
            if seconds > self.run_stalls.get(row.kind, [0])[0]:
                self.run_stalls[row.kind] = seconds, f"{row} at {time.strftime('%X', time.gmtime())}"

"""Lets the registry find the organizers' own benchmarks, in every process and with no restart."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from typing import NamedTuple

from django.db import DatabaseError, InterfaceError

from geoshield.engine import Engine
from geoshield.errors import RequestError
from geoshield.stored import Catalog, make_engine
from rounds.models import Benchmark

logger = logging.getLogger(__name__)


class _Made(NamedTuple):
    digest: str
    engine: Engine


class DatabaseCatalog(Catalog):
    """Keeps the engines that it has made, and makes no query on an event loop.

    Code on a loop therefore finds only what a thread has looked up before, as loading a run does.
    """

    fresh_seconds = 1
    """How long a process may go on using a benchmark that another process has replaced."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._made: dict[str, _Made] = {}
        self._fresh_until = 0.0

    def find(self, engine_id: str) -> Engine | None:
        if engine_id in self._made:
            self._refresh_if_due()
        else:
            self.refresh()
        made = self._made.get(engine_id)
        return made.engine if made else None

    def engines(self) -> list[Engine]:
        self._refresh_if_due()
        return [made.engine for made in self._made.values()]

    def refresh(self) -> None:
        if _on_event_loop():
            return
        earlier, made = self._made, {}
        for engine_id, digest in Benchmark.objects.values_list("engine_id", "digest"):
            if engine_id in earlier and earlier[engine_id].digest == digest:
                made[engine_id] = earlier[engine_id]
            elif row := Benchmark.objects.defer(None).filter(engine_id=engine_id).first():
                try:
                    engine = make_engine(
                        engine_id, row.kind, json.loads(row.settings), json.loads(row.private)
                    )
                    made[engine_id] = _Made(row.digest, engine)
                except RequestError as error:
                    logger.warning("the environment %s failed to load: %s", engine_id, error)
        # One assignment, so that other threads need no lock.
        self._made, self._fresh_until = made, time.monotonic() + self.fresh_seconds

    def _refresh_if_due(self) -> None:
        if time.monotonic() >= self._fresh_until:
            # What is known stays usable while the database is down.
            with suppress(DatabaseError, InterfaceError):
                self.refresh()


def _on_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


CATALOG = DatabaseCatalog()

"""Loading plug-ins into child processes, for the registry."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait

from geoshield import registry
from geoshield.engine import Engine
from geoshield.isolation.calls import use_for_built_ins
from geoshield.isolation.process import Pool, ProcessError, waiting
from geoshield.isolation.proxies import IsolatedEngine
from geoshield.plugins import Loader, LoadError, Source

LISTING_SECONDS = 10
"""A plug-in that takes longer to import is left out of lists until it is done, and delays them no further."""

BUILT_IN_SECONDS = 60
"""How long a built-in engine's step may take in a child process."""


def isolate_engines(plugin_seconds: float) -> None:
    """From now on, this process runs plug-ins, and built-in engines' slow work, in child processes."""
    registry.use_loader(IsolatingLoader(plugin_seconds))
    use_for_built_ins(Pool(BUILT_IN_SECONDS))


class IsolatingLoader(Loader):
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._loads: dict[Source, tuple[float, Future[Engine]]] = {}
        self._lock = threading.Lock()

    def load(self, source: Source) -> Engine:
        future = self._begin(source)[1]
        with waiting():
            return future.result()

    def still_loading(self, sources: Sequence[Source]) -> list[Source]:
        loads = {source: self._begin(source) for source in sources}
        for began, future in loads.values():
            if not future.done():
                with waiting():
                    wait([future], max(0, began + LISTING_SECONDS - time.monotonic()))
        return [source for source, (_, future) in loads.items() if not future.done()]

    def _begin(self, source: Source) -> tuple[float, Future[Engine]]:
        with self._lock:
            if source not in self._loads:
                future: Future[Engine] = Future()
                self._loads[source] = time.monotonic(), future
                threading.Thread(target=self._load, args=[source, future], daemon=True).start()
            return self._loads[source]

    def _load(self, source: Source, future: Future[Engine]) -> None:
        try:
            future.set_result(IsolatedEngine(source, self._seconds))
        except Exception as error:  # noqa: BLE001  (whoever waits for the future gets it)
            future.set_exception(LoadError(error.cause if isinstance(error, ProcessError) else repr(error)))

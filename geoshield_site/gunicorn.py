"""For `gunicorn --config python:geoshield_site.gunicorn`. WEB_CONCURRENCY sets the number of processes."""

import gc
import logging
import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path

from uvicorn_worker import UvicornWorker

from geoshield import wire
from geoshield.agents.listen import allow_many_sockets
from geoshield_site.monitoring.logs import JsonFormatter, TextFormatter

_LONGEST_START_SECONDS = 90


class Worker(UvicornWorker):  # type: ignore[misc]
    CONFIG_KWARGS = {
        "lifespan": "on",
        "access_log": False,
        # GEOSHIELD_PROXIES says whose forwarded headers to believe.
        "proxy_headers": False,
        # Leaves the rest of `graceful_timeout` for storing the episodes of closed sockets.
        "timeout_graceful_shutdown": 5,
        "ws": "websockets-sansio",
        "ws_max_size": wire.MAX_BODY_BYTES,
        # Compression would take more memory than all else that an idle socket holds.
        "ws_per_message_deflate": False,
        # Pings keep proxies from closing an idle socket, but a trainer that is generating may not answer.
        "ws_ping_timeout": None,
    }

    def load_wsgi(self) -> None:
        """`timeout` is for a process that hangs, and must not end one that only starts slowly."""
        loaded = threading.Event()

        def report_alive() -> None:
            for _ in range(_LONGEST_START_SECONDS):
                if loaded.wait(1):
                    return
                self.notify()

        threading.Thread(target=report_alive, daemon=True).start()
        try:
            super().load_wsgi()
        finally:
            loaded.set()


wsgi_app = "geoshield_site.asgi:application"
worker_class = "geoshield_site.gunicorn.Worker"
bind = "127.0.0.1:7860"
loglevel = "warning"
graceful_timeout = 10
# A web process that is silent for this long is replaced.
timeout = 20
# Longer than proxies and clients keep an idle connection, so that none sends on one that is closing.
keepalive = 75
# It would be made in the home directory.
control_socket_disable = True


def on_starting(server: object) -> None:
    allow_many_sockets()
    # Web processes count their requests in memory-mapped files here, so that any of them can add them up.
    memory = Path("/dev/shm")
    folder = tempfile.mkdtemp(prefix="geoshield-metrics-", dir=memory if os.access(memory, os.W_OK) else None)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
    as_json = os.environ.get("GEOSHIELD_LOG_FORMAT", "").strip().lower() == "json"
    for handler in logging.getLogger("gunicorn.error").handlers:
        handler.setFormatter(JsonFormatter() if as_json else TextFormatter())


def on_exit(server: object) -> None:
    shutil.rmtree(os.environ["PROMETHEUS_MULTIPROC_DIR"], ignore_errors=True)


def post_worker_init(worker: object) -> None:
    # What is loaded so far lasts as long as the process, and would only lengthen garbage collection.
    gc.freeze()
    # Beside a thread that computes, another waits this long after each query. Python's default is 5 ms.
    sys.setswitchinterval(0.001)

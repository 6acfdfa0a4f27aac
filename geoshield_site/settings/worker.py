"""The broker, the workers and the sweeper."""

import ssl
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any
from urllib.parse import urlsplit

from geoshield_site.settings.variables import count, data_dir, positive, variable


def _redis_url(url: str) -> str:
    parts = urlsplit(url)
    database = parts.path.strip("/") or "0"
    if parts.scheme not in ("redis", "rediss") or not parts.hostname or parts.port == 0:
        raise ValueError(parts.scheme)
    count(database)
    return url


def _networks(text: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(network) for network in text.replace(",", " ").split()]


def _filesystem_options() -> dict[str, Any]:
    queue = data_dir() / "broker"
    queue.mkdir(exist_ok=True)
    return {"data_folder_in": str(queue), "data_folder_out": str(queue), "polling_interval": 0.1}


_redis = variable("REDIS_URL", _redis_url, "like redis://host:6379/0")
if _redis:
    CELERY_BROKER_URL = _redis
    CELERY_BROKER_TRANSPORT = "submissions.runs.worker.redis_transport:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "socket_keepalive": True,
        # How soon a worker drops a connection that was cut without a reset.
        "health_check_interval": 5,
    }
    # Without this, Celery would accept any certificate.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if _redis.startswith("rediss:") else False
else:
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "submissions.runs.worker.file_transport:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = _filesystem_options()

CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CHANNEL_ERROR_RETRY = True
CELERY_TASK_IGNORE_RESULT = True
# With these two, a worker takes no more messages than it has free slots.
CELERY_TASK_ACKS_LATE = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_PREFETCH_COUNT_REDUCTION = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = bool(_redis)
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = positive("GEOSHIELD_WORKER_SLOTS", 64)

GEOSHIELD_AGENT_NETWORKS = (
    variable("GEOSHIELD_AGENT_NETWORKS", _networks, "networks with commas between, like 10.0.0.0/8,fd00::/8")
    or []
)
GEOSHIELD_LEASE_SECONDS = (
    variable("GEOSHIELD_LEASE_SECONDS", lambda text: count(text, 2), "a whole number above 1") or 15
)
GEOSHIELD_WAKE_SECONDS = positive("GEOSHIELD_WAKE_SECONDS", 60)
GEOSHIELD_GRACE_SECONDS = positive("GEOSHIELD_GRACE_SECONDS", 60)
GEOSHIELD_RECONNECT_SECONDS = positive("GEOSHIELD_RECONNECT_SECONDS", 300)
GEOSHIELD_PLUGIN_SECONDS = positive("GEOSHIELD_PLUGIN_SECONDS", 30)
GEOSHIELD_SWEEP_SECONDS = positive("GEOSHIELD_SWEEP_SECONDS", 1)
GEOSHIELD_SWEEPS = [
    "submissions.runs.sweep.sweep",
    "submissions.runs.mail.send_due",
    "accounts.pending_mail.send_due",
    "geoshield_site.sent_forms.sweep",
    "submissions.intake.reminders.remind_of_finals",
    "leaderboard.sweep.sweep",
    "rounds.formats.sweep",
    "rounds.sweep.sweep",
    "environment.sweep.sweep",
    "leaderboard.episodes.outcomes.sweep",
    "geoshield_site.scheduled_backups.sweep",
]

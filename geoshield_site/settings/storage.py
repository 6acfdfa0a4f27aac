"""The database and the secret key: embedded in the data directory unless DATABASE_URL is set."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from geoshield_site.database.postgresql.connection import Connection
from geoshield_site.database.sqlite3.integrity import require_intact
from geoshield_site.settings.secret_key import kept_secret_key
from geoshield_site.settings.variables import data_dir, positive, variable


def _postgresql(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    if parts.scheme not in ("postgres", "postgresql") or not parts.path.strip("/"):
        raise ValueError(parts.scheme)
    database: dict[str, Any] = environ.Env.db_url_config(url, "geoshield_site.database.postgresql")
    size = positive("GEOSHIELD_DB_CONNECTIONS", 10)
    # The backend asks again while the pool is busy. The pool's own retries would pause ever longer, and
    # so stay away for up to minutes after an outage has ended.
    pool = {
        "min_size": 1,
        "max_size": size,
        "timeout": 2,
        "reconnect_timeout": 1,
        "connection_class": Connection,
    }
    database["OPTIONS"] = {"connect_timeout": 5, **database.get("OPTIONS", {}), "pool": pool}
    return database


def _sqlite() -> dict[str, Any]:
    path = data_dir() / "geoshield.sqlite3"
    require_intact(path)
    return {
        "ENGINE": "geoshield_site.database.sqlite3",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A transaction that starts as a reader fails, rather than waits, when it comes to write.
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        },
    }


def _absolute(text: str) -> str:
    """The site's processes start in different folders, and would not agree on a relative path."""
    if not Path(text).is_absolute():
        raise ValueError(text)
    return text


_server = variable("DATABASE_URL", _postgresql, "like postgresql://user:password@host:5432/name")
_secret_key = variable("SECRET_KEY", str, "text")
if _server and not _secret_key:
    raise ImproperlyConfigured("SECRET_KEY is required where DATABASE_URL is set: all hosts must share one")

DATABASES = {"default": _server or _sqlite()}
GEOSHIELD_DB_TIMEOUT = positive("GEOSHIELD_DB_TIMEOUT", 10)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
SECRET_KEY = _secret_key or kept_secret_key(data_dir() / "secret_key")
SECRET_KEY_FALLBACKS = (variable("SECRET_KEY_FALLBACKS", str, "text") or "").replace(",", " ").split()

GEOSHIELD_BACKUP_DIR = variable("GEOSHIELD_BACKUP_DIR", _absolute, "an absolute path")
GEOSHIELD_BACKUP_HOURS = positive("GEOSHIELD_BACKUP_HOURS", 6)
GEOSHIELD_BACKUP_KEEP = positive("GEOSHIELD_BACKUP_KEEP", 12)
GEOSHIELD_MAINTENANCE_DIR = (
    variable("GEOSHIELD_MAINTENANCE_DIR", _absolute, "an absolute path") or "/var/lib/geoshield-maintenance"
)

GEOSHIELD_PRACTICE_CALLER_MB = positive("GEOSHIELD_PRACTICE_CALLER_MB", 250)
GEOSHIELD_PRACTICE_SITE_MB = positive("GEOSHIELD_PRACTICE_SITE_MB", 2000)
GEOSHIELD_UPLOAD_TEAM_MB = positive("GEOSHIELD_UPLOAD_TEAM_MB", 1000)
GEOSHIELD_UPLOAD_SITE_MB = positive("GEOSHIELD_UPLOAD_SITE_MB", 20_000)

# In the database, so that limits on sign-in attempts hold across processes and outlive the broker.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "geoshield_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

"""Running uploaded agents, and the model that they may call."""

from urllib.parse import urlsplit

from geoshield_site import data_path
from geoshield_site.settings.variables import positive, switch, variable


def _http_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
        raise ValueError(parts.scheme)
    return text


def _key(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("key")
    return text


GEOSHIELD_SANDBOX = variable("GEOSHIELD_SANDBOX", switch, "on or off") or False
GEOSHIELD_SANDBOX_CPUS = positive("GEOSHIELD_SANDBOX_CPUS", 0)
GEOSHIELD_SANDBOX_MEMORY_MB = positive("GEOSHIELD_SANDBOX_MEMORY_MB", 0)
GEOSHIELD_SANDBOX_DIR = data_path() / "sandbox"
GEOSHIELD_MODEL_URL = variable("GEOSHIELD_MODEL_URL", _http_url, "like http://host:8080/v1") or ""
GEOSHIELD_MODEL_KEY = variable("GEOSHIELD_MODEL_KEY", _key, "a key in plain ASCII") or ""

"""The page that stands in for the site during maintenance.

The site's own processes are stopped then, so the proxy serves it: while the files that `start` writes exist,
the configurations in `deploy/` answer every request with one of them.
"""

import json
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone

from event import look
from geoshield import GeoShieldError

FORMAT_VERSION = 1
_PAGE, _FOR_PROGRAMS = "maintenance.html", "maintenance.json"


def start(until: datetime, message: str = "") -> None:
    """Put the page up. If it is up already, its words change and the time of its start stays."""
    since = started_at() if _path(_FOR_PROGRAMS).exists() else timezone.now()
    reply = {
        "format_version": FORMAT_VERSION,
        "detail": f"the site is down for maintenance until about {until:%F %H:%M} UTC. {message}".strip(),
        "since": since.isoformat(),
        "until": until.isoformat(),
    }
    page = render_to_string("maintenance.html", {"look": look.current(), "until": until, "message": message})
    _write(_FOR_PROGRAMS, json.dumps(reply))
    _write(_PAGE, page)


def started_at() -> datetime:
    try:
        return datetime.fromisoformat(json.loads(_path(_FOR_PROGRAMS).read_bytes())["since"])
    except FileNotFoundError:
        raise GeoShieldError(f"no maintenance page is up in {settings.GEOSHIELD_MAINTENANCE_DIR}") from None


def end() -> None:
    for name in (_PAGE, _FOR_PROGRAMS):
        _path(name).unlink(missing_ok=True)


def _path(name: str) -> Path:
    return Path(settings.GEOSHIELD_MAINTENANCE_DIR, name)


def _write(name: str, text: str) -> None:
    """Replace the file in one step, readable by the proxy's user."""
    draft = _path(f".{name}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.chmod(0o644)
        draft.replace(_path(name))
    except OSError as error:
        raise GeoShieldError(
            f"GEOSHIELD_MAINTENANCE_DIR: cannot write to {draft.parent}: {error.strerror}"
        ) from None

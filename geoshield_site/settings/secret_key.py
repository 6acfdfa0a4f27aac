"""The secret key that a site without SECRET_KEY makes once and keeps in its data directory."""

import fcntl
import os
import secrets
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def kept_secret_key(path: Path) -> str:
    if not path.exists():
        try:
            _create(path)
        except OSError as error:
            raise ImproperlyConfigured(f"GEOSHIELD_DATA_DIR: cannot write {path}: {error.strerror}") from None
    if key := path.read_text().strip():
        return key
    raise ImproperlyConfigured(f"{path} is empty; put the site's key back in it, or set SECRET_KEY")


def _create(path: Path) -> None:
    """Write a new secret key, under a lock so that processes that start together agree on one.

    It uses no hard link, because mounted storage buckets do not support them.
    """
    draft = path.with_suffix(".draft")
    with open(draft, "a", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if path.exists():
            draft.unlink(missing_ok=True)
            return
        file.truncate(0)
        file.write(secrets.token_urlsafe(50))
        file.flush()
        os.fsync(file.fileno())
        draft.replace(path)

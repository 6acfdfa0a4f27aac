"""Secrets at rest: encrypted under SECRET_KEY, and readable under SECRET_KEY_FALLBACKS."""

import base64

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac

from geoshield import GeoShieldError

_VERSION = "v1:"


class DecryptionError(GeoShieldError):
    """A secret cannot be decrypted: the site's key was changed without keeping the old one."""


def encrypt(text: str) -> str:
    return _VERSION + _cipher().encrypt(text.encode()).decode() if text else ""


def decrypt(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed.removeprefix(_VERSION)).decode() if sealed else ""
    except InvalidToken:
        raise DecryptionError(
            "the secrets were stored under a SECRET_KEY that this site no longer has"
        ) from None


def _cipher() -> MultiFernet:
    keys = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    # The salt is part of what is stored, whichever module this is.
    derived = (salted_hmac("submissions.sealing", _VERSION, key, algorithm="sha256") for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key.digest())) for key in derived])

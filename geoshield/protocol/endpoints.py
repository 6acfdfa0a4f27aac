"""An agent's endpoint, and validation of its URL, token and signing secret."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook
from yarl import URL

from geoshield.errors import FieldError
from geoshield.runner import DEFAULT_REPLY_SECONDS

DEFAULT_CONCURRENCY = 4
MAX_CONCURRENCY = 64
MAX_URL_CHARS = 2000
MAX_TOKEN_CHARS = 4000


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    secret: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    concurrency: int = DEFAULT_CONCURRENCY
    reply_seconds: float = DEFAULT_REPLY_SECONDS


def clean_url(text: str) -> str:
    url = text.strip().partition("#")[0]
    if len(url) > MAX_URL_CHARS:
        raise FieldError("url", f"the limit is {MAX_URL_CHARS:,} characters")
    if not url.lower().startswith(("http://", "https://")):
        raise FieldError("url", "it must start with http:// or https://")
    if not url.isprintable() or " " in url or not _has_host(url):
        raise FieldError("url", "it must have a valid host and port, and no spaces")
    if "@" in urlsplit(url).netloc:
        raise FieldError("url", "it must not hold a user name or password; give a bearer token instead")
    return url


def clean_token(text: str) -> str:
    token = re.sub(r"(?i)^bearer\s+", "", text.strip())
    if len(token) > MAX_TOKEN_CHARS:
        raise FieldError("auth_token", f"the limit is {MAX_TOKEN_CHARS:,} characters")
    if not re.fullmatch(r"[!-~]*", token):
        raise FieldError("auth_token", "it must be printable ASCII without spaces")
    return token


def clean_secret(text: str) -> str:
    # The library needs no prefix, so it would take an API token, and every signature would then be wrong.
    if (secret := text.strip()).startswith("whsec_"):
        with suppress(ValueError, EmptyWebhookSecretError):
            Webhook(secret)
            return secret
    raise FieldError("secret", "it must be the agent's signing secret, which starts with whsec_")


def _has_host(url: str) -> bool:
    try:
        # Before yarl, which raises IndexError where brackets precede an empty host.
        if not (parts := urlsplit(url)).hostname:
            return False
        parsed = URL(url)
        return bool(parsed.host and (parsed.raw_host or "").encode("idna") and parts.port != 0)
    except ValueError:
        return False

"""A new token or signing secret, which a page shows for ten minutes after the form that made it.

A view hands the secret over with `keep`, and reads it with `shown`, both in its answer to the form and when
the browser loads the page again. The middleware that makes forms act once stores it in between, encrypted
under a key that only the browser has. The session would keep it readable in the database.
"""

from dataclasses import dataclass

from django.http import HttpRequest


@dataclass(frozen=True)
class OneTimeSecret:
    value: str
    page: str
    """The address of the page that shows it."""


def keep(request: HttpRequest, value: str, page: str | None = None) -> None:
    """Have `shown` return `value` on `page`, which is the request's own by default."""
    request.META[__name__] = OneTimeSecret(value, page or request.get_full_path())


def of(request: HttpRequest) -> OneTimeSecret | None:
    return request.META.get(__name__)


def shown(request: HttpRequest) -> str:
    """Return the secret that this request's page may show, or an empty string."""
    secret = of(request)
    return secret.value if secret else ""

"""Requests that are well formed but not allowed, each with the HTTP status that says so."""

from django.conf import settings
from django.urls import reverse

from geoshield import RequestError
from geoshield.errors import FieldError


class RefusalError(RequestError):
    status = 409
    retry_after: int | None = None

    def detail(self, origin: str) -> str:
        """Return the message for a caller of the API, who reached the site at `origin`."""
        return str(self)


class NameTakenError(FieldError, RefusalError):
    """A conflict to a caller of the API, and an error of one field on a form."""


class NotEligibleError(RefusalError):
    status = 403


class RulesNotAcceptedError(NotEligibleError):
    def __init__(self, slug: str) -> None:
        self.slug = slug
        super().__init__(self.detail(settings.SITE_URL))

    def detail(self, origin: str) -> str:
        page = origin + reverse("round-rules", args=[self.slug])
        return f"your team must accept the rules of {self.slug} before it submits; a member can at {page}"


class NotApprovedError(NotEligibleError):
    def __init__(self, slug: str) -> None:
        self.slug = slug
        super().__init__(self.detail(settings.SITE_URL))

    def detail(self, origin: str) -> str:
        page = origin + reverse("round-entry", args=[self.slug])
        return f"your team needs the organizers' approval to enter {self.slug}; see {page}"


class OverQuotaError(RefusalError):
    status = 429

    def __init__(self, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after

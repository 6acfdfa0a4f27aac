"""The reply to a request that raised, wherever it did: in a view, a template or a middleware."""

import re
import sys

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from environment.errors import DATABASE_DOWN
from event import look

_FAULT = "the site could not finish this request, and has logged why"


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`: a 503 if the database is the cause, and JSON under the APIs."""
    outage = isinstance(sys.exception(), OperationalError | InterfaceError)
    status = 503 if outage else 500
    headers = {"Retry-After": "2", "Cache-Control": "no-store"} if outage else {}
    if re.match(settings.CORS_URLS_REGEX, request.path):
        return JsonResponse({"detail": DATABASE_DOWN if outage else _FAULT}, status=status, headers=headers)
    # Without the request, whose user would be read from the database.
    page = render_to_string(f"{status}.html", {"look": look.last_known()})
    return HttpResponse(page, status=status, headers=headers)

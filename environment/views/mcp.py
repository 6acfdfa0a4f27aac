"""The Model Context Protocol's Streamable HTTP transport, with no streams."""

from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from environment import mcp
from environment.views.base import EpisodeApiView, reply
from geoshield.errors import RequestError, TooLargeError
from geoshield.parsing import shown


class McpView(EpisodeApiView):
    def dispatch(self, request: HttpRequest, *arguments: Any, **url: Any) -> HttpResponseBase:
        origin = request.headers.get("Origin")
        if origin and not _is_trusted(origin.lower(), request.headers.get("Host", "")):
            cause = f"pages at {shown(origin)} may not call this server; it is not in GEOSHIELD_MCP_ORIGINS"
            return reply(mcp.error_reply(None, mcp.INVALID_REQUEST, cause), 403)
        return super().dispatch(request, *arguments, **url)

    def post(self, request: HttpRequest, **url: str) -> HttpResponse:
        try:
            message = self.body()
        except TooLargeError:
            raise
        except RequestError:
            message = None
        answer, status = mcp.answer(message, self.episodes, self.url_id, request.headers)
        return HttpResponse(status=status) if answer is None else reply(answer, status)


def _is_trusted(origin: str, host: str) -> bool:
    """Whether a page at this origin is the site's own, on its visitor's machine, or allowed by the operator.

    A name that merely equals the request's `Host` proves nothing, since whoever owns a name can point it at
    this server (DNS rebinding). An IP address cannot be pointed elsewhere.
    """
    if origin in (settings.SITE_URL, *settings.GEOSHIELD_MCP_ORIGINS):
        return True
    try:
        parts = urlsplit(origin)
        if parts.hostname == "localhost":
            return True
        return ip_address(parts.hostname or "").is_loopback or parts.netloc == host
    except ValueError:
        return False

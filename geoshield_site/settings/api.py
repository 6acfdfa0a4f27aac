"""The episode API and the platform API."""

import re

from corsheaders.defaults import default_headers

from geoshield import __version__
from geoshield.wire import MAX_BATCH_BYTES
from geoshield_site.settings.variables import count, variable


def _count_or_off(text: str) -> int:
    return 0 if text.lower() == "off" else count(text)


def _origins(text: str) -> list[str]:
    origins = [origin.removesuffix("/") for origin in text.lower().replace(",", " ").split()]
    if not all(re.fullmatch(r"[a-z][a-z0-9+.-]*://[^/*?#@]+", origin) for origin in origins):
        raise ValueError(text)
    return origins


_rate = variable("GEOSHIELD_RATE_LIMIT", _count_or_off, "a number of requests a minute, or off")
GEOSHIELD_RATE_LIMIT = 120_000 if _rate is None else _rate
_share = variable("GEOSHIELD_PRACTICE_SECONDS", _count_or_off, "a number of seconds a minute, or off")
GEOSHIELD_PRACTICE_SECONDS = 60 if _share is None else _share
_sockets = variable("GEOSHIELD_MAX_SOCKETS", count, "the number of WebSockets that a web process may hold")
GEOSHIELD_MAX_SOCKETS = 4096 if _sockets is None else _sockets
GEOSHIELD_MCP_ORIGINS = (
    variable("GEOSHIELD_MCP_ORIGINS", _origins, "addresses with no path, like https://chat.example.org") or []
)

DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_BATCH_BYTES

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["geoshield_site.api.authentication.BearerToken"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "geoshield_site.api.parsers.AnyContentType",
    "DEFAULT_PARSER_CLASSES": ["geoshield_site.api.parsers.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_THROTTLE_CLASSES": ["geoshield_site.api.throttling.CallerThrottle"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "geoshield_site.api.exceptions.refuse",
    "PAGE_SIZE": 100,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
    "URL_FORMAT_OVERRIDE": None,
}

# Any site's scripts may call both APIs, which take tokens and never cookies. Pages stay closed to them.
CORS_ALLOW_ALL_ORIGINS = True
CORS_URLS_REGEX = (
    r"^/((api/v1|envs|sessions?|batch)/"
    r"|(envs|reset|step|state|trajectory|suggest|tasks|info|health|metadata|schema|mcp|ws|openapi\.json)$)"
)
CORS_ALLOW_HEADERS = (*default_headers, "idempotency-key", "mcp-protocol-version", "mcp-method", "mcp-name")
CORS_EXPOSE_HEADERS = ["Retry-After", "Idempotent-Replayed"]

SPECTACULAR_SETTINGS = {
    "TITLE": "GeoShield: the platform",
    "DESCRIPTION": "Register an agent, submit it to a round, and read the results.",
    "VERSION": __version__,
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [
        "geoshield_site.api.openapi.add_refusals",
        "geoshield_site.api.agent_protocol.add_webhooks",
    ],
}

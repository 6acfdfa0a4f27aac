"""Logs and metrics."""

from geoshield_site.settings.variables import switch, variable


def _log_formatter(text: str) -> str:
    if text.lower() not in ("text", "json"):
        raise ValueError(text)
    return text.lower()


GEOSHIELD_METRICS_TOKEN = variable("GEOSHIELD_METRICS_TOKEN", str, "text") or ""

_format = variable("GEOSHIELD_LOG_FORMAT", _log_formatter, "text or json") or "text"
_access = variable("GEOSHIELD_ACCESS_LOG", switch, "on or off")
_logs_access = _format == "json" if _access is None else _access
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"site": {"()": f"geoshield_site.monitoring.logs.{_format.title()}Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "site"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "geoshield.access": {"level": "INFO" if _logs_access else "WARNING"},
        "submissions": {"level": "INFO"},
    },
}

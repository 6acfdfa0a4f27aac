"""Why a call to an agent's endpoint failed, and what its team can do about it."""

from enum import StrEnum

from geoshield.errors import GeoShieldError
from geoshield.wire import MAX_DEPTH, MAX_REPLY_BYTES, MAX_TEXT_CHARS

MAX_ACTION_VALUES = 2000
"""Parsed, a reply of nothing but tiny values takes twenty times its size, in every replay of it."""


class Cause(StrEnum):
    """Why a call failed. The values are stored with episodes and appear in result bundles."""

    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    DISCONNECTED = "disconnected"
    TLS = "tls"
    HTTP_ERROR = "http_error"
    UNREADABLE = "unreadable"
    OVERSIZED = "oversized"
    REDIRECT = "redirect"
    FORBIDDEN_ADDRESS = "forbidden_address"
    WRONG_TEAM = "wrong_team"
    OFFLINE = "offline"
    EXCEPTION = "exception"
    REQUIREMENTS = "requirements"
    LOADING = "loading"
    CRASHED = "crashed"
    CPU_LIMIT = "cpu_limit"
    MEMORY_LIMIT = "memory_limit"
    PROCESS_LIMIT = "process_limit"
    FILE_LIMIT = "file_limit"
    OUTPUT_LIMIT = "output_limit"
    TOKEN_BUDGET = "token_budget"

    @property
    def label(self) -> str:
        return _WORDS[self][0]

    @property
    def advice(self) -> str:
        return _WORDS[self][1]


_WORDS = {
    Cause.TIMEOUT: (
        "Timeout",
        "Send the whole reply within deadline_ms. If the agent's calls wait for each other, "
        "lower its concurrency.",
    ),
    Cause.UNREACHABLE: (
        "Unreachable",
        "Check the host and port, that the server is running, and that no firewall stands before it.",
    ),
    Cause.DISCONNECTED: (
        "Connection dropped",
        "Look in your server's log for a crash or a restart, and at the time limit of any proxy before it.",
    ),
    Cause.TLS: (
        "TLS failure",
        "Serve a valid certificate for this host name with its whole chain, or use an http:// URL.",
    ),
    Cause.HTTP_ERROR: (
        "HTTP error",
        "Answer every POST with a 2xx status. For 401 or 403, check the signing secret and bearer token; "
        "for 404 or 405, the URL's path; for 429, the concurrency; for 5xx, your server's log.",
    ),
    Cause.UNREADABLE: (
        "Unreadable reply",
        f"Reply with one JSON value in UTF-8, without NaN or infinities, at most {MAX_DEPTH} levels deep.",
    ),
    Cause.OVERSIZED: (
        "Reply too large",
        f"Keep a reply within {MAX_REPLY_BYTES // 1024} KiB and {MAX_ACTION_VALUES:,} JSON values, "
        f"and each text in it within {MAX_TEXT_CHARS:,} characters.",
    ),
    Cause.REDIRECT: (
        "Redirect",
        "Redirects are never followed. Register the final URL, minding https and a trailing slash.",
    ),
    Cause.FORBIDDEN_ADDRESS: (
        "Forbidden address",
        "Serve the agent on a public address or through a tunnel, "
        "or ask the organizers to add its network to GEOSHIELD_AGENT_NETWORKS.",
    ),
    Cause.WRONG_TEAM: (
        "Wrong team",
        'Answer {"type": "hello"} with {"team": "<your team\'s slug>"}.',
    ),
    Cause.OFFLINE: (
        "Not connected",
        "Keep `geoshield submit --agent` or `geoshield agent --connect` running until the run has ended, "
        "on a machine that stays awake.",
    ),
    Cause.EXCEPTION: (
        "Exception in the agent",
        "Read the traceback in the agent's terminal, or for an upload in the log of a check.",
    ),
    Cause.REQUIREMENTS: (
        "Requirements not installed",
        "Name only packages that have wheels for Linux, with the versions that `pip freeze` prints.",
    ),
    Cause.LOADING: (
        "Did not load",
        "Read the log of a check. The agent must load in time from its own files, with no network.",
    ),
    Cause.CRASHED: (
        "Agent ended",
        "Read the log of a check. The program must answer line after line, until its input closes.",
    ),
    Cause.CPU_LIMIT: (
        "Out of CPU time",
        "Compute less in a call. All of a run's processes share the round's cores, so more do not help.",
    ),
    Cause.MEMORY_LIMIT: (
        "Out of memory",
        "Load less, or lower the concurrency: each episode played at once has its own copy of the agent.",
    ),
    Cause.PROCESS_LIMIT: (
        "Too many processes",
        "Start fewer processes and threads, wait for those that end, and size pools by the round's cores.",
    ),
    Cause.FILE_LIMIT: (
        "Too many files",
        "Close files and sockets, and delete what you write to /tmp. Upload large files with the code.",
    ),
    Cause.OUTPUT_LIMIT: (
        "Too much output",
        "Print less. Requests that the model refuses count as output too.",
    ),
    Cause.TOKEN_BUDGET: (
        "Token budget spent",
        "Send shorter prompts, set max_tokens, or act without the model once it answers insufficient_quota.",
    ),
}


def storable(text: str) -> str:
    """Make text that may quote a stranger's bytes fit a database column and a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:300]).strip()


class EndpointError(GeoShieldError):
    """A failure that is the endpoint's, not the caller's."""

    def __init__(
        self, cause: Cause, detail: str, status: int | None = None, retry_after: float | None = None
    ) -> None:
        self.detail = storable(detail)
        self.cause = cause
        self.status = status
        self.retry_after = retry_after
        super().__init__(f"{cause.label}: {self.detail.rstrip('.')}. {cause.advice}")

    @property
    def transient(self) -> bool:
        """Whether the same request may well succeed in a moment."""
        if self.status is not None:
            return self.status in (408, 429) or self.status >= 500
        return self.cause in (Cause.UNREACHABLE, Cause.DISCONNECTED)


class ForbiddenAddressError(OSError):
    """Raised by a socket factory. It is an OSError so that a name's other addresses are still tried."""

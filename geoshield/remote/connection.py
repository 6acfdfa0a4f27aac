"""The HTTP layer of both clients: addresses, tokens, retries and reading replies."""

import re
import time
from collections.abc import Container
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx

from geoshield import wire
from geoshield.errors import GeoShieldError, RequestError
from geoshield.parsing import shown, whole_number
from geoshield.registry import get_engine
from geoshield.remote.tls import certificate_problem, tls_context
from geoshield.wire import Json

UNAVAILABLE = (502, 503, 504, *range(520, 525), 530)
"""The statuses of a site that may only be restarting. Those from 520 on are Cloudflare's."""

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 60


class StatusError(GeoShieldError):
    """A site's refusal, with its HTTP status and the cause that it named."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"{detail} (HTTP {status})")
        self.status = status
        self.detail = detail


class Connection:
    """Sends JSON requests under one base URL. `service` says what is expected there, for error messages."""

    def __init__(
        self, base_url: str, service: str, token: str | None, timeout: float, trust_env: bool = True
    ) -> None:
        self.url = base_url
        self._service = service
        self._http = httpx.Client(
            headers={"Content-Type": "application/json", **bearer(token)},
            timeout=timeout,
            trust_env=trust_env,
            verify=tls_context(),
        )

    def request(
        self, method: str, path: str, retries: int = 0, retry_on: Container[int] = UNAVAILABLE, **options: Any
    ) -> Json:
        """Return the reply's JSON object, or raise `StatusError`. `options` go to httpx.

        A network error or a status in `retry_on` is retried with doubling pauses, so pass `retries` only
        for a request that is safe to repeat.
        """
        try:
            request = self._http.build_request(method, self.url + path, **options)
            return self._read(self._send(request, retries, retry_on))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = certificate_problem(error) or str(error) or type(error).__name__
            raise GeoShieldError(f"cannot reach {self.url}: {cause}") from None

    def close(self) -> None:
        self._http.close()

    def _send(self, request: httpx.Request, retries: int, retry_on: Container[int]) -> httpx.Response:
        for attempt in range(retries):
            pause = _FIRST_PAUSE_SECONDS * 2**attempt
            try:
                response = self._http.send(request)
            except httpx.TransportError as error:
                if certificate_problem(error):
                    raise
            else:
                if response.status_code not in retry_on:
                    return response
                pause = max(pause, whole_number(response.headers.get("Retry-After")) or 0)
            time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
        return self._http.send(request)

    def _read(self, response: httpx.Response) -> Json:
        if response.has_redirect_location:
            raise GeoShieldError(f"{self.url} redirects to {response.headers['Location']}")
        with suppress(ValueError):
            if isinstance(body := response.json(), dict):
                if response.is_success:
                    return body
                if "detail" in body:
                    raise StatusError(response.status_code, body["detail"])
        if response.status_code in UNAVAILABLE:
            raise StatusError(response.status_code, f"{self.url} is not answering; try again later")
        raise GeoShieldError(f"{self.url} answered {response.status_code}, and not as {self._service} does")


def encode(value: Any) -> bytes:
    try:
        return wire.dumps(wire.plain(value)).encode()
    except ValueError as error:
        raise RequestError(f"cannot be sent as JSON: {error}") from None


def bearer(token: str | None) -> dict[str, str]:
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise RequestError("the API token holds characters that no token has; copy it again")
    return {"Authorization": f"Bearer {token}"} if token else {}


def base_url(url: str, env: str | None = None) -> str:
    """Return the URL that an environment's routes are under, from a site's root or from that URL itself."""
    url = url.strip().rstrip("/")
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        parts = httpx.URL()
    if parts.scheme not in ("http", "https") or not parts.host or parts.query or parts.fragment:
        raise RequestError(f"{shown(url)} is not a site's address, like http://localhost:7860")
    if env is None:
        return url
    named = re.search(r"/envs/([^/]+)$", parts.path)
    if named is None:
        return f"{url}/envs/{quote(env.strip(), safe='')}"
    if named[1] != env and get_engine(named[1]) is not get_engine(env):
        raise RequestError(f"{url} is not the environment {env}")
    return url

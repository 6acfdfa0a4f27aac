"""Turns an HTTP response into a JSON value, or into the cause of a failure."""

import errno
import os
from typing import Any

import aiohttp

from geoshield import wire
from geoshield.errors import RequestError, TooLargeError
from geoshield.parsing import retry_after_seconds
from geoshield.protocol.causes import MAX_ACTION_VALUES, Cause, EndpointError, ForbiddenAddressError

_OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS)


async def read_reply(response: aiohttp.ClientResponse, quote_errors: bool, token: str) -> Any:
    """Return the reply's JSON.

    With `quote_errors`, an error's detail has the start of its body, less any echo of `token`.
    """
    status = response.status
    if 300 <= status < 400:
        raise EndpointError(Cause.REDIRECT, f"the endpoint answered with a redirect (HTTP {status})")
    if not 200 <= status < 300:
        text = (await _capped_body(response)).decode(errors="replace") if quote_errors else ""
        quoted = text.replace(token, "[token]") if token else text
        detail = f"the endpoint answered HTTP {status} {quoted}"
        wait = retry_after_seconds(response.headers.get("Retry-After", ""))
        raise EndpointError(Cause.HTTP_ERROR, detail, status, wait)
    return parse_reply(await _capped_body(response))


def parse_reply(body: bytes) -> Any:
    if len(body) > wire.MAX_REPLY_BYTES:
        raise EndpointError(Cause.OVERSIZED, f"the reply is over the limit of {wire.MAX_REPLY_BYTES:,} bytes")
    try:
        return wire.loads(body)
    except RequestError as error:
        raise EndpointError(Cause.UNREADABLE, str(error)) from None


def action_in(reply: Any) -> Any:
    action = wire.unwrap_action(reply)
    try:
        wire.check_action_size(action)
    except TooLargeError as error:
        raise EndpointError(Cause.OVERSIZED, str(error)) from None
    if wire.count_values(action) > MAX_ACTION_VALUES:
        raise EndpointError(Cause.OVERSIZED, f"the action has over {MAX_ACTION_VALUES:,} JSON values")
    return action


def blame(error: Exception) -> Exception:
    """Translate an error of the HTTP client into an `EndpointError`, unless this machine is at fault."""
    if isinstance(error, OSError) and error.errno in _OUT_OF_RESOURCES:
        return OSError(error.errno, os.strerror(error.errno))
    if isinstance(error, aiohttp.ClientSSLError):
        return EndpointError(Cause.TLS, f"no secure connection to {error.host}: {error.__cause__}")
    if isinstance(error, aiohttp.ClientConnectorError):
        return _not_connected(error)
    if isinstance(error, aiohttp.InvalidURL | UnicodeError):
        return EndpointError(Cause.UNREACHABLE, "the URL's host is not a valid name or address")
    if isinstance(error, aiohttp.ClientConnectionError | OSError):
        return EndpointError(Cause.DISCONNECTED, "the connection closed before a reply came")
    return EndpointError(Cause.UNREADABLE, "the reply is cut short, wrongly compressed or not HTTP")


def _not_connected(error: aiohttp.ClientConnectorError) -> EndpointError:
    if isinstance(error.os_error, ForbiddenAddressError):
        return EndpointError(Cause.FORBIDDEN_ADDRESS, f"{error.host} is not a public address")
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return EndpointError(Cause.UNREACHABLE, f"the name {error.host} does not resolve")
    reason = os.strerror(error.errno).lower() if error.errno else "connection failed"
    return EndpointError(Cause.UNREACHABLE, f"cannot connect to {error.host}:{error.port} ({reason})")


async def _capped_body(response: aiohttp.ClientResponse) -> bytes:
    """Read the decompressed body, no further than one byte past the limit."""
    body = bytearray()
    while len(body) <= wire.MAX_REPLY_BYTES and not response.content.at_eof():
        body += await response.content.read(wire.MAX_REPLY_BYTES + 1 - len(body))
    return bytes(body)

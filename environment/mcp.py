"""A Model Context Protocol server for practice episodes: JSON-RPC messages in, replies out.

It keeps no session, since a tool call names its episode, so any web process can answer any message. The
official SDK's server is an ASGI application of its own, which would run outside the episode API's tokens,
limits and turns, and could not answer on the episode's WebSocket.

Up to version 2025-11-25 a client begins with `initialize`. From 2026-07-28 there is no handshake: each
request states its version in `params._meta`, and over HTTP repeats it and its method in headers.
"""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple

from environment import mcp_tools
from environment.episodes import Episodes
from geoshield import __version__, wire
from geoshield.engine import Engine
from geoshield.errors import RequestError
from geoshield.parsing import shown
from geoshield.wire import Json

_HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_VERSIONS = ("2026-07-28", *_HANDSHAKE_VERSIONS)

INVALID_REQUEST, _UNKNOWN_METHOD, _INVALID_PARAMS = -32600, -32601, -32602
_HEADER_MISMATCH, _UNSUPPORTED_VERSION = -32020, -32022

_VERSION_HEADER = "MCP-Protocol-Version"
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
_SERVER_KEY = "io.modelcontextprotocol/serverInfo"
# Private, since a site may ask for a token. Brief, since an organizer may replace an environment.
_CACHING = {"cacheScope": "private", "ttlMs": 60_000}


class Answer(NamedTuple):
    message: Json | None
    """None if the message was a notification, which gets no reply."""
    status: int = 200


class _ProtocolError(Exception):
    """A JSON-RPC error. `status` is its HTTP status in the versions that have no handshake."""

    def __init__(self, code: int, message: str, status: int = 400, **data: Any) -> None:
        super().__init__(message)
        self.code, self.status, self.data = code, status, data


def answer(
    message: Any, episodes: Episodes, url_id: str | None = None, headers: Mapping[str, str] | None = None
) -> Answer:
    """Answer one message. `headers` is None on a WebSocket, whose messages have none."""
    fields = message if isinstance(message, dict) else {}
    call_id = fields["id"] if type(fields.get("id")) in (str, int, float) else None
    method, params = fields.get("method"), fields.get("params") or {}
    stated = [_meta(params).get(_VERSION_KEY), (headers or {}).get(_VERSION_HEADER) or None]
    versions = [version for version in stated if version is not None]
    handshake = all(version in _HANDSHAKE_VERSIONS for version in versions)
    try:
        if fields.get("jsonrpc") != "2.0" or not isinstance(method, str):
            # A batch, which later versions dropped, ends here too: the rate limit would count it as one call.
            raise _ProtocolError(INVALID_REQUEST, "not a single JSON-RPC 2.0 request")
        _check_versions(versions)
        if "id" not in fields and method.startswith("notifications/"):
            return Answer(None, 202)
        if not isinstance(params, dict):
            raise _ProtocolError(_INVALID_PARAMS, "params must be an object")
        if handshake:
            result = _result_after_handshake(method, params, episodes, url_id)
        else:
            _check_request(call_id, method, params, headers)
            result = _result(method, params, episodes, url_id)
    except _ProtocolError as error:
        # OpenEnv's validator, which states no version, wants errors to have status 200.
        return Answer(
            error_reply(call_id, error.code, str(error), error.data), 200 if handshake else error.status
        )
    return Answer({"jsonrpc": "2.0", "id": call_id, "result": result})


def error_reply(call_id: object, code: int, message: str, data: Json | None = None) -> Json:
    error = {"code": code, "message": message, **({"data": data} if data else {})}
    return {"jsonrpc": "2.0", "id": call_id, "error": error}


def _meta(params: Any) -> Json:
    meta = params.get("_meta") if isinstance(params, dict) else None
    return meta if isinstance(meta, dict) else {}


def _check_versions(versions: list[Any]) -> None:
    """Refuse the versions that the body and the header state, if they differ or are unknown."""
    for version in versions:
        if version != versions[0]:
            raise _ProtocolError(_HEADER_MISMATCH, f"the header {_VERSION_HEADER} differs from params._meta")
        if not isinstance(version, str):
            raise _ProtocolError(_INVALID_PARAMS, f"{_VERSION_KEY} must be text")
    if versions and versions[0] not in _VERSIONS:
        cause = f"unsupported protocol version; this server has {', '.join(_VERSIONS)}"
        raise _ProtocolError(_UNSUPPORTED_VERSION, cause, supported=_VERSIONS, requested=versions[0])


def _check_request(call_id: object, method: str, params: Json, headers: Mapping[str, str] | None) -> None:
    """Refuse a request that lacks what replaces the handshake, or whose headers differ from its body.

    A proxy may route or allow a request by those headers, so the body must not do something else.
    """
    meta = _meta(params)
    if call_id is None:
        raise _ProtocolError(INVALID_REQUEST, "a request needs an id")
    if meta.get(_VERSION_KEY) is None or not isinstance(meta.get(_CAPABILITIES_KEY), dict):
        raise _ProtocolError(_INVALID_PARAMS, f"params._meta needs {_VERSION_KEY} and {_CAPABILITIES_KEY}")
    if headers is None:
        return
    allowed = {_VERSION_HEADER: [meta[_VERSION_KEY]], "Mcp-Method": [method]}
    if method == "tools/call" and isinstance(name := params.get("name"), str):
        allowed["Mcp-Name"] = [name, f"=?base64?{b64encode(name.encode(errors='replace')).decode()}?="]
    for header, values in allowed.items():
        if headers.get(header) not in values:
            raise _ProtocolError(_HEADER_MISMATCH, f"the header {header} must be {shown(values[0])}")


def _result(method: str, params: Json, episodes: Episodes, url_id: str | None) -> Json:
    engine = episodes.engine
    if method == "server/discover":
        result = {"supportedVersions": _VERSIONS, **_offer(engine)}
    else:
        result = _tools_result(method, params, episodes, url_id)
    caching = {} if method == "tools/call" else _CACHING
    return {**result, **caching, "resultType": "complete", "_meta": {_SERVER_KEY: _server_info(engine)}}


def _result_after_handshake(method: str, params: Json, episodes: Episodes, url_id: str | None) -> Json:
    if method == "initialize":
        asked = params.get("protocolVersion")
        return {
            "protocolVersion": asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[0],
            "serverInfo": _server_info(episodes.engine),
            **_offer(episodes.engine),
        }
    return {} if method == "ping" else _tools_result(method, params, episodes, url_id)


def _server_info(engine: Engine) -> Json:
    return {"name": f"geoshield-{engine.id}", "title": engine.title, "version": __version__}


def _offer(engine: Engine) -> Json:
    return {
        "capabilities": {"tools": {}},
        "instructions": f"{engine.description} It is a simulation. Read `rules`, start an episode "
        "with `reset`, and call `step` with its session_id until `done` is true.",
    }


def _tools_result(method: str, params: Json, episodes: Episodes, url_id: str | None) -> Json:
    if method == "tools/list":
        return {"tools": mcp_tools.describe_tools(episodes.engine)}
    if method == "tools/call":
        return _call_tool(params.get("name"), params.get("arguments") or {}, episodes, url_id)
    raise _ProtocolError(_UNKNOWN_METHOD, f"unknown method {shown(method)}", 404)


def _call_tool(name: Any, arguments: Any, episodes: Episodes, url_id: str | None) -> Json:
    if not isinstance(name, str) or name not in mcp_tools.TOOLS:
        known = ", ".join(mcp_tools.TOOLS)
        raise _ProtocolError(_INVALID_PARAMS, f"unknown tool {shown(name)}; choose from {known}", 200)
    if not isinstance(arguments, dict):
        raise _ProtocolError(_INVALID_PARAMS, "arguments must be an object", 200)
    try:
        result = mcp_tools.TOOLS[name](episodes, arguments, url_id)
    except RequestError as error:
        # A result and not a protocol error, so that the model reads it and can try again.
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    content = [{"type": "text", "text": wire.dumps(result)}]
    return {"content": content, "structuredContent": result, "isError": False}

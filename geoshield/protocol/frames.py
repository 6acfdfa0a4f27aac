"""The frames on the WebSocket of an agent that connects outward. docs/compete/protocol.md is their reference.

A frame is a line of JSON, its header, and then perhaps a body: exactly what HTTP would carry. The body lies
outside the header so that a reply which is not valid JSON still names its call, and costs only that call.
"""

from geoshield import wire
from geoshield.errors import RequestError
from geoshield.wire import Json

SUBPROTOCOL = "geoshield.agent.v1"
PING_SECONDS = 5
SILENCE_SECONDS = 15
"""Either end drops a socket on which it has received nothing for this long."""
MAX_HEADER_BYTES = 2048
MAX_SPEC_CHARS = 300
"""The longest `--agent` that the site keeps with a connected agent."""


def encode_frame(header: Json, body: bytes = b"") -> bytes:
    return b"%s\n%s" % (wire.dumps(header).encode(), body)


def decode_frame(frame: bytes) -> tuple[Json, bytes]:
    """Return a frame's header and body. Raises `RequestError` for a malformed header."""
    line, _, body = frame.partition(b"\n")
    if len(line) > MAX_HEADER_BYTES:
        raise RequestError(f"a frame's first line may have {MAX_HEADER_BYTES:,} bytes")
    header = wire.loads(line)
    if not isinstance(header, dict) or not isinstance(header.get("type"), str):
        raise RequestError('a frame\'s first line must be a JSON object with a "type"')
    return header, body


def capped(reply: bytes) -> bytes:
    """Cut a reply one byte past the limit, which is enough for the worker to refuse it as too large."""
    return reply[: wire.MAX_REPLY_BYTES + 1]

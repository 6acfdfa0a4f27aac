"""Reading the response of a chat completions server, in the shapes that different servers give it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from geoshield.parsing import retry_after_seconds, whole_number
from geoshield.wire import Json

Ending = Literal["finished", "cut_off", "refused"]

# Mistral says model_length; gateways pass on Anthropic's and Gemini's own words.
_CUT_OFF = re.compile(r"length|max_tokens|context_window", re.IGNORECASE)
_REFUSED = re.compile(r"content_filter|refusal|safety|prohibited|recitation|blocklist", re.IGNORECASE)
_REFUSAL_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")


@dataclass(frozen=True)
class Reply:
    """What the model said. `text` ends with the arguments of any tool call."""

    text: str
    ending: Ending = "finished"
    reasoning: str = ""
    """Thinking that the server kept apart from the text."""
    input_tokens: int | None = None
    output_tokens: int | None = None


@dataclass(frozen=True)
class Failure:
    """A response that holds no reply. `status` is None if no response came at all."""

    status: int | None
    message: str
    parameter: str = ""
    code: str = ""
    retry_after: float | None = None

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later. OpenAI reports spent credit as a 429."""
        if self.status is None:
            return True
        return self.code != "insufficient_quota" and (self.status in (408, 409, 429) or self.status >= 500)

    def __str__(self) -> str:
        return self.message if self.status is None else f"HTTP {self.status}: {self.message}"


def read_response(status: int, headers: Mapping[str, str], text: str) -> Reply | Failure:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = None
    # Gemini wraps its errors in a list.
    body = _object(_first(body) if isinstance(body, list) else body)
    choice = _object(_first(body.get("choices")))
    if not 200 <= status < 300:
        return _read_error(status, headers, body, text)
    # OpenRouter has sent its 200 by the time that the model behind it fails.
    if body.get("error") or choice.get("error") or choice.get("finish_reason") == "error":
        source = body if body.get("error") else choice
        return _read_error(
            whole_number(_object(source.get("error")).get("code")) or 502, headers, source, text
        )
    if not choice:
        return Failure(status, "it sent no chat completion; does API_BASE_URL end in /v1?")
    return _read_choice(choice, _object(body.get("usage")))


def ending_of(finish_reason: str) -> Ending:
    if _REFUSED.search(finish_reason):
        return "refused"
    return "cut_off" if _CUT_OFF.search(finish_reason) else "finished"


def _read_choice(choice: Json, usage: Json) -> Reply:
    message, reason = _object(choice.get("message")), str(choice.get("finish_reason"))
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    refusal = _text([message.get("refusal"), *(_object(part).get("refusal") for part in parts)])
    calls = [_object(call).get("function") for call in _list(message.get("tool_calls"))]
    arguments = [_object(call).get("arguments") for call in [*calls[:1], message.get("function_call")]]
    said = [_text(parts), *(json.dumps(given) if isinstance(given, dict) else given for given in arguments)]
    thoughts = [_object(part).get("thinking") for part in parts]
    return Reply(
        text=refusal or "\n".join(filter(None, map(_text, said))),
        ending="refused" if refusal else ending_of(reason),
        reasoning=_text([message.get("reasoning_content") or message.get("reasoning"), *thoughts]),
        input_tokens=whole_number(usage.get("prompt_tokens")),
        output_tokens=_output_tokens(usage),
    )


def _output_tokens(usage: Json) -> int | None:
    """Return the tokens that the model wrote. Gemini counts its thinking only in the total."""
    read, written, total = (
        whole_number(usage.get(f"{kind}_tokens")) for kind in ("prompt", "completion", "total")
    )
    return written if read is None or total is None else max(written or 0, total - read)


def _read_error(status: int, headers: Mapping[str, str], body: Json, text: str) -> Reply | Failure:
    error = _object(body.get("error")) or body
    words = error.get("message") or body.get("error") or body.get("detail") or text or "(an empty body)"
    metadata, code = _object(error.get("metadata")), str(error.get("code") or "")
    message = " ".join(_as_text(part) for part in (words, metadata.get("raw")) if part)
    if "failed_generation" in error:
        # Groq checks structured output after the model has written it, and reports a mismatch as a 400.
        generated = _text(error["failed_generation"])
        return Reply(generated, "cut_off" if "max completion tokens" in message + generated else "finished")
    if code in _REFUSAL_CODES or "flagged_input" in metadata:
        return Reply(message, "refused")
    return Failure(status, message, str(error.get("param") or ""), code, _requested_wait(headers, error))


def _requested_wait(headers: Mapping[str, str], error: Json) -> float | None:
    if (milliseconds := retry_after_seconds(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    # Gemini gives the wait in the body, as a duration like "35s".
    delays = (_text(_object(detail).get("retryDelay")) for detail in _list(error.get("details")))
    return retry_after_seconds(headers.get("retry-after") or next(filter(None, delays), "").removesuffix("s"))


def _text(content: Any) -> str:
    """Return a message's content as text, whether it is a string or a list of content parts."""
    if isinstance(content, list):
        return "".join(map(_text, content))
    if isinstance(content, dict):
        return _text(content.get("text")) if content.get("type", "text") in ("text", "output_text") else ""
    # A reply that is cut off may end in half of a surrogate pair, which UTF-8 cannot hold.
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""


def _as_text(value: Any) -> str:
    return _text(value) if isinstance(value, str) else json.dumps(value)


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _first(value: Any) -> Any:
    return next(iter(_list(value)), None)

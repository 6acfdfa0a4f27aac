"""The one thing that a sandbox can reach: chat completions of the round's model, relayed by the worker.

The worker listens on the sandbox's own loopback, checks each request, adds the operator's key, and counts the
tokens. It also tells the provider's outage from a failure that the request itself has caused.
"""

import asyncio
import json
import logging
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import aiohttp
from aiohttp import web
from django.conf import settings

from geoshield import wire
from geoshield.errors import GeoShieldError, RequestError
from geoshield.parsing import retry_after_seconds, shown, whole_number
from geoshield.wire import Json
from submissions.links.sandbox.limits import Log
from submissions.links.sandbox.process import SandboxError

PORT = 18080
LONGEST_OUTAGE_SECONDS = 900
_PROBE_SECONDS = 20
_PAUSE_SECONDS = 1
_REQUESTS_AT_ONCE = 4
_BYTES_PER_TOKEN = 4
_OVERHEAD_BYTES = 1024
_LONGEST_REPLY_TOKENS = 32768
_BAD_REQUEST = (400, 413, 422)
_MISCONFIGURED = (401, 403, 404)
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
# Providers keep adding parameters that search, fetch or choose another model, so the others are refused.
_PARAMETERS = {
    *("model", "messages", "stream", "stream_options", *_TOKEN_LIMITS, "response_format", "reasoning_effort"),
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "frequency_penalty", "presence_penalty"),
    *("logit_bias", "logprobs", "top_logprobs", "tools", "tool_choice", "parallel_tool_calls", "n"),
}
_MESSAGE_FIELDS = ("role", "content", "name", "tool_calls", "tool_call_id", "reasoning_content")
_REPLY_FIELDS = ("id", "object", "created", "model", "choices")
# Not the count of cached tokens, by which a check could read what a ranked run left in the provider's cache.
_USAGE_FIELDS = ("prompt_tokens", "completion_tokens", "total_tokens")

logger = logging.getLogger(__name__)
# aiohttp would quote malformed requests, and with them perhaps a case, in the site's log.
_silent = logging.Logger("sandbox", logging.CRITICAL + 1)


class OutageError(Exception):
    """The provider did not serve a call, so the call is to be repeated."""

    def __init__(self, retry_after: float | None = None) -> None:
        self.retry_after = retry_after


class UnknownModelError(GeoShieldError):
    """The provider does not serve the round's model to this site. Teams may read the message."""


class _Answer(NamedTuple):
    status: int
    body: Json
    retry_after: float | None = None

    @property
    def is_verdict(self) -> bool:
        """Whether the provider has dealt with the request, by answering it or by finding it wrong."""
        return self.status == 200 or self.status in _BAD_REQUEST


class Model:
    """One run's use of the model."""

    def __init__(self, name: str, budget: int, used: int) -> None:
        self.name, self.budget, self.used = name, budget, used
        self._reserved = 0
        self._settled = asyncio.Event()
        self._probing = asyncio.Lock()
        self._probed_at, self._was_up = float("-inf"), False
        self._session: aiohttp.ClientSession | None = None

    def variables(self) -> dict[str, str]:
        """Return what leads the `llm` agent, and an OpenAI client made with no arguments, to the model."""
        url, key = f"http://127.0.0.1:{PORT}/v1", "none"
        own = {"API_BASE_URL": url, "API_KEY": key, "MODEL_NAME": self.name}
        return {**own, "OPENAI_BASE_URL": url, "OPENAI_API_KEY": key}

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def complete(self, request: Json, prompt_tokens: int) -> _Answer | None:
        """Relay a request and count its tokens, or return None if the budget is spent.

        The reply is cut to what is left, so only the last request can pass the budget.
        """
        limit_name = next((name for name in _TOKEN_LIMITS if name in request), None)
        reply_tokens = request[limit_name] if limit_name else _LONGEST_REPLY_TOKENS
        while self._reserved and self.used + self._reserved + prompt_tokens + reply_tokens > self.budget:
            self._settled.clear()
            await self._settled.wait()
        if (left := self.budget - self.used) <= 0:
            return None
        limits: list[Json] = [{}]
        if reply_tokens > left:
            # A provider may refuse a limit that the agent did not ask for, by its name or as too high.
            limits = [{limit_name: left}] if limit_name else [*({name: left} for name in _TOKEN_LIMITS), {}]
        self._reserved += prompt_tokens + reply_tokens
        try:
            for limit in limits:
                if (answer := await self._post(request | limit)).status not in _BAD_REQUEST:
                    break
        finally:
            self._reserved -= prompt_tokens + reply_tokens
            self._settled.set()
        if answer.status == 200:
            self.used += _tokens(answer.body, prompt_tokens)
        return answer

    async def require_known(self) -> None:
        """Raise `UnknownModelError` if the provider refuses the model's name or the operator's key."""
        if (status := (await self._probe()).status) in _MISCONFIGURED:
            raise UnknownModelError(
                f"the provider answered HTTP {status} for the model {self.name}, so the organizers must "
                "check its name, GEOSHIELD_MODEL_URL and GEOSHIELD_MODEL_KEY"
            )

    async def is_up(self) -> bool:
        """Return whether the provider serves a request of the worker's own. Callers at once share it."""
        asked_at = time.monotonic()
        async with self._probing:
            if self._probed_at < asked_at:
                answer = await self._probe()
                self._probed_at, self._was_up = time.monotonic(), answer.is_verdict
                if not self._was_up:
                    logger.warning("the model %s is not being served (HTTP %d)", self.name, answer.status)
        return self._was_up

    async def wait_out(self, outage: OutageError) -> None:
        """Return when the provider works again. Raises `SandboxError` if that takes too long."""
        until, pause = time.monotonic() + LONGEST_OUTAGE_SECONDS, _PAUSE_SECONDS
        await asyncio.sleep(min(outage.retry_after or pause, 60))
        while not await self.is_up():
            if time.monotonic() > until:
                raise SandboxError(f"the model {self.name} has been down for {LONGEST_OUTAGE_SECONDS} s")
            await asyncio.sleep(pause := min(2 * pause, 15))

    async def _probe(self) -> _Answer:
        probe = {"model": self.name, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
        return await self._post(probe, _PROBE_SECONDS)

    async def _post(self, request: Json, seconds: float | None = None) -> _Answer:
        self._session = self._session or aiohttp.ClientSession(
            cookie_jar=aiohttp.DummyCookieJar(), trust_env=True
        )
        key = settings.GEOSHIELD_MODEL_KEY
        try:
            async with self._session.post(
                f"{settings.GEOSHIELD_MODEL_URL.rstrip('/')}/chat/completions",
                json=request,
                headers={"Authorization": f"Bearer {key}"} if key else None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=seconds),
            ) as response:
                text = await response.text(errors="replace")
        except (aiohttp.ClientError, TimeoutError):
            return _Answer(502, {})
        body: Any = None
        with suppress(ValueError):
            # Some servers quote the key that they were sent. A short one is a placeholder.
            body = json.loads(text.replace(key, "[key]") if len(key) >= 8 else text)
        body = body if isinstance(body, dict) else {"error": {"message": "the model refused the request"}}
        # A gateway may have sent its 200 by the time that the model behind it fails.
        status = 502 if response.status == 200 and not body.get("choices") else response.status
        return _Answer(status, body, retry_after_seconds(response.headers.get("Retry-After", "")))


class _Connection(web.RequestHandler):
    """Reports each byte as it arrives, since requests that wait their turn take the worker's memory."""

    def __init__(self, server: web.Server, count: Callable[[int], None]) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(server, loop=loop, access_log=_silent, logger=_silent, auto_decompress=False)
        self._count = count
        count(_OVERHEAD_BYTES)

    def data_received(self, data: bytes) -> None:
        self._count(len(data))
        super().data_received(data)


class Relay:
    """Serves one sandbox's requests to the model.

    Requests cost the worker time and memory, so whatever tokens do not pay for counts as the run's output.
    """

    def __init__(self, model: Model, log: Log, interrupt: Callable[[Exception], None]) -> None:
        self.refused_for_budget = False
        self.may_repeat = True
        """Whether a rate limit counts as an outage. It does not for ever, since a request can cause one."""
        self.unanswered_tokens = 0
        """An estimate for the prompts of requests that are under way, or were when the relay closed."""
        self._model, self._log, self._interrupt = model, log, interrupt
        self._turns = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._handlers: set[asyncio.Task[Any] | None] = set()
        self._http = web.Server(self._handle)
        self._server: asyncio.Server | None = None

    async def serve(self, listener: socket.socket) -> None:
        connected = partial(_Connection, self._http, self._count_as_output)
        self._server = await asyncio.get_running_loop().create_server(connected, sock=listener.dup())

    async def close(self) -> None:
        if self._server:
            self._server.close()
        for connection in self._http.connections:
            connection.force_close()
        if handlers := [task for task in self._handlers if task and task.cancel()]:
            await asyncio.wait(handlers)

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        self._handlers.add(asyncio.current_task())
        self._count_as_output(_OVERHEAD_BYTES)
        try:
            async with self._turns:
                response, tokens = await self._respond(request)
        finally:
            self._handlers.discard(asyncio.current_task())
        if not self._log.breach():
            size = request.content.total_bytes + 3 * _OVERHEAD_BYTES
            self._log.allowance += min(size, 4 * _BYTES_PER_TOKEN * tokens)
        return response

    async def _respond(self, request: web.BaseRequest) -> tuple[web.Response, int]:
        if (request.method, request.path) != ("POST", "/v1/chat/completions"):
            return _error(404, "only POST /v1/chat/completions is served here"), 0
        try:
            body = await request.read()
            asked = wire.loads(body)
            checked = _checked(asked, self._model.name)
        except web.HTTPRequestEntityTooLarge:
            return _error(413, "a request may have 1 MiB"), 0
        except RequestError as error:
            return _error(400, str(error)), 0
        prompt_tokens = len(body) // _BYTES_PER_TOKEN
        self.unanswered_tokens += prompt_tokens
        answer = await self._complete(checked, prompt_tokens)
        self.unanswered_tokens -= prompt_tokens
        if answer is None:
            self.refused_for_budget = True
            return _error(
                429, f"the run has spent its {self._model.budget:,} tokens", "insufficient_quota"
            ), 0
        if answer.status in _BAD_REQUEST:
            return web.json_response(answer.body, status=answer.status), 0
        if answer.status != 200:
            return _error(502, f"the model failed on this request (HTTP {answer.status})"), 0
        reply = {name: answer.body[name] for name in _REPLY_FIELDS if name in answer.body}
        if isinstance(usage := answer.body.get("usage"), dict):
            reply["usage"] = {name: usage[name] for name in _USAGE_FIELDS if name in usage}
        response = _as_stream(reply) if asked.get("stream") else web.json_response(reply)
        return response, _tokens(reply, prompt_tokens)

    async def _complete(self, request: Json, prompt_tokens: int) -> _Answer | None:
        """A request that fails twice while the worker's own succeed is itself at fault."""
        for _ in range(2):
            answer = await self._model.complete(request, prompt_tokens)
            if answer is None or answer.is_verdict:
                break
            if (answer.status == 429 and self.may_repeat) or not await self._model.is_up():
                self._interrupt(OutageError(answer.retry_after))
                break
        return answer

    def _count_as_output(self, size: int) -> None:
        self._log.allowance -= size
        if breach := self._log.breach():
            self._interrupt(breach)


def _checked(request: Any, model: str) -> Json:
    """Return the request as the provider is to get it. Raises `RequestError` for what may not pass."""
    if not isinstance(request, dict):
        raise RequestError("the request must be a JSON object")
    given = {name: value for name, value in request.items() if value is not None}
    for name in sorted(given.keys() - _PARAMETERS):
        raise RequestError(f"the parameter {shown(name)} is not passed on from a sandbox")
    if given.get("model") != model:
        raise RequestError(f"the only model here is {model}, which MODEL_NAME holds")
    if given.pop("n", 1) != 1:
        raise RequestError("n must be 1")
    limits = [given[name] for name in _TOKEN_LIMITS if name in given]
    if len(limits) > 1 or any(type(limit) is not int or limit < 1 for limit in limits):
        raise RequestError("give one limit on the reply's tokens, as a whole number above 0")
    if any(tool.get("type") != "function" or len(tool) != 2 for tool in _objects(given, "tools")):
        raise RequestError("only tools of the type function are passed on, which the agent runs itself")
    choice = given.get("tool_choice", "auto")
    if choice not in ("auto", "none", "required") and not _has_type(choice, "function"):
        raise RequestError("tool_choice must be auto, none, required or a function")
    if not all(map(_is_local, _references([given.get("tools"), given.get("response_format")]))):
        raise RequestError("a $ref in a schema must begin with #")
    given["messages"] = list(map(_text_message, _objects(given, "messages")))
    return {name: value for name, value in given.items() if not name.startswith("stream")}


def _text_message(message: Json) -> Json:
    """A provider would fetch the address of an image or a file."""
    if isinstance(message.get("content"), str | None):
        return {name: message[name] for name in _MESSAGE_FIELDS if name in message}
    parts = _objects(message, "content")
    if not all(_has_type(part, "text") and isinstance(part.get("text"), str) for part in parts):
        raise RequestError("a message may hold only text")
    texts = [{"type": "text", "text": part["text"]} for part in parts]
    return {**_text_message({**message, "content": None}), "content": texts}


def _objects(holder: Json, name: str) -> list[Json]:
    items = holder.get(name, [])
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise RequestError(f"{name} must be a list of objects")
    return items


def _has_type(value: Any, kind: str) -> bool:
    return isinstance(value, dict) and value.get("type") == kind


def _references(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from (value[name] for name in ("$ref", "$dynamicRef") if name in value)
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _references(inner)


def _is_local(reference: Any) -> bool:
    return isinstance(reference, str) and reference.startswith("#")


def _tokens(reply: Json, prompt_tokens: int) -> int:
    """Return what the provider has counted, or else an estimate."""
    usage = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
    total, *parts = (
        whole_number(usage.get(f"{name}_tokens")) or 0 for name in ("total", "prompt", "completion")
    )
    return max(total, sum(parts)) or prompt_tokens + len(json.dumps(reply["choices"])) // _BYTES_PER_TOKEN


def _as_stream(reply: Json) -> web.Response:
    """Send a whole reply as a stream of one chunk, since its tokens must be counted before it is seen."""
    choice = dict(reply["choices"][0])
    delta = choice.pop("message")
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [{**call, "index": index} for index, call in enumerate(calls)]
    chunk = {**reply, "object": "chat.completion.chunk", "choices": [{**choice, "delta": delta}]}
    return web.Response(
        text=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream"
    )


def _error(status: int, message: str, code: str | None = None) -> web.Response:
    body = {"error": {"message": message, "type": code or "invalid_request_error", "code": code}}
    return web.json_response(body, status=status, headers={"X-Should-Retry": "false"})

"""Asking one model on an OpenAI-compatible server, with retries and within a deadline."""

import random
import time
from dataclasses import dataclass

from geoshield.agents.chat_requests import Dialects, overflows
from geoshield.agents.chat_responses import Failure, Reply, read_response
from geoshield.agents.model_settings import ModelSettings
from geoshield.errors import AgentBusyError, GeoShieldError
from geoshield.remote.tls import certificate_problem, tls_context
from geoshield.wire import Json

_RETRIES = 5
# Enough to outlast a limit on tokens a minute, at a provider that does not say how long to wait.
_RETRIES_WHEN_LIMITED = 8
_TIMED_OUT = "timed_out"
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30
_LONGEST_WAIT_SECONDS = 120
# A shorter key is a placeholder, such as "none", and hiding it would garble ordinary words.
_SHORTEST_SECRET = 8


class ModelError(GeoShieldError):
    """The model's server gave no answer, so the step cannot be played."""


@dataclass(frozen=True)
class Call:
    """The request that the server accepted, as it was sent, and its reply."""

    messages: list[Json]
    parameters: Json
    reply: Reply
    seconds: float
    adaptations: list[str]
    """How the request differed from the one that every model is meant to get."""


class ChatClient:
    """A client for one model on a chat completions server. It is safe to share between threads."""

    def __init__(self, settings: ModelSettings) -> None:
        try:
            from openai import DefaultHttpxClient, OpenAI
        except ImportError:
            raise GeoShieldError(
                "the llm agent needs the extra `llm`: pip install '.[llm]' in a clone"
            ) from None
        self.settings = settings
        # The library's own retries know nothing of a deadline.
        client = OpenAI(
            base_url=settings.base_url,
            api_key=settings.key or "no-key-given",
            max_retries=0,
            http_client=DefaultHttpxClient(verify=tls_context()),
        )
        self._completions = client.chat.completions.with_streaming_response
        self._source = f"{settings.name} at {client.base_url.host}"
        self._dialects = Dialects(settings)

    def ask(self, messages: list[Json], schema: Json, deadline: float | None = None) -> Call:
        """Send the messages to the model, and return the call with its reply.

        The reply fits `schema` if the server can enforce one. `deadline` is a time by `time.monotonic`. A
        wait that would not leave time for a reply before it raises `AgentBusyError`, and any other failure
        `ModelError`.
        """
        dialect = first = self._dialects.first(schema)
        retries = 0
        while True:
            sent, parameters = dialect.messages(messages), dialect.parameters()
            started = time.monotonic()
            result = self._post(sent, parameters, deadline)
            if isinstance(result, Reply):
                if dialect is not first:
                    self._dialects.remember(dialect)
                adaptations = dialect.adaptations(sent, parameters, result.output_tokens)
                return Call(sent, parameters, result, time.monotonic() - started, adaptations)
            if plainer := dialect.after(result):
                dialect = plainer
            else:
                time.sleep(self._pause(result, retries, deadline))
                retries += 1

    def _pause(self, failure: Failure, retries: int, deadline: float | None) -> float:
        """Return the seconds to wait before retrying a failed request, or raise if it is not retried."""
        cause = f"{self._source} failed: {' '.join(str(failure).split())[:400]}"
        if not failure.transient:
            advice = " Start the server with a larger context." if overflows(failure) else ""
            raise ModelError(cause + advice)
        if failure.code == _TIMED_OUT and (retries or deadline is not None):
            raise ModelError(cause)
        # Jitter keeps episodes that were refused together from returning together.
        backoff = min(_FIRST_PAUSE_SECONDS * 2**retries, _LONGEST_PAUSE_SECONDS) * random.uniform(0.75, 1)
        pause = failure.retry_after or backoff
        patience = _LONGEST_WAIT_SECONDS if deadline is None else (deadline - time.monotonic()) / 3
        if retries < (_RETRIES_WHEN_LIMITED if failure.status == 429 else _RETRIES) and pause <= patience:
            return pause
        if deadline is not None and (failure.retry_after is not None or failure.status in (429, 503)):
            raise AgentBusyError(cause, pause)
        raise ModelError(cause + (f" It asks for a wait of {pause:.0f} s." if pause > patience > 1 else ""))

    def _post(self, messages: list[Json], parameters: Json, deadline: float | None) -> Reply | Failure:
        import openai

        seconds = self.settings.timeout_seconds if deadline is None else deadline - time.monotonic()
        try:
            status, headers, text = self._exchange(messages, parameters, seconds)
        except openai.APIStatusError as error:
            status, headers, text = error.status_code, dict(error.response.headers), error.response.text
        except Exception as error:  # noqa: BLE001
            # Once a body is being read, the library lets through the errors of whichever HTTP client it has.
            if "Timeout" not in type(error).__name__:
                cause = certificate_problem(error) or str(error.__cause__ or error)
                return Failure(None, self._without_key(cause or type(error).__name__))
            limit = "MODEL_TIMEOUT" if deadline is None else "the request's deadline_ms"
            advice = "Lower the concurrency or MODEL_MAX_TOKENS, or allow more time."
            return Failure(
                None, f"no reply in {seconds:.3g} s, which {limit} allows. {advice}", code=_TIMED_OUT
            )
        return read_response(status, headers, self._without_key(text))

    def _exchange(
        self, messages: list[Json], parameters: Json, seconds: float
    ) -> tuple[int, dict[str, str], str]:
        if seconds <= 0:
            raise TimeoutError
        until, body = time.monotonic() + seconds, bytearray()
        with self._completions.create(
            model=self.settings.name,
            messages=[],
            extra_body={"messages": messages, **parameters},
            timeout=seconds,
        ) as response:
            # The timeout is for each read, and some gateways send spaces while the model works.
            for chunk in response.iter_bytes():
                if time.monotonic() > until:
                    raise TimeoutError
                body += chunk
        return response.status_code, dict(response.headers), body.decode(errors="replace")

    def _without_key(self, text: str) -> str:
        """Remove the API key from an error's text, since some servers quote the key that they got."""
        key = self.settings.key
        return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text

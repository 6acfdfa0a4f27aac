"""Writing a chat request that a particular server accepts.

Servers that call themselves OpenAI-compatible refuse different parameters, and none can be asked which. So
the first request is the best that its provider is known to take, and each refusal leads to a plainer
`Dialect`. A plainer request may get another answer, so `Dialects` carries a refusal over only to the
requests that would meet it too.
"""

import re
import threading
from dataclasses import dataclass, field, replace

from cachetools import LRUCache

from geoshield import wire
from geoshield.agents.adaptations import LIMIT_NAMES, adaptations_in, limit_in
from geoshield.agents.chat_responses import Failure
from geoshield.agents.model_settings import ModelSettings
from geoshield.agents.providers import MAX_TOKENS_WITH_THINKING, OTHER, Provider, ResponseFormat
from geoshield.agents.reply_schemas import requires_every_field, respelled, simplified
from geoshield.wire import Json

_SCHEMAS_REMEMBERED = 1024
_WITH_SCHEMA = ("strict", "json_schema")

_TOO_MANY_TOKENS = re.compile(
    r"context[ _](length|size|window|limit)|max_model_len|too many tokens|prompt is too long|max_new_tokens"
    r"|max_(completion_)?tokens\W* (is too large|must be (less|at most|<)|exceeds|\d+ >)",
    re.IGNORECASE,
)
_STRUCTURED_OUTPUT = re.compile(r"response.format|schema|json.(object|mode)|grammar|guided", re.IGNORECASE)
_SYSTEM_ROLE = re.compile(
    r"system\W{1,3}(role|message|prompt|instruction)|role\b.{0,40}\bsystem\b"
    r"|developer instruction|roles must alternate",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Dialect:
    """One way to ask a model for a reply that fits `schema`."""

    provider: Provider
    chosen: Json
    """The user's parameters, which override all others."""
    limit_name: str
    limit: int
    temperature: bool
    system_role: bool = True
    limited: bool = True
    schema: Json = field(default_factory=dict)
    formats: tuple[ResponseFormat, ...] = ()
    """The format to ask for, and then those to fall back on."""
    guessed: bool = False
    """Whether a format was given up without the server saying that it refuses it."""

    def parameters(self) -> Json:
        parameters = {
            "temperature": 0 if self.temperature else None,
            self.limit_name: limit_in(self.chosen, self.limit) if self.limited else None,
            "response_format": self._response_format(),
            **{name: value for name, value in self.chosen.items() if name not in LIMIT_NAMES},
        }
        return {name: value for name, value in parameters.items() if value is not None}

    def messages(self, messages: list[Json]) -> list[Json]:
        if self.system_role:
            return messages
        system, user, *rest = messages
        return [{"role": "user", "content": f"{system['content']}\n\n{user['content']}"}, *rest]

    def adaptations(self, messages: list[Json], parameters: Json, output_tokens: int | None) -> list[str]:
        """Name what may have changed the answer to a request that was sent in this dialect."""
        names = []
        if "response_format" not in self.chosen:
            if self.formats[0] == "json_schema" and "strict" in self.provider.formats:
                names.append("schema_as_hint")
            elif self.formats[0] in _WITH_SCHEMA and simplified(self.schema, self.provider) != self.schema:
                names.append("simplified_schema")
        return names + adaptations_in(messages, parameters, self.chosen, output_tokens)

    def after(self, failure: Failure) -> "Dialect | None":
        """Return a plainer dialect that may avoid this failure, or None if there is none.

        A temperature or response format that the user chose is never given up.
        """
        words = f"{failure.parameter} {failure.code} {failure.message}"
        may_simplify = len(self.formats) > 1 and "response_format" not in self.chosen
        # A server may answer 500 to a schema that it cannot turn into a grammar, but also by mishap.
        if failure.status in (400, 404, 422, 500, 501) and may_simplify and _STRUCTURED_OUTPUT.search(words):
            return replace(self, formats=self.formats[1:], guessed=self.guessed or failure.status == 500)
        if failure.status not in (400, 422):
            return None
        if overflows(failure):
            # With no limit, a server allows what is left of its context, which is less than was asked for.
            return replace(self, limited=False) if self.limited else None
        if self.limit_name == LIMIT_NAMES[0] and LIMIT_NAMES[0] in words:
            # A server that insists on the other name serves a reasoning model, whose thinking counts too.
            return replace(self, limit_name=LIMIT_NAMES[1], limit=MAX_TOKENS_WITH_THINKING)
        if "temperature" in words:
            may_drop = self.temperature and "temperature" not in self.chosen
            return replace(self, temperature=False) if may_drop else None
        if self.system_role and _SYSTEM_ROLE.search(words):
            return replace(self, system_role=False)
        # Not every server says what it refuses, and structured output is the likeliest cause.
        return replace(self, formats=self.formats[1:], guessed=True) if may_simplify else None

    def _response_format(self) -> Json | None:
        form = self.formats[0]
        if form not in _WITH_SCHEMA:
            return None if form == "text" else {"type": form}
        described = {"name": "action", "schema": simplified(self.schema, self.provider)}
        strict = {"strict": True} if form == "strict" else {}
        return {"type": "json_schema", "json_schema": {**described, **strict}}


class Dialects:
    """What is known of the requests that one model takes. It is safe to share between threads.

    A refused parameter or role is the model's, and holds for every later request. A refused format holds
    only for the same schema. An overflow, or a refusal that names no cause, holds for no other request.
    """

    def __init__(self, settings: ModelSettings) -> None:
        provider, chosen = settings.provider, settings.parameters
        limit_name = LIMIT_NAMES[1] if LIMIT_NAMES[1] in chosen else provider.limit_name
        temperature = not settings.name.removeprefix("models/").startswith(provider.own_temperature)
        self._usual = Dialect(provider, chosen, limit_name, provider.limit, temperature)
        self._formats: LRUCache[str, tuple[ResponseFormat, ...]] = LRUCache(_SCHEMAS_REMEMBERED)
        self._lock = threading.Lock()

    def first(self, schema: Json) -> Dialect:
        """Return the best dialect that is not known to be refused with this schema."""
        provider = self._usual.provider
        if provider is not OTHER:
            schema = respelled(schema, provider)
        formats = provider.formats
        if provider.strict_needs_every_field and not requires_every_field(schema):
            formats = tuple(form for form in formats if form != "strict")
        with self._lock:
            return replace(self._usual, schema=schema, formats=self._formats.get(wire.dumps(schema), formats))

    def remember(self, accepted: Dialect) -> None:
        """Learn from a dialect that the server accepted after it had refused another."""
        with self._lock:
            self._usual = replace(accepted, limited=True, guessed=False)
            if not accepted.guessed:
                self._formats[wire.dumps(accepted.schema)] = accepted.formats


def overflows(failure: Failure) -> bool:
    """Whether the server refused the request for holding, or asking for, too many tokens."""
    return bool(_TOO_MANY_TOKENS.search(f"{failure.code} {failure.message}"))

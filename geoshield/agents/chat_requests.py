"""Writing a chat request that a particular server accepts.

Servers that call themselves OpenAI-compatible refuse different parameters, and none can be asked which. So
the first request is the best one, and each refusal leads to a plainer `Dialect`.
"""

import re
from dataclasses import dataclass, replace

from geoshield.agents.chat_responses import Failure
from geoshield.wire import Json

_MAX_TOKENS = 2048
# A server that insists on max_completion_tokens serves a reasoning model, whose thinking counts too.
_MAX_REASONING_TOKENS = 16384
_LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
_RESPONSE_FORMATS = ("json_schema", "json_object", None)

_TOO_MANY_TOKENS = re.compile(
    r"context[ _](length|size|window|limit)|max_model_len|too many tokens|prompt is too long|max_new_tokens"
    r"|max_(completion_)?tokens\W* (is too large|must be (less|at most|<)|exceeds|\d+ >)",
    re.IGNORECASE,
)
_STRUCTURED_OUTPUT = re.compile(r"response.format|schema|json.(object|mode)|grammar|guided", re.IGNORECASE)
_SYSTEM_ROLE = re.compile(r"\bsystem\b|developer instruction|roles must alternate", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    limit_name: str = _LIMIT_NAMES[0]
    limited: bool = True
    temperature: bool = True
    response_format: str | None = _RESPONSE_FORMATS[0]
    system_role: bool = True

    def parameters(self, chosen: Json, schema: Json) -> Json:
        """Return the request's parameters: this server's defaults, overridden by the user's."""
        usual = _MAX_TOKENS if self.limit_name == _LIMIT_NAMES[0] else _MAX_REASONING_TOKENS
        limit = chosen.get("max_completion_tokens", chosen.get("max_tokens", usual))
        response_format: Json = {"type": self.response_format}
        if self.response_format == "json_schema":
            # Not `strict`, which at OpenAI and Groq forbids optional fields and maps.
            response_format["json_schema"] = {"name": "action", "schema": schema}
        parameters = {
            "temperature": 0 if self.temperature else None,
            self.limit_name: limit if self.limited else None,
            "response_format": response_format if self.response_format else None,
            **{name: value for name, value in chosen.items() if name not in _LIMIT_NAMES},
        }
        return {name: value for name, value in parameters.items() if value is not None}

    def messages(self, messages: list[Json]) -> list[Json]:
        if self.system_role:
            return messages
        system, user, *rest = messages
        return [{"role": "user", "content": f"{system['content']}\n\n{user['content']}"}, *rest]

    def after(self, failure: Failure, chosen: Json) -> "Dialect | None":
        """Return a plainer dialect that may avoid this failure, or None if there is none.

        A parameter that the user chose is never given up.
        """
        words = f"{failure.parameter} {failure.code} {failure.message}"
        may_simplify = self.response_format is not None and "response_format" not in chosen
        # A server may answer 500 to a schema that it cannot turn into a grammar.
        if failure.status in (400, 404, 422, 500, 501) and may_simplify and _STRUCTURED_OUTPUT.search(words):
            return self._with_plainer_format()
        if failure.status not in (400, 422):
            return None
        if overflows(failure):
            # With no limit, a server allows what is left of its context, which is less than was asked for.
            return replace(self, limited=False) if self.limited else None
        if self.limit_name == _LIMIT_NAMES[0] and _LIMIT_NAMES[0] in words:
            return replace(self, limit_name=_LIMIT_NAMES[1])
        if "temperature" in words:
            may_drop = self.temperature and "temperature" not in chosen
            return replace(self, temperature=False) if may_drop else None
        if self.system_role and _SYSTEM_ROLE.search(words):
            return replace(self, system_role=False)
        # Not every server says what it refuses, and structured output is the likeliest cause.
        return self._with_plainer_format() if may_simplify else None

    def _with_plainer_format(self) -> "Dialect":
        following = _RESPONSE_FORMATS[_RESPONSE_FORMATS.index(self.response_format) + 1]
        return replace(self, response_format=following)


def first_dialect(chosen: Json) -> Dialect:
    return Dialect(limit_name=_LIMIT_NAMES[_LIMIT_NAMES[1] in chosen])


def overflows(failure: Failure) -> bool:
    """Whether the server refused the request for holding, or asking for, too many tokens."""
    return bool(_TOO_MANY_TOKENS.search(f"{failure.code} {failure.message}"))

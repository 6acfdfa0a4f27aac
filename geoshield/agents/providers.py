"""What the known providers of models accept, by the host of their OpenAI-compatible API.

An entry says what the first request looks like. If it is out of date, the server's refusal still leads to a
plainer request, as it does on any other server.
"""

from dataclasses import dataclass
from typing import Literal

ResponseFormat = Literal["strict", "json_schema", "json_object", "text"]
"""`strict` is a `json_schema` that also says `"strict": true`."""

MAX_TOKENS = 2048
MAX_TOKENS_WITH_THINKING = 16384


@dataclass(frozen=True)
class Provider:
    """The defaults suit a server that enforces any schema it is given, as llama.cpp and vLLM do."""

    key_variable: str = ""
    limit_name: str = "max_tokens"
    limit: int = MAX_TOKENS
    """It is larger where a model's thinking counts towards it, and could leave no room for the action."""
    own_temperature: tuple[str, ...] = ()
    """How the names begin of the models that are left at their default temperature."""
    formats: tuple[ResponseFormat, ...] = ("json_schema", "json_object", "text")
    """The best first. Where `strict` is among them, a schema without it is only a hint."""
    strict_needs_every_field: bool = False
    """Whether a strict schema must require each of its fields, and allow no others."""
    closed_objects: bool = False
    """Whether every object in a schema must say `"additionalProperties": false`."""
    refused_keywords: tuple[str, ...] = ()
    plain_enums: bool = False
    """Whether an enum may hold neither an empty string nor a boolean."""


_STRICT_FIRST: tuple[ResponseFormat, ...] = ("strict", "json_schema", "json_object", "text")

OTHER = Provider()
PROVIDERS = {
    # platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules has the keywords. The
    # endpoint's own page says that it ignores response_format, but users report that it takes `strict` alone.
    "api.anthropic.com": Provider(
        "ANTHROPIC_API_KEY",
        limit=MAX_TOKENS_WITH_THINKING,
        formats=("strict", "text"),
        closed_objects=True,
        refused_keywords=(
            *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
            *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
        ),
    ),
    # console.groq.com/docs/api-reference. Only some of its models take a strict schema.
    "api.groq.com": Provider(
        "GROQ_API_KEY", "max_completion_tokens", formats=_STRICT_FIRST, strict_needs_every_field=True
    ),
    # docs.mistral.ai/capabilities/structured-output/custom_structured_output
    "api.mistral.ai": Provider("MISTRAL_API_KEY", formats=_STRICT_FIRST),
    # developers.openai.com/api/reference/resources/chat
    "api.openai.com": Provider(
        "OPENAI_API_KEY",
        "max_completion_tokens",
        MAX_TOKENS_WITH_THINKING,
        formats=_STRICT_FIRST,
        strict_needs_every_field=True,
    ),
    # ai.google.dev/gemini-api/docs/gemini-3 warns that a lower temperature makes those models loop. The
    # limit and the enums are as users report them.
    "generativelanguage.googleapis.com": Provider(
        "GEMINI_API_KEY", limit=MAX_TOKENS_WITH_THINKING, own_temperature=("gemini-3",), plain_enums=True
    ),
    # openrouter.ai/docs/structured-outputs. It passes a request on, so it needs what its strictest host does.
    "openrouter.ai": Provider(
        "OPENROUTER_API_KEY",
        limit=MAX_TOKENS_WITH_THINKING,
        formats=_STRICT_FIRST,
        strict_needs_every_field=True,
        plain_enums=True,
    ),
    "router.huggingface.co": Provider("HF_TOKEN"),
}

"""The ways in which a model may be asked differently from the others, so that its answers may differ.

Every model is meant to get a system message, temperature 0, an enforced schema and the same limit on its
reply. What the user chose instead is no adaptation.
"""

from geoshield.agents.providers import MAX_TOKENS
from geoshield.wire import Json

LIMIT_NAMES = ("max_tokens", "max_completion_tokens")

MEANINGS = {
    "simplified_schema": "The schema lost bounds or values that the provider does not take.",
    "schema_as_hint": "The schema was sent, but the provider does not enforce it.",
    "any_json": "The server refused the schema, and was asked for any JSON object.",
    "no_schema": "The server refused the schema, and was asked for plain text.",
    "default_temperature": "The model ran at its own temperature, and not at 0.",
    "no_system_message": "The rules were put in the user's message.",
    "longer_reply": f"The reply, with its thinking, was allowed to pass {MAX_TOKENS:,} tokens.",
    "no_reply_limit": "The limit on the reply did not fit the server, and was left out.",
}
"""By the names that logs and reports store."""


def adaptations_in(messages: list[Json], sent: Json, chosen: Json, output_tokens: int | None) -> list[str]:
    """Name the adaptations that a request's messages and parameters show, given the user's parameters."""
    own_format = "response_format" in chosen
    limit = limit_in(sent, None)
    wanted = limit_in(chosen, MAX_TOKENS)
    shown = {
        "any_json": not own_format and sent.get("response_format") == {"type": "json_object"},
        "no_schema": not own_format and "response_format" not in sent,
        "default_temperature": "temperature" not in sent and "temperature" not in chosen,
        "no_system_message": messages[0].get("role") != "system",
        # A higher limit changes nothing for a reply that stayed within the usual one.
        "longer_reply": limit not in (None, wanted) and (output_tokens is None or output_tokens > MAX_TOKENS),
        "no_reply_limit": limit is None and wanted is not None,
    }
    return [name for name, applies in shown.items() if applies]


def limit_in(parameters: Json, default: int | None) -> object:
    """Return the limit on a reply, under either of its names."""
    return parameters.get("max_completion_tokens", parameters.get("max_tokens", default))

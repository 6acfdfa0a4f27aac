"""Rewriting the JSON Schema of a reply into the part of that language which a server can enforce."""

from collections.abc import Callable
from typing import Any

from geoshield.agents.providers import Provider
from geoshield.wire import Json

_ANNOTATIONS = ("$schema", "title", "description", "examples", "default")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_SUBSCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
# llama.cpp writes out a grammar rule for each repetition, and refuses a schema with thousands.
_LONGEST_ENFORCED_TEXT = 1000
_LONGEST_LISTED_RANGE = 32


def enforceable(schema: Json) -> Json:
    """Return a schema for any server: no annotations, which some refuse, or limits on long texts."""

    def plain(part: Json) -> Json:
        kept = {keyword: value for keyword, value in part.items() if keyword not in _ANNOTATIONS}
        if kept.get("maxLength", 0) > _LONGEST_ENFORCED_TEXT:
            del kept["maxLength"]
        return kept

    return _rewritten(schema, plain)


def respelled(schema: Json, provider: Provider) -> Json:
    """Return a schema that allows the same replies, in words that the provider takes."""
    if "maximum" in provider.refused_keywords:
        schema = _rewritten(schema, _range_as_enum)
    return _rewritten(schema, _typed_enum)


def simplified(schema: Json, provider: Provider) -> Json:
    """Return the schema without what the provider refuses. It may then allow other replies than it did."""

    def accepted(part: Json) -> Json:
        kept = {keyword: value for keyword, value in part.items() if keyword not in provider.refused_keywords}
        if provider.closed_objects and "properties" in kept:
            kept.setdefault("additionalProperties", False)
        if provider.plain_enums and "enum" in kept:
            kept["enum"] = [value for value in kept["enum"] if value != ""]
            if not kept["enum"] or kept.get("type") == "boolean":
                del kept["enum"]
        return kept

    return _rewritten(schema, accepted)


def requires_every_field(schema: Json) -> bool:
    """Whether each object in the schema requires all of its fields, and allows no others."""
    objects: list[Json] = []

    def note(part: Json) -> Json:
        if "properties" in part or "object" in _types(part):
            objects.append(part)
        return part

    _rewritten(schema, note)
    return all(
        part.get("additionalProperties") is False
        and set(part.get("required", ())) == set(part.get("properties", ()))
        for part in objects
    )


def _rewritten(schema: Json, rewrite: Callable[[Json], Json]) -> Json:
    """Return a copy of the schema in which `rewrite` has replaced every subschema, and then the whole."""

    def visit(part: Any) -> Any:
        if isinstance(part, list):
            return [visit(each) for each in part]
        return _rewritten(part, rewrite) if isinstance(part, dict) else part

    copy = dict(schema)
    for keyword in copy.keys() & _SUBSCHEMAS:
        copy[keyword] = visit(copy[keyword])
    for keyword in copy.keys() & _SCHEMA_MAPS:
        copy[keyword] = {name: visit(part) for name, part in copy[keyword].items()}
    return rewrite(copy)


def _range_as_enum(part: Json) -> Json:
    if part.keys() != {"type", "minimum", "maximum"} or _types(part) - {"null"} != {"integer"}:
        return part
    low, high = part["minimum"], part["maximum"]
    if not (isinstance(low, int) and isinstance(high, int) and 0 <= high - low < _LONGEST_LISTED_RANGE):
        return part
    return {"enum": [*range(low, high + 1), *([None] if "null" in _types(part) else [])]}


def _typed_enum(part: Json) -> Json:
    """Give a bare enum its type, or make it a choice between enums of one type each."""
    if part.keys() != {"enum"} or not all(type(value) in _TYPE_NAMES for value in part["enum"]):
        return part
    by_type: dict[str, list[Any]] = {}
    for value in part["enum"]:
        by_type.setdefault(_TYPE_NAMES[type(value)], []).append(value)
    choices = [
        {"type": name} if name == "null" else {"type": name, "enum": values}
        for name, values in by_type.items()
    ]
    return dict(choices[0]) if len(choices) == 1 else {"anyOf": choices}


def _types(part: Json) -> set[str]:
    named = part.get("type", [])
    return {named} if isinstance(named, str) else set(named)

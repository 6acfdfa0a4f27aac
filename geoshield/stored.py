"""Engines that are made from data in place of a package: an organizer's question set or OpenEnv server.

A site keeps the data in its database. A round's terms, and so its bundle, carry the public part of it, from
which `geoshield verify` makes the same engine with only the kit. So do the requests to an agent, from which
the kit's own agents learn the rules.
"""

import pkgutil
from collections.abc import Mapping

from geoshield.engine import Engine
from geoshield.errors import RequestError
from geoshield.parsing import shown
from geoshield.plugins import declaration_problems
from geoshield.wire import Json

KINDS = {
    "questions": "geoshield.questions.engine:QuestionSet",
    "openenv": "geoshield.openenv.engine:OpenEnvEngine",
}
"""The subclass of `StoredEngine` for each kind. A bundle names only the kind, and so never chooses code."""


class StoredEngine(Engine):
    """An engine that is made from two JSON objects. Making one reads no file and calls no server.

    `settings` are public, have a `format_version`, and are covered by the commitment of a round that plays
    the engine. `private` never leaves the site, so it is empty in `verify`. Raise `ValueError` for bad ones.
    """

    kind: str

    def __init__(self, name: str, version: int, settings: Json, private: Json) -> None:
        self.name, self.version = name, version
        self.definition = {"kind": self.kind, "settings": settings}


class Catalog:
    """Where the registry finds stored engines. The kit has none; a site's reads its database."""

    def find(self, engine_id: str) -> Engine | None:
        return None

    def engines(self) -> list[Engine]:
        return []


def make_engine(engine_id: str, kind: str, settings: Json, private: Json | None = None) -> Engine:
    """Raises `RequestError` if this release cannot make an engine of the data."""
    if kind not in KINDS:
        raise RequestError(f"{shown(engine_id)} is of the kind {shown(kind)}, which needs a later GeoShield")
    name, _, version = engine_id.rpartition("-v")
    try:
        engine: Engine = pkgutil.resolve_name(KINDS[kind])(name, int(version), settings, private or {})
    except ValueError as error:
        raise RequestError(f"the settings of {shown(engine_id)} cannot be read: {error}") from None
    if problems := declaration_problems(engine):
        raise RequestError(f"{shown(engine_id)} cannot be an environment: {problems[0]}")
    return engine


def benchmark_field(engine: Engine) -> Json:
    """Return the field by which a message carries a stored engine, for `registry.carrying_benchmark`."""
    return {"benchmark": engine.definition} if isinstance(engine, StoredEngine) else {}


def engines_in(terms: object) -> dict[str, Engine]:
    """Make the engines that a round's terms carry, by id. The terms may come from any file."""
    carried = terms.get("benchmarks", {}) if isinstance(terms, Mapping) else {}
    if not isinstance(carried, dict):
        raise RequestError("the terms' `benchmarks` must be an object")
    engines = {}
    for engine_id, described in carried.items():
        match described:
            case {"kind": str(kind), "settings": dict(settings)}:
                engines[engine_id] = make_engine(engine_id, kind, settings)
            case _:
                raise RequestError(f"the terms give {shown(engine_id)} no kind and settings")
    return engines

"""Checks that a bundle's key and terms are those that the round committed to."""

import re
from collections.abc import Iterator

from geoshield.bundle.records import Header, Terms
from geoshield.errors import RequestError, UnavailableError
from geoshield.parsing import shown
from geoshield.plugins import dependencies, is_range
from geoshield.registry import engine_id_of, find_source, get_task, is_available
from geoshield.scoring.commitment import commit
from geoshield.wire import Json


def check_commitment(header: Header, terms: Json) -> None:
    """Check the header's commitment against its key and its `terms`, as they were written."""
    actual = commit(bytes.fromhex(header.key), terms)
    if actual != header.commitment:
        raise RequestError(f"the key and terms hash to {actual}, which is not the commitment beside them")


def check_terms(terms: Terms) -> None:
    if sorted(terms.tasks) != sorted(terms.weights) or not any(terms.weights.values()):
        raise RequestError("the terms must give each task one weight, and not all of them zero")
    if not set(terms.fresh) <= set(terms.tasks) - terms.packs.keys():
        raise RequestError("only a task of the round that plays no pack can have fresh cases")
    if not all(task.returns is None or is_range(task.returns) for task in terms.recorded.values()):
        raise RequestError("the returns of a task must be a lower and a higher number")
    for task in terms.added_up:
        if not re.fullmatch(r"[^/]+/[0-9]{1,4}", task):
            raise RequestError(f"{shown(task)} is not the name of a task")
    for task in terms.replayed:
        if get_task(task)[0].id != terms.engines.get(task):
            raise RequestError(
                f"{shown(task)} was played on {shown(terms.engines.get(task))}, another engine"
            )


def require_plugins(terms: Terms) -> None:
    """Raise `UnavailableError`, naming what is missing, unless every plug-in to be replayed is here.

    No advice here is a command that installs by name. The package may be unpublished, and then a stranger
    can own its name in a public registry.
    """
    missing = {engine_id_of(task) for task in terms.replayed if not is_available(task)}
    packages = {engine_id: terms.packages[engine_id] for engine_id in sorted(missing & terms.packages.keys())}
    if packages:
        pins = dict.fromkeys(f"{package.name} {package.version}" for package in packages.values())
        raise UnavailableError(
            f"the round was played on {' and '.join(map(shown, packages))}, which cannot be loaded here. "
            f"Ask the round's organizers for {' and '.join(pins)}. A package of that name in a public "
            "registry may be a stranger's."
        )


def other_versions(terms: Terms) -> Iterator[str]:
    """Yield a sentence for each plug-in, or dependency of one, that differs from the round's."""
    for engine_id in sorted({engine_id_of(task) for task in terms.replayed if is_available(task)}):
        if not (package := terms.packages.get(engine_id)):
            continue
        source = find_source(engine_id)
        if (source.package, source.package_version) != (package.name, package.version):
            yield (
                f"The round opened with {package.name} {package.version}, and {source} is installed here. "
                "Ask the round's organizers for that version."
            )
        here = dependencies(source.package)
        for name, version in terms.dependencies.get(engine_id, {}).items():
            if here.get(name) != version:
                found = f"{here[name]} is" if name in here else "it is not"
                yield f"The round opened with {shown(name)} {shown(version)}, and {found} installed here."

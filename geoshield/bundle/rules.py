"""Checks that a bundle's key and terms are those that the round committed to."""

from collections.abc import Iterator

from geoshield.bundle.records import Header, Terms
from geoshield.errors import RequestError, UnavailableError
from geoshield.parsing import shown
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
    for task in terms.tasks:
        if get_task(task)[0].id != terms.engines.get(task):
            raise RequestError(
                f"{shown(task)} was played on {shown(terms.engines.get(task))}, another engine"
            )


def require_plugins(terms: Terms) -> None:
    """Raise `UnavailableError`, naming what to install, unless every plug-in of the round can be played."""
    missing = {engine_id_of(task) for task in terms.tasks if not is_available(task)}
    packages = {engine_id: terms.packages[engine_id] for engine_id in sorted(missing & terms.packages.keys())}
    if packages:
        pins = dict.fromkeys(f"'{package.name}=={package.version}'" for package in packages.values())
        raise UnavailableError(
            f"the round was played on {' and '.join(map(shown, packages))}, which cannot be loaded here. "
            f"Install it from a source that you trust, such as the organizers: pip install {' '.join(pins)}"
        )


def other_versions(terms: Terms) -> Iterator[str]:
    """Yield a sentence for each plug-in that is installed in another version than the round opened with."""
    for engine_id in sorted({engine_id_of(task) for task in terms.tasks if is_available(task)}):
        source, package = find_source(engine_id), terms.packages.get(engine_id)
        if package and (source.package, source.package_version) != (package.name, package.version):
            yield (
                f"The round opened with {package.name} {package.version}, and {source} is installed here: "
                f"pip install '{package.name}=={package.version}'"
            )

"""What a site's sentences state, and which of them each check rests on.

The generator writes statements into sentences, and the `reference` agent parses them back. Both then call
`resolve`, which applies the doctrine on corrections, dated records, allowances and other places.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from geoshield.triage import doctrine
from geoshield.triage.doctrine import Check, Facts, Site
from geoshield.triage.wording import wording

FILED_ROLES = frozenset({"record", "extra", "batches", "batch_size"})
"""The statements that come from the files, and so arrive with intel when a record is missing."""


@dataclass(slots=True)
class Statement:
    """The content of one sentence.

    Roles within a check: `sighting`, `seen`, `correction`, `claim`, `amendment`, `gap` and the filed ones.
    Roles that refer to an amendment by `number`: `reamendment`, `withdrawal`, `upheld`.
    Roles that say what a `place` is: `annex`, `neighbour`.
    Other roles: `introduction`, `distance`.
    """

    role: str
    situation: str = ""
    facts: Facts = field(default_factory=dict)
    number: int = 0
    """An amendment's number, or the ordinal of the day on which a record was filed."""
    place: str = ""
    """The other place that the sentence is about, or empty if it is about the site itself."""
    sighting: str = ""
    text: str = ""
    id: str = ""


class CitedCheck(NamedTuple):
    check: Check
    fails: bool
    sufficient: list[frozenset[str]]
    """Sets of sentence ids, each enough to settle the check. There are two if its record is stated twice."""
    relevant: set[str]
    """The ids of every sentence about the check."""
    sighting: str = ""
    """What a sighting showed."""


class CitedSite(NamedTuple):
    site: Site
    """The resolved site, without the checks whose record is missing."""
    checks: list[CitedCheck]
    unsettled: list[Check]
    """The checks whose record is missing."""
    distance_id: str


def resolve(statements: Iterable[Statement]) -> CitedSite | None:
    """Work out a site's checks from its statements. Returns None if they give no distance or no check."""
    by_situation: dict[str, list[Statement]] = {}
    links: dict[int | str, Statement] = {}
    distance = None
    for each in statements:
        if each.situation:
            by_situation.setdefault(each.situation, []).append(each)
        elif each.role == "distance":
            distance = each
        elif each.place or each.number:
            links[each.place or each.number] = each
    if distance is None:
        return None
    cited = CitedSite(Site(distance.facts["distance"], []), [], [], distance.id)
    for name, group in by_situation.items():
        _add_check(cited, name, group, links)
    return cited if cited.checks or cited.unsettled else None


def _add_check(
    cited: CitedSite, name: str, group: list[Statement], links: dict[int | str, Statement]
) -> None:
    own = [each for each in group if not each.place or _is_annex(links.get(each.place))]
    roles = {each.role: each for each in own}
    relevant = {each.id for each in own}
    relevant.update([link.id for each in group if (link := links.get(each.place or each.number))])
    if sighting := roles.get("sighting"):
        check = Check(name, name.removesuffix("_sighting"), "sighting", sighting.facts)
        return _settle(cited, check, [frozenset({sighting.id})], relevant, sighting.sighting)
    if "seen" not in roles:
        return None
    situation = wording("eval").situations[name]
    reading, grounds = _reading(roles, links)
    check = Check(name, situation.topic, situation.relation, {} if reading is None else {"seen": reading})
    records = [each for each in own if each.role == "record"]
    if not records:
        return cited.unsettled.append(check)
    latest = max([each.number for each in records])
    records = [each for each in records if each.number == latest]
    check.facts.update(records[0].facts)
    needed = [each.id for each in grounds] + _add_allowance(check, cited.site, roles)
    if check.relation == "approach":
        relevant.add(cited.distance_id)
        needed += [cited.distance_id] if reading == check.facts["side"] else []
    return _settle(cited, check, [frozenset([*needed, record.id]) for record in records], relevant)


def _settle(
    cited: CitedSite, check: Check, sufficient: list[frozenset[str]], relevant: set[str], sighting: str = ""
) -> None:
    cited.site.checks.append(check)
    cited.checks.append(CitedCheck(check, doctrine.fails(check, cited.site), sufficient, relevant, sighting))


def _is_annex(link: Statement | None) -> bool:
    return link is not None and link.role == "annex"


def _reading(
    roles: dict[str, Statement], links: dict[int | str, Statement]
) -> tuple[int | None, list[Statement]]:
    """Return the reading that counts (a tip has none), and the statements that establish it."""
    seen = roles["seen"]
    first = [seen, links[seen.place]] if seen.place else [seen]
    revision = roles.get("correction") or roles.get("claim") or roles.get("amendment")
    if revision is None or (revision.role == "claim" and not doctrine.is_reliable(revision.facts)):
        return seen.facts.get("seen"), first
    review = links.get(revision.number)
    if review is None or review.role == "upheld":
        return revision.facts["revised"], [revision]
    if review.role == "withdrawal":
        return seen.facts["seen"], [*first, revision, review]
    return review.facts["revised"], [revision, review]


def _add_allowance(check: Check, site: Site, roles: dict[str, Statement]) -> list[str]:
    """Add any allowance to the check's facts. Returns its sentences' ids if it changes the outcome."""
    if "extra" in roles:
        extra, ids = roles["extra"].facts["extra"], [roles["extra"].id]
    elif "batches" in roles and "batch_size" in roles:
        count, size = roles["batches"], roles["batch_size"]
        extra, ids = count.facts["batches"] * size.facts["size"], [count.id, size.id]
    else:
        return []
    failed_without = doctrine.fails(check, site)
    check.facts["extra"] = extra
    return ids if doctrine.fails(check, site) != failed_without else []

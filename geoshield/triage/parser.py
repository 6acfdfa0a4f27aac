"""Reading a report back into facts, for the `reference` agent.

It knows the generator's phrases and nothing of any case: a clause with its figures blanked out is looked up
among the phrases with their slots blanked out. Wording that it does not know yields nothing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from geoshield.triage.doctrine import Check, Site
from geoshield.triage.wording import COUNTS, DAYS, DIRECTIONS, MONTHS, Situation, wording

_DATES = {f"{day.day} {MONTHS[day.month - 1].lower()}": number for number, day in enumerate(DAYS)}
_FIGURE = re.compile(
    rf"\b(?:(?P<date>[0-9]{{1,2}} (?:{'|'.join(MONTHS).lower()}))|(?P<time>[0-9]{{2}}:[0-9]{{2}})"
    rf"|(?P<number>[0-9]{{1,9}}(?:,[0-9]{{3}}){{0,3}})|(?P<direction>{'|'.join(DIRECTIONS)}))\b"
)
SLOT = re.compile(r"\{(\w+)\}")
_CLAUSE_END = re.compile(r"[.;](?:\s|$)|\n")
_DISTANCE = re.compile(r"\b([0-9]{1,4}) km\b")


class _Phrase(NamedTuple):
    situation: Situation
    role: str
    slots: list[str]


@dataclass(frozen=True)
class ParsedSite:
    site: Site
    """The parsed site, without the checks whose record is missing."""
    lacks_record: bool
    sighting: str


def read_site(text: str) -> ParsedSite | None:
    """Parse a site's report and intel. Returns None if the wording is not the generator's."""
    text = text.lower()
    checks: dict[str, Check] = {}
    observed = set()
    for clause in _clauses(text):
        if phrase := _phrases().get(blank_figures(clause)):
            kind = phrase.situation
            check = checks.setdefault(kind.name, Check(kind.name, kind.topic, kind.relation, {}))
            check.facts.update(zip(phrase.slots, figures_in(clause), strict=True))
            if phrase.role == "seen":
                observed.add(kind.name)
    found = [check for name, check in checks.items() if name in observed]
    sighting = "" if found else next((each for each in sightings() if each in text), "")
    if sighting:
        found = [sightings()[sighting]]
    distance = distance_in(text)
    if not found or distance is None:
        return None
    complete = [check for check in found if check.complete]
    return ParsedSite(Site(distance, complete), len(complete) < len(found), sighting)


def distance_in(text: str) -> int | None:
    """Return the first distance that a report gives, which is the site's from the border."""
    match = _DISTANCE.search(text)
    return int(match[1]) if match else None


def business_in(report: str) -> str:
    """Return the first business that the report names, which is the site's own."""
    places = {report.find(business): business for business in wording("eval").scenery["businesses"]}
    places.pop(-1, None)
    return places[min(places)] if places else ""


def blank_figures(clause: str) -> str:
    """Replace each figure of a lower-case clause with its kind, as `blank_slots` does for a template."""
    return _FIGURE.sub(lambda figure: f"#{figure.lastgroup}", clause)


def figures_in(clause: str) -> list[int]:
    """Return the values of a lower-case clause's figures, in order."""
    return list(map(_value, _FIGURE.finditer(clause)))


def _clauses(text: str) -> Iterator[str]:
    for clause in _CLAUSE_END.split(text.replace("#", "")):
        yield _lead_in().sub("", clause.strip().removeprefix("- "))


def _value(match: re.Match[str]) -> int:
    figure = match[0]
    if match.lastgroup == "direction":
        return DIRECTIONS.index(figure)
    if match.lastgroup == "time":
        return int(figure[:2]) * 60 + int(figure[3:])
    return _DATES.get(figure, 0) if match.lastgroup == "date" else int(figure.replace(",", ""))


def blank_slots(template: str, unit: str) -> str:
    kind = "number" if unit == "code" else unit
    return SLOT.sub(lambda slot: "#number" if slot[1] in COUNTS else f"#{kind}", template.lower())


@cache
def _lead_in() -> re.Pattern[str]:
    scenery = wording("eval").scenery
    return re.compile(f"^(?:{'|'.join(scenery['lead_ins'] + scenery['paperwork_lead_ins']).lower()}) ")


@cache
def _phrases() -> dict[str, _Phrase]:
    words = wording("eval")
    frames = words.scenery["claims"] + words.scenery["corrections"]
    index = {}
    for situation in words.situations.values():
        phrases = situation.phrases
        revisions = [
            frame.replace("{clause}", each) for frame in frames for each in phrases.get("revised", ())
        ]
        roles = {
            "seen": phrases["seen"],
            "other": [*phrases["record"], *phrases.get("extra", ()), *revisions],
        }
        for role, templates in roles.items():
            for template in templates:
                phrase = _Phrase(situation, role, SLOT.findall(template))
                index[blank_slots(template, situation.unit)] = phrase
    return index


@cache
def sightings() -> dict[str, Check]:
    """Return the check that each sighting stands for, by its lower-case phrase."""
    return {
        phrase.lower(): Check(f"{topic}_sighting", topic, "sighting", {"military": kind == "military"})
        for topic, kinds in wording("eval").sightings.items()
        for kind, phrases in kinds.items()
        for phrase in phrases
    }

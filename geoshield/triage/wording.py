"""The wording of generated cases, read from `data/`, and the way that figures are written."""

import tomllib
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from importlib.resources import files
from typing import Any

from geoshield.wire import Json

HELD_OUT = "eval: "
"""The prefix that marks a phrase as one for the `eval` split only."""

DIRECTIONS = ("north", "east", "south", "west")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
DAYS = tuple(date(2031, 1, 1) + timedelta(days) for days in range(365))
COUNTS = frozenset({"confirmed", "total", "depth"})
"""The facts that are plain numbers whatever their check's unit."""

Phrases = dict[str, list[str]]


@dataclass(frozen=True)
class Situation:
    name: str
    topic: str
    relation: str
    unit: str
    """How a reading is written: `number`, `code`, `date`, `time` or `direction`."""
    span: tuple[int, int]
    phrases: Phrases


@dataclass(frozen=True)
class Wording:
    situations: dict[str, Situation]
    by_topic: dict[str, list[Situation]]
    sightings: dict[str, Phrases]
    """The phrases for a sighting, by topic and then under `military` or `harmless`."""
    scenery: Phrases


def read_data(name: str) -> Json:
    return tomllib.loads((files(__package__) / "data" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def wording(split: str) -> Wording:
    """Return a split's phrases: all of them for `eval`, and all but the held-out ones for `train`."""
    situations = {
        name: Situation(
            name,
            table["topic"],
            table["relation"],
            table.get("unit", "number"),
            tuple(table.get("span", (0, 0))),
            for_split(table["phrases"], split),
        )
        for name, table in read_data("situations").items()
    }
    sightings = {topic: for_split(table, split) for topic, table in read_data("sightings").items()}
    by_topic = {topic: [each for each in situations.values() if each.topic == topic] for topic in sightings}
    return Wording(situations, by_topic, sightings, for_split(read_data("scenery"), split))


def for_split(table: dict[str, Any], split: str) -> Phrases:
    return {
        role: [
            each.removeprefix(HELD_OUT)
            for each in phrases
            if split == "eval" or not each.startswith(HELD_OUT)
        ]
        for role, phrases in table.items()
    }


def spell_facts(unit: str, facts: dict[str, int]) -> dict[str, str]:
    return {name: str(value) if name in COUNTS else spell(unit, value) for name, value in facts.items()}


def spell(unit: str, value: int) -> str:
    if unit == "number":
        return f"{value:,}"
    if unit == "date":
        return f"{DAYS[value].day} {MONTHS[DAYS[value].month - 1]}"
    if unit == "time":
        return f"{value // 60:02}:{value % 60:02}"
    return DIRECTIONS[value] if unit == "direction" else str(value)


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."

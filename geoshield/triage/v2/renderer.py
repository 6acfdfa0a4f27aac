"""Writing statements as sentences, and the irrelevant sentences that they are mixed with."""

from dataclasses import replace
from datetime import date
from functools import cache

from geoshield.triage.dice import Dice
from geoshield.triage.figures import CheckOptions, draw_figures
from geoshield.triage.renderer import Writer, with_article
from geoshield.triage.v2.statements import Statement
from geoshield.triage.wording import (
    MONTHS,
    Phrases,
    Situation,
    Wording,
    for_split,
    read_data,
    sentence,
    spell,
    spell_facts,
    wording,
)

_FRAMED_SHARE = 0.6
"""The share of a site's own sentences that are put in a framing phrase.

A neighbour's sentences always are, so a frame must not be a sign that a sentence is irrelevant.
"""
_REVISION_FRAMES = {"correction": "corrections", "claim": "claims", "amendment": "amendment"}
_FILLERS = {
    "few": ("number", 16, 24),
    "many": ("number", 21, 69),
    "large": ("number", 120, 9000),
    "code": ("code", 1111, 77777),
    "time": ("time", 510, 945),
    "day": ("date", 40, 300),
}


@cache
def extended_wording(split: str) -> Wording:
    """Return version 1's wording with version 2's phrases added."""
    base, added = wording(split), read_data("v2/wording")

    def batch_phrases(name: str) -> Phrases:
        return {role: added[role][name] for role in ("batches", "batch_size") if name in added[role]}

    situations = {
        name: replace(each, phrases=each.phrases | batch_phrases(name))
        for name, each in base.situations.items()
    }
    return replace(base, situations=situations, scenery=base.scenery | for_split(added["scenery"], split))


class SiteWriter:
    """Writes the sentences of one site."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._dice = writer.dice
        self._figures = _RandomFigures(writer.dice)
        self._scenery = writer.words.scenery
        self.name, self.business = writer.phrase("names"), writer.phrase("businesses")
        self._neighbour = writer.phrase("names")

    def introduction(self) -> Statement:
        names = {"name": self.name, "business": self.business, "a_business": with_article(self.business)}
        return Statement("introduction", text=sentence(self._pick("introductions").format_map(names)))

    def distance(self, distance: int) -> Statement:
        facts = {"distance": distance}
        return Statement("distance", "", facts, text=sentence(self._pick("distances").format_map(facts)))

    def write(self, statements: list[Statement]) -> list[Statement]:
        """Fill in the text of one check's statements, the first of which names its situation."""
        situation = self._writer.words.situations.get(statements[0].situation)
        for each in statements:
            each.text = sentence(self._clause(each, situation) if situation else self._sighting(each))
        return statements

    def noise(self, role: str) -> str:
        """Write an irrelevant sentence from this role's phrases."""
        clause = self._writer.phrase(role).format_map(self._figures)
        return sentence(self._framed(clause, ""))

    def corrected_noise(self) -> str:
        """Write an irrelevant sentence as a correction or a source's claim, the longest forms of evidence."""
        clause = self._writer.phrase("weather").format_map(self._figures)
        frame = self._pick(self._dice.pick(("corrections", "claims")))
        return sentence(frame.format(clause=clause, **self._track_record()))

    def neighbours_distance(self, distance: int) -> str:
        nearby = self._dice.between(max(1, distance - 8), distance + 8)
        return sentence(self._pick("neighbour_distances").format(distance=nearby))

    def neighbours_check(self, situation: Situation, options: CheckOptions) -> list[str]:
        """Write a reading and a record of another site. Only its name tells them from evidence."""
        dice, facts = self._dice, self._track_record()
        if situation.relation != "tip":
            figures = draw_figures(dice, situation, options)
            facts = {"seen": figures.believed, **figures.record}
        spelled = spell_facts(situation.unit, facts)
        clauses = [dice.pick(situation.phrases[role]).format_map(spelled) for role in ("seen", "record")]
        return [sentence(self._framed(each, self._neighbour)) for each in clauses]

    def neighbours_sighting(self, topic: str) -> str:
        sighting = self._dice.pick(self._writer.words.sightings[topic]["harmless"])
        clause = self._pick("sighting_frames").format(sighting=sighting)
        frame = self._pick("neighbour_frames")
        return sentence(frame.format(place=self._neighbour, clause=clause))

    def _track_record(self) -> dict[str, int]:
        return {"confirmed": self._dice.between(3, 12), "total": self._dice.between(13, 24)}

    def _pick(self, role: str) -> str:
        return self._dice.pick(self._scenery[role])

    def _sighting(self, statement: Statement) -> str:
        kinds = self._writer.words.sightings[statement.situation.removesuffix("_sighting")]
        statement.sighting = self._writer.unused(
            kinds["military" if statement.facts["military"] else "harmless"]
        )
        return self._framed(self._pick("sighting_frames").format(sighting=statement.sighting), "")

    def _clause(self, statement: Statement, situation: Situation) -> str:
        role, phrases = statement.role, situation.phrases
        if role == "gap":
            return self._pick("gaps").format(document=self._dice.pick(phrases["document"]))
        slots = spell_facts(situation.unit, statement.facts)
        if role in _REVISION_FRAMES:
            revised = self._dice.pick(phrases["revised"]).format_map(slots)
            return self._pick(_REVISION_FRAMES[role]).format(clause=revised, number=statement.number, **slots)
        if not statement.situation:
            return self._pick(role).format(number=statement.number, place=statement.place, **slots)
        clause = self._writer.unused(phrases[role]).format_map(slots)
        if statement.number:
            day = date.fromordinal(statement.number)
            filed = f"{day.day} {MONTHS[day.month - 1]} {day.year}"
            return self._pick("dated_frames").format(date=filed, clause=clause)
        return self._framed(clause, statement.place)

    def _framed(self, clause: str, place: str) -> str:
        if place or self._dice.roll() < _FRAMED_SHARE:
            frame = self._dice.pick(self._scenery["named_frames"])
            return frame.format(place=place or self.name, clause=clause)
        return clause


class _RandomFigures:
    """Fills each slot of an irrelevant phrase with a random figure of the slot's kind."""

    def __init__(self, dice: Dice) -> None:
        self._dice = dice

    def __getitem__(self, slot: str) -> str:
        unit, low, high = _FILLERS[slot]
        return spell(unit, self._dice.between(low, high))

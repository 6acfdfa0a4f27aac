"""Turning a check into statements, either as it was drawn or with one of the expert level's complications.

A complication redraws the check's figures and keeps its outcome. Which one is used, and how it is worded,
never depends on that outcome.
"""

from collections.abc import Callable
from datetime import date

from geoshield.triage import doctrine
from geoshield.triage.dice import Dice
from geoshield.triage.doctrine import Check
from geoshield.triage.figures import CheckOptions, draw_figures
from geoshield.triage.renderer import Writer
from geoshield.triage.v2.statements import Statement
from geoshield.triage.wording import Situation

_FIRST_FILING = date(2029, 1, 1).toordinal()
_MOST_ROLLS_FOR_FIGURES = 8
_AMENDMENT_NUMBERS = 20

Complication = Callable[[Writer, Situation, CheckOptions, int], list[Statement]]


def plain_statements(check: Check) -> list[Statement]:
    name, facts = check.situation, check.facts
    if check.relation == "sighting":
        return [Statement("sighting", name, facts)]
    record = Statement("record", name, {key: facts[key] for key in doctrine.RECORD_FACTS[check.relation]})
    statements = [Statement("seen", name, {"seen": facts["seen"]} if "seen" in facts else {}), record]
    if "extra" in facts:
        statements.append(Statement("extra", name, {"extra": facts["extra"]}))
    if "revised" in facts:
        revision: doctrine.Facts = {
            key: facts[key] for key in ("revised", "confirmed", "total") if key in facts
        }
        statements.append(Statement("claim" if "total" in facts else "correction", name, revision))
    return statements


def complicated_statements(
    writer: Writer, check: Check, options: CheckOptions, serial: int
) -> list[Statement]:
    """Return a check's statements with one of the expert level's complications.

    Give each check of a case its own `serial`, so that their amendments get different numbers.
    """
    complicate = writer.dice.pick(_COMPLICATIONS[check.relation])
    return complicate(writer, writer.words.situations[check.situation], options, serial)


def _corrected_twice(
    writer: Writer, situation: Situation, options: CheckOptions, serial: int
) -> list[Statement]:
    """Amend the reading, then correct, withdraw or uphold the amendment."""
    dice, name = writer.dice, situation.name
    believed, rival, record = draw_figures(dice, situation, options)
    number = 11 + _AMENDMENT_NUMBERS * serial + dice.between(0, _AMENDMENT_NUMBERS - 1)
    review = dice.pick(("reamendment", "reamendment", "withdrawal", "upheld"))
    first, amended = {
        "reamendment": (_third_reading(situation, believed, rival), rival),
        "withdrawal": (believed, rival),
        "upheld": (rival, believed),
    }[review]
    return [
        Statement("seen", name, {"seen": first}),
        Statement("record", name, record),
        Statement("amendment", name, {"revised": amended}, number),
        Statement(review, "", {"revised": believed} if review == "reamendment" else {}, number),
    ]


def _third_reading(situation: Situation, believed: int, rival: int) -> int:
    if situation.relation == "approach":
        return min({0, 1, 2, 3} - {believed, rival})
    if situation.relation == "identity":
        return next(code for code in range(rival // 10 * 10 + 1, rival + 8) if code not in (believed, rival))
    return (believed + rival) // 2


def _conflicting_records(
    writer: Writer, situation: Situation, options: CheckOptions, serial: int
) -> list[Statement]:
    """Add an older record, under which the check would have the other outcome."""
    dice, name = writer.dice, situation.name
    # Readings are drawn before records, so the same rolls give the same reading for both outcomes.
    one, other = dice.twins(_MOST_ROLLS_FOR_FIGURES)
    current = draw_figures(one, situation, options)
    outdated = draw_figures(other, situation, options._replace(fails=not options.fails))
    earlier, later = sorted(_two_days(dice))
    return [
        Statement("seen", name, {"seen": current.believed}),
        Statement("record", name, current.record, later),
        Statement("record", name, outdated.record, earlier),
    ]


def _two_days(dice: Dice) -> tuple[int, int]:
    """Draw two days of 2029 and 2030, the years before the reports."""
    offset = dice.between(0, 729)
    return _FIRST_FILING + offset, _FIRST_FILING + (offset + dice.between(10, 720)) % 730


def _allowance_in_batches(
    writer: Writer, situation: Situation, options: CheckOptions, serial: int
) -> list[Statement]:
    """Make the reading fail against the record alone, so that only the converted allowance can pass it."""
    dice, name = writer.dice, situation.name
    # Small readings would leave no room between whole batches.
    seen = dice.between(max(60, situation.span[0]), situation.span[1])
    limit, batches = seen * dice.between(30, 40) // 100, dice.between(2, 4)
    allowed = seen * 100 // (dice.between(168, 190) if options.fails else dice.between(112, 132))
    return [
        Statement("seen", name, {"seen": seen}),
        Statement("record", name, {"limit": limit}),
        Statement("batches", name, {"batches": batches}),
        Statement("batch_size", name, {"size": max(2, (allowed - limit) // batches)}),
    ]


def _annex_and_neighbour(
    writer: Writer, situation: Situation, options: CheckOptions, serial: int
) -> list[Statement]:
    """Take the reading at an annex of the site, and a rival reading at a neighbour."""
    name, annex, neighbour = situation.name, writer.phrase("names"), writer.phrase("names")
    believed, rival, record = draw_figures(writer.dice, situation, options)
    return [
        Statement("seen", name, {"seen": believed}, place=annex),
        Statement("seen", name, {"seen": rival}, place=neighbour),
        Statement("record", name, record),
        Statement("annex", place=annex),
        Statement("neighbour", place=neighbour),
    ]


_COMPLICATIONS: dict[str, tuple[Complication, ...]] = {
    "amount": (_corrected_twice, _conflicting_records, _annex_and_neighbour, *[_allowance_in_batches] * 2),
    "window": (_corrected_twice, _conflicting_records, _annex_and_neighbour),
    "identity": (_corrected_twice, _conflicting_records, _annex_and_neighbour),
    "approach": (_corrected_twice, _annex_and_neighbour),
}

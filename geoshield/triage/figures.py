"""Drawing the figures of one check so that it passes or fails.

The readings are drawn first and know nothing of the outcome; only the record depends on it. So a report whose
record is missing cannot be decided, and no reading is suspicious by itself. Figures keep clear of thresholds.
"""

from collections.abc import Callable
from typing import NamedTuple

from geoshield.triage.dice import Dice
from geoshield.triage.doctrine import Check, Facts
from geoshield.triage.wording import Situation


class CheckOptions(NamedTuple):
    """The outcome that a check must have, and its complications."""

    fails: bool
    distance: int
    day: int
    disputed: bool = False
    """A correction or a source gives a second reading."""
    explained: bool = False
    """An allowance on file adds to a declared amount."""


class Figures(NamedTuple):
    believed: int
    rival: int
    record: Facts


def draw_check(dice: Dice, situation: Situation, options: CheckOptions) -> Check:
    if situation.relation == "tip":
        facts = _track_record(dice, reliable=options.fails)
    else:
        drawn = draw_figures(dice, situation, options)
        facts = (_dispute(dice, drawn) if options.disputed else {"seen": drawn.believed}) | drawn.record
    return Check(situation.name, situation.topic, situation.relation, facts)


def draw_figures(dice: Dice, situation: Situation, options: CheckOptions) -> Figures:
    """Draw a check's true reading, a conflicting reading, and its record.

    Do not pass a check on a tip, which has no readings.
    """
    return _DRAW[situation.relation](dice, situation, options)


def _dispute(dice: Dice, drawn: Figures) -> Facts:
    form = dice.pick(("correction", "reliable", "unreliable"))
    if form == "unreliable":
        return {"seen": drawn.believed, "revised": drawn.rival, **_track_record(dice, reliable=False)}
    source = _track_record(dice, reliable=True) if form == "reliable" else {}
    return {"seen": drawn.rival, "revised": drawn.believed, **source}


def _track_record(dice: Dice, reliable: bool) -> Facts:
    confirmed = dice.between(3, 19)
    if reliable:
        return {"confirmed": confirmed, "total": confirmed + dice.between(1, 2 * confirmed // 3)}
    return {"confirmed": confirmed, "total": 2 * confirmed + dice.between(2, confirmed + 2)}


def _amount(dice: Dice, situation: Situation, options: CheckOptions) -> Figures:
    low, high = situation.span
    skew = dice.roll()
    believed = low + int((high - low) * skew * skew)
    swing = dice.between(150, 190)
    rival = believed * swing // 100 if dice.chance(0.5) else believed * 100 // swing
    # An allowance narrows both ranges, so that it is often what makes the difference.
    passing, failing = ((115, 136), (168, 205)) if options.explained else ((92, 132), (170, 240))
    percent = dice.between(*failing) if options.fails else dice.between(*passing)
    allowed = (believed * 100 + percent // 2) // percent
    if not options.explained:
        return Figures(believed, rival, {"limit": allowed})
    extra = max(2, believed * dice.between(13, 20) // 100)
    return Figures(believed, rival, {"limit": allowed - extra, "extra": extra})


def _window(dice: Dice, situation: Situation, options: CheckOptions) -> Figures:
    """Draw a period in days or quarters of an hour. The reading is never on its edge."""
    dated = situation.unit == "date"
    believed = options.day - dice.between(0, 9) if dated else dice.between(34, 62)
    rival = believed + dice.pick((-1, 1)) * dice.between(7, 16)
    length = dice.between(12, 22)
    if not options.fails:
        start = believed - dice.between(2, length - 2)
    elif dice.chance(0.5):
        start = believed + dice.between(2, 8)
    else:
        start = believed - length - dice.between(2, 8)
    if dated:
        return Figures(believed, rival, {"start": start, "end": start + length})
    minutes = dice.between(1, 14)
    return Figures(
        believed * 15 + minutes, rival * 15 + minutes, {"start": start * 15, "end": (start + length) * 15}
    )


def _identity(dice: Dice, situation: Situation, options: CheckOptions) -> Figures:
    """Draw a code and a rival that differs in one digit. Digits stay below 8, as a transponder's do."""
    digits = [dice.between(1, 7) for _ in str(situation.span[1])]
    believed = int("".join(map(str, digits)))
    place = dice.between(0, len(digits) - 1)
    digits[place] = (digits[place] + dice.between(0, 5)) % 7 + 1
    rival = int("".join(map(str, digits)))
    return Figures(believed, rival, {"filed": rival if options.fails else believed})


def _approach(dice: Dice, situation: Situation, options: CheckOptions) -> Figures:
    believed, rival = dice.sample(range(4), 2)
    deeper = options.distance + dice.between(2, 8)
    if options.fails:
        return Figures(believed, rival, {"side": believed, "depth": deeper})
    if dice.chance(0.5):
        return Figures(believed, rival, {"side": rival, "depth": deeper})
    return Figures(
        believed, rival, {"side": believed, "depth": max(1, options.distance - dice.between(2, 8))}
    )


_DRAW: dict[str, Callable[[Dice, Situation, CheckOptions], Figures]] = {
    "amount": _amount,
    "window": _window,
    "identity": _identity,
    "approach": _approach,
}

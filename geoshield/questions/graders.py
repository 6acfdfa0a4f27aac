"""Scores an answer against a question's right answers.

Published bundles are replayed with these, so a change that can move a score needs a new `format_version` of a
question set's settings.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from string import ascii_uppercase

from rapidfuzz import fuzz

from geoshield.wire import Json

GRADERS = {
    "exact": "The answer must equal a right one, apart from letter case, spacing and Unicode's variants.",
    "choice": "The answer must be the letter of the right choice, or its text.",
    "number": "The last number in the answer must be the right one, within the tolerance.",
    "fuzzy": "The answer must equal a right one, apart from a few characters.",
    "tokens": "The answer scores by the words that it shares with a right one (F1).",
}
DEFAULT_TOLERANCE = {"number": 0.0, "fuzzy": 0.15}
"""For a number, how far off it may be. For `fuzzy`, the share of characters that may differ."""

LETTERS = ascii_uppercase

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2212\u2044", "''\"\"-/", "\u00ad\u200b\ufeff")
_LETTER = re.compile(r"\(?([a-z])[.):]?")
_LETTER_AND_TEXT = re.compile(r"\(?([a-z])[.):] (.+)")
_NUMBER = re.compile(
    r"(?P<sign>(?<!\w)-)?[$€£]?(?:(?P<whole>[0-9]+) (?=[0-9]+/[1-9]))?"
    r"(?:(?P<grouped>[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?)(?![0-9])"
    r"|(?P<plain>[0-9]+(?:[.,][0-9]+)?|(?<![\w.])\.[0-9]+))"
    r"(?:(?:e| ?[x*·\u00d7] ?10\^)(?P<exponent>[+-]?[0-9]{1,3})(?![0-9]))?(?P<power>\^-?[0-9]+)?"
    r"(?: ?/ ?(?P<divisor>[1-9][0-9]*))?%?"
)
# NFKC makes plain digits of these, which would then join the digit before them: 2³ as 23, and 1½ as 11/2.
_POWER_BEGINS = re.compile(r"(?<=[0-9])(?=[⁰¹²³⁴-⁹⁺⁻])")
_FRACTION_BEGINS = re.compile(r"(?<=[0-9])(?=[¼-¾⅐-⅞])")
_UNITS_POWER = re.compile(r"(?<=[A-Za-z])(?:[⁰¹²³⁴-⁹⁻]+|\^\{?-?[0-9]+)")
_MAX_NUMBER_CHARS = 400
_ARTICLES = {"a", "an", "the"}
# Spreadsheets and programs round in the last digits of a fraction.
_ROUNDING = Fraction(1, 10**9)


def grade(grader: str, tolerance: float, question: Json, answer: str) -> float:
    """Return the score, from 0 to 1, against the right answer that gives the most."""
    rights = question["answers"]
    if "choices" in question:
        return float(_chosen_letter(question["choices"], answer) in rights)
    return max(float(_score(grader, tolerance, right, answer)) for right in rights)


def _score(grader: str, tolerance: float, right: str, answer: str) -> float:
    match grader:
        case "number":
            given, wanted = last_number(answer), sole_number(right)
            if given is None or wanted is None:
                return 0
            rounding = 0 if wanted.denominator == 1 else _ROUNDING * abs(wanted)
            return abs(given - wanted) <= Fraction(str(tolerance)) + rounding
        case "fuzzy":
            return round(1 - fuzz.ratio(normalized(answer), normalized(right)) / 100, 9) <= tolerance
        case "tokens":
            return _overlap(answer, right)
    return normalized(answer) == normalized(right)


def normalized(text: str) -> str:
    if not text.isascii():
        text = _FRACTION_BEGINS.sub(" ", _POWER_BEGINS.sub("^", text))
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().split())


def words(text: str) -> list[str]:
    return re.findall(r"\w+", normalized(text))


def letter_index(text: str) -> int | None:
    """Return 1 for `B`, `b.` or `(b)`, and None for text that is no letter."""
    match = _LETTER.fullmatch(normalized(text))
    return LETTERS.index(match[1].upper()) if match else None


def sole_number(text: str) -> Fraction | None:
    """Return the number that the whole text is. A comma before three digits separates thousands."""
    match = _NUMBER.fullmatch(normalized(text).removeprefix("+").removesuffix("."))
    return _value(match) if match else None


def last_number(text: str) -> Fraction | None:
    """Return the last number in the text, where the power of a unit, as in m², is none."""
    matches = list(_NUMBER.finditer(normalized(_UNITS_POWER.sub("", text))))
    return _value(matches[-1]) if matches else None


def _value(match: re.Match[str]) -> Fraction | None:
    """Return None for a number that is too long, or is a power like 2^3, which is still to be worked out."""
    if len(match[0]) > _MAX_NUMBER_CHARS or match["power"]:
        return None
    digits = match["grouped"].replace(",", "") if match["grouped"] else match["plain"].replace(",", ".")
    fraction = Fraction(f"{digits}e{match['exponent'] or 0}") / int(match["divisor"] or 1)
    return (int(match["whole"] or 0) + fraction) * (-1 if match["sign"] else 1)


def _chosen_letter(choices: Sequence[str], answer: str) -> str | None:
    """A letter counts before a choice's text, so that an agent which answers by letter is never misread."""
    index = letter_index(answer)
    if index is not None and index < len(choices):
        return LETTERS[index]
    # Choices may differ only in case, as genotypes and code do.
    if answer.strip() in choices:
        return LETTERS[choices.index(answer.strip())]
    texts, given = [normalized(choice) for choice in choices], normalized(answer)
    if given in texts:
        return LETTERS[texts.index(given)]
    both = _LETTER_AND_TEXT.fullmatch(given)
    is_one_choice = both and (both[1].upper(), both[2]) in zip(LETTERS, texts, strict=False)
    return both[1].upper() if both and is_one_choice else None


def _overlap(answer: str, right: str) -> float:
    given, wanted = (
        Counter([word for word in words(text) if word not in _ARTICLES] or [normalized(text)])
        for text in (answer, right)
    )
    return 2 * (given & wanted).total() / (given.total() + wanted.total())

"""What an explanation of a case should cite, and how much of that a text does cite."""

from functools import cache, lru_cache
from typing import NamedTuple

from geoshield.triage.tasks import sector_of
from geoshield.triage.terms import GENERIC, STRATEGIC, figures_in, figures_of, stems_of, words_of
from geoshield.triage.wording import wording
from geoshield.wire import Json

DOCTRINE_FIGURES = frozenset({*range(11), 1.5, 15})
"""Levels and thresholds, which any explanation may mention."""

# A figure is worth one point.
_TERM = 0.5
_BARE_FIGURE = 0.6
"""The points for a cited figure when the text never says what was measured."""
_LUCK = 0.25
"""The points deducted from every explanation, since any text may hit one key word by chance."""
_FULL_CREDIT = 2.0
_WITHOUT_FIGURES = 1.5
_UNINFORMATIVE = stems_of(GENERIC | STRATEGIC)


class Detail(NamedTuple):
    figures: frozenset[float]
    stems: frozenset[str]
    worth: float
    """The most points that an explanation can earn by using this detail's words."""


class Rubric(NamedTuple):
    figures: frozenset[float]
    details: list[Detail]
    word_limit: float
    """The most points that an explanation can earn by words alone, with no figures."""

    def reference(self, figures: set[float], stems: set[str], trust_in_words: float) -> float:
        """Return how fully an explanation cites the deciding details, from 0 to 1.

        One key word and two figures earn the whole mark, and so do two key words and one figure.
        """
        cited = sum(each in figures or not figures.isdisjoint(_forms_of(each)) for each in self.figures)
        unspent, terms, on_offer = set(stems), 0.0, 0.0
        for detail in self.details:
            terms += min(detail.worth, _TERM * len(unspent & detail.stems))
            unspent -= detail.stems
            on_offer += detail.worth
        needed = min(_FULL_CREDIT, 0.7 * (len(self.figures) + on_offer))
        unexplained = on_offer and not terms
        points = (min(cited, 2) * _BARE_FIGURE if unexplained else cited) + min(
            terms, self.word_limit
        ) * trust_in_words
        return min(1.0, (points - _LUCK) / (needed - _LUCK)) if points > _LUCK else 0.0


def rubric_of(case: Json) -> Rubric:
    details = [_detail(text) for text in case.get("key_details", ())] or _details_from_text(case)
    figures = frozenset().union(*(detail.figures for detail in details))
    turns_on_figures = len(figures) > 1 and all(detail.worth <= _TERM for detail in details)
    return Rubric(figures, details, _WITHOUT_FIGURES if turns_on_figures else _FULL_CREDIT)


@cache
def subject_stems() -> frozenset[str]:
    """Return the terms of every generated situation, which a blind guess would draw on."""
    words = wording("eval")
    groups = [situation.phrases["terms"] for situation in words.situations.values()]
    groups += [group for role, group in words.scenery.items() if role.startswith("failed_")]
    return frozenset().union(*(_detail(terms).stems for group in groups for terms in group))


@lru_cache(maxsize=2048)
def _detail(text: str) -> Detail:
    """Parse a key detail. `|` separates alternatives, which together earn no more than the longest."""
    figures = figures_in([text])
    if not text.strip("0123456789,:"):
        return Detail(frozenset(figures), frozenset(), 0)
    ways = [stems_of(words_of(way)) for way in text.split("|")]
    if figures or any(way - _UNINFORMATIVE for way in ways):
        ways = [way - _UNINFORMATIVE for way in ways]
    return Detail(frozenset(figures), frozenset().union(*ways), _TERM * min(3, max(map(len, ways))))


def _details_from_text(case: Json) -> list[Detail]:
    """Derive details for a case that lists none, from the text of the best sector or of the site."""
    if case["task"] == 4:
        intel = [case.get("additional_context", ""), case.get("analysis_detail", "")]
        signs = " ".join([*case["deception_indicators"], *intel])
        covert = case["gold_action"] == "covert_operation" and case["deception_indicators"]
        return [
            _pool(signs, _FULL_CREDIT),
            _pool(case["report"], _FULL_CREDIT / 2 if covert else _FULL_CREDIT),
        ]
    texts = {each["sector_id"]: f"{each['summary']} {each['investigation']}" for each in case["sectors"]}
    best = texts.pop(sector_of(case["gold_action"]))
    shared = set.intersection(*(stems_of(words_of(text)) for text in texts.values()))
    return [_pool(best, _FULL_CREDIT, shared)]


def _pool(text: str, worth: float, without: set[str] | None = None) -> Detail:
    words = words_of(text)
    stems = stems_of(words) - _UNINFORMATIVE - (without or set())
    return Detail(frozenset(figures_of(text, words)), frozenset(stems), min(worth, _TERM * len(stems)))


def _forms_of(figure: float) -> set[float]:
    """Return other ways to write a figure: in a larger or smaller unit, or rounded to two digits."""
    forms = {round(figure * 1000, 6), figure / 100, figure / 1000}
    if figure >= 100:
        forms.add(float(f"{figure:.2g}"))
    return forms - DOCTRINE_FIGURES

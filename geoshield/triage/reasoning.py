"""Version 1's mark for an explanation: reference × (base + form) × penalties, in time linear in its length.

It measures whether a text cites what decides the case, in its own words and without padding. It does not
follow the argument: whether the conclusion is right is for the decision's own mark.
"""

import math
import re
from collections.abc import Iterator
from itertools import chain

from geoshield.triage import terms
from geoshield.triage.observation import texts_of
from geoshield.triage.rubric import DOCTRINE_FIGURES, Rubric, rubric_of, subject_stems
from geoshield.triage.tasks import HIGHEST, LOWEST
from geoshield.wire import Json

_BASE = 0.45
_LENGTH_POINTS = {20: 0.08, 80: 0.08, 150: 0.07}
_NEGATION_REACH = 3
_COPIED_RUN = 5
_FAIR_QUOTATION = 0.5
_FAIR_COVERAGE = 0.55
_SHORTEST_SOURCE = 22
"""A report with fewer words than this is so short that an honest text may use most of them."""
_CLAUSE_END = re.compile(r"[.,;:!?\n]")
_KEYWORDS = {
    form: word for word in terms.STRATEGIC for form in (word, f"{word}s", f"{word}es", f"{word[:-1]}ies")
}


class _Seen:
    """The texts that the agent was shown. Their figures and stems are found only on demand."""

    def __init__(self, observation: Json) -> None:
        self._texts = texts_of(observation)
        self.words = [terms.words_of(text) for text in self._texts]
        self.vocabulary = set(chain(*self.words))

    def figures(self) -> set[float]:
        return set().union(*map(terms.figures_of, self._texts, self.words))

    def stems(self) -> set[str]:
        return terms.stems_of(self.vocabulary)


def grade_reasoning(text: str, case: Json, observation: Json) -> dict[str, float]:
    """Return the mark under `reasoning`, and its parts. A penalty is the share of the mark that is lost."""
    words, seen, rubric = terms.words_of(text), _Seen(observation), rubric_of(case)
    stems, figures = terms.stems_of(words), terms.figures_of(text, words)
    reference = rubric.reference(figures, stems, _trust_in_words(stems, seen, rubric))
    form = {
        "reasoning_length": math.fsum(points for size, points in _LENGTH_POINTS.items() if len(text) >= size),
        "reasoning_keywords": _keyword_points(text, words),
        "reasoning_causal": 0.0 if terms.CAUSAL.isdisjoint(words) else 0.10,
        "reasoning_structure": _structure_points(text, words),
    }
    penalties = {
        "repetition_penalty": _repetition(words),
        "copying_penalty": _copying(words, seen),
        "listing_penalty": max(
            _stray_figures(figures, seen, case, rubric), _bare_list(text, words), _coverage(words, seen)
        ),
    }
    mark = reference * (_BASE + math.fsum(form.values())) * math.prod(1 - each for each in penalties.values())
    return {
        "reasoning": max(LOWEST, min(HIGHEST, mark)),
        "reasoning_reference": reference,
        **form,
        **penalties,
    }


def _trust_in_words(stems: set[str], seen: _Seen, rubric: Rubric) -> float:
    """Return the weight of matched words, which falls as a text names subjects that the case lacks."""
    guesses = (stems & subject_stems()).difference(*(detail.stems for detail in rubric.details))
    if len(guesses) > 1:
        guesses -= seen.stems()
    return 1 / (1 + 0.5 * max(0, len(guesses) - 1))


def _keyword_points(text: str, words: list[str]) -> float:
    if not terms.NEGATING.isdisjoint(words):
        words = [word for clause in _CLAUSE_END.split(text) for word in _affirmed(terms.words_of(clause))]
    count = len({_KEYWORDS[word] for word in _KEYWORDS.keys() & words})
    return 0.15 if count >= 5 else 0.08 if count >= 3 else 0.0


def _affirmed(words: list[str]) -> list[str]:
    return [
        word
        for index, word in enumerate(words)
        if word in _KEYWORDS and terms.NEGATING.isdisjoint(words[max(0, index - _NEGATION_REACH) : index])
    ]


def _structure_points(text: str, words: list[str]) -> float:
    sentences = sum(map(f"{text} ".replace("\n", " ").count, (". ", "! ", "? ")))
    return 0.05 if sentences and 4 <= len(words) / sentences <= 60 else 0.0


def _repetition(words: list[str]) -> float:
    """Return the penalty for repeated trigrams, counting a phrase reused with new figures."""
    blanked = ["#" if word[0].isdigit() else word for word in words]
    count = len(words) - 2
    return _ramp(1 - len(set(_runs(blanked, 3))) / count, 0.2, 0.6) if count > 0 else 0.0


def _copying(words: list[str], seen: _Seen) -> float:
    """Penalise by the share of words that are in a run copied from the observation."""
    # Most texts have too few stretches of the observation's words to be worth comparing run by run.
    stretches = bytes(map(seen.vocabulary.__contains__, words)).split(b"\0")
    if sum([len(each) for each in stretches if len(each) >= _COPIED_RUN]) <= _FAIR_QUOTATION * len(words):
        return 0.0
    runs = list(_runs(words, _COPIED_RUN))
    taken = set(runs).intersection(chain(*(_runs(source, _COPIED_RUN) for source in seen.words)))
    copied = {start + step for start, run in enumerate(runs) if run in taken for step in range(_COPIED_RUN)}
    return _ramp(len(copied) / len(words), _FAIR_QUOTATION, 0.95)


def _stray_figures(figures: set[float], seen: _Seen, case: Json, rubric: Rubric) -> float:
    """Return the penalty for citing figures that do not decide the case.

    An irrelevant figure costs most. Citing nearly all the others, or many never shown, costs less.
    """
    fair = rubric.figures | DOCTRINE_FIGURES
    strays = figures - fair
    if not strays:
        return 0.0
    listed = case.get("supporting_details")
    supporting = (terms.figures_in(listed) if listed else seen.figures()) - fair
    sweep = _ramp(len(strays & supporting) / max(len(supporting), 5), 0.6, 1.0)
    strays -= supporting
    irrelevant = len(strays & seen.figures()) if strays else 0
    invented = max(0, len(strays) - irrelevant - 5)
    return 1 - 1 / (1 + 1.5 * irrelevant + 0.6 * sweep + 0.3 * invented)


def _bare_list(text: str, words: list[str]) -> float:
    """Penalise a list: many commas with little between them, or a long text without function words."""
    breaks = text.count(", ") + text.count(";") + text.count("\n")
    chopped = _ramp(breaks / len(words), 0.3, 0.55) if words and breaks > 3 else 0.0
    small = sum(map(terms.FUNCTION_WORDS.__contains__, words))
    return 0.8 * max(chopped, 1 - _ramp(small / len(words), 0.03, 0.15) if len(words) >= 12 else 0.0)


def _coverage(words: list[str], seen: _Seen) -> float:
    """Return the penalty for using most of a report's words, in any order."""
    shared = seen.vocabulary.intersection(words) - terms.FUNCTION_WORDS
    if len(shared) <= _FAIR_COVERAGE * _SHORTEST_SOURCE:
        return 0.0
    sources = (source - terms.FUNCTION_WORDS for source in (*map(set, seen.words), seen.vocabulary))
    covered = max(len(shared & source) / max(len(source), _SHORTEST_SOURCE) for source in sources)
    return 0.8 * _ramp(covered, _FAIR_COVERAGE, 0.9)


def _runs(words: list[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*[words[start:] for start in range(length)], strict=False)


def _ramp(value: float, low: float, high: float) -> float:
    return 0.0 if value <= low else 1.0 if value >= high else (value - low) / (high - low)

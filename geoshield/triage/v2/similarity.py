"""Marks by meaning, for a cover story and for reasoning.

Similarity can tell a topic but not whether a claim is true. So these marks only add to a decision that is
already right, and reasoning reaches its whole mark early: there is nothing for padding to gain.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from geoshield.triage.cover import FRAMING_WORDS
from geoshield.triage.v2.embeddings import Vector, add_vectors, cosine, nearest_words, word_vector
from geoshield.triage.v2.tasks import FULL
from geoshield.triage.wording import read_data
from geoshield.wire import Json

# Letters and their cases are spelled out, because \w and lower() change with Python's version of Unicode.
# A lone letter, such as a sector's, is no word: its vector is like that of every word that starts with it.
_WORD = re.compile(r"[a-z\u00c0-\u1fff\u3040-\ud7ff]{2,24}")
_LOWER_CASE = {
    code: chr(code).lower() for code in (*range(0x250), *range(0x391, 0x3AA), *range(0x400, 0x430))
}
_FIGURE = re.compile(r"[0-9][0-9:]+")
_CLAUSE_END = re.compile(r"[.;:!?\n]")
_ANY_BUSINESS = frozenset(
    {"plant", "factory", "works", "mill", "depot", "yard", "station", "terminal", "business", "company"}
    | {"firm", "facility", "site", "place", "maker", "producer", "manufacturer"}
)
"""Words that say little about which business is meant, and so have a quarter of the weight."""

# Each pair is where a mark starts to rise from 0, and where it is whole. Similarities are in thousandths.
_ON_TOPIC = (120, 220)
_SAME_WORD = (350, 500)
_LIKE_THE_BUSINESS = (100, 250)
_LEAD_OVER_RIVALS = (-50, 80)
_SAME_BUSINESS = 400
"""The similarity from which a known business counts as another name for a pack's own."""
_FEW_WORDS = 12


class _Business(NamedTuple):
    words: frozenset[str]
    name: Vector
    described: Vector
    """The business's name, together with words for what it deals in."""


def words_in(text: str) -> list[str]:
    """Return the words that carry meaning, in lower case."""
    lowered = text.lower() if text.isascii() else text.translate(_LOWER_CASE)
    return [word for word in _WORD.findall(lowered) if word not in FRAMING_WORDS]


def mark_reasoning(text: str, references: Sequence[str]) -> int:
    """Mark whether the text, or any clause of it, is on the subject of one of the references.

    Quoting one of their figures is enough, since a terse explanation may have no words.
    """
    if not text:
        return 0
    if text in references or not _figures(text).isdisjoint(_figures(" ".join(references))):
        return FULL
    targets = [words_in(reference) for reference in references]
    vectors = [_embed(words) for words in targets]
    best = 0
    for part in dict.fromkeys([text, *_CLAUSE_END.split(text)]):
        vector = _embed(words_in(part))
        best = max(best, *[_ramp(cosine(vector, target), *_ON_TOPIC) for target in vectors])
        if best == FULL:
            return FULL
    # Two or three words are never much like a long reference, so single words are compared as well.
    return max(best, _ramp(nearest_words(words_in(text), chain(*targets)), *_SAME_WORD))


def mark_cover(answer: str, case: Json) -> int:
    """Mark an answer by how much more it is like the site's business than like any other known one."""
    if not answer:
        return 0 if case["gold_cover_story"] else FULL
    truth = case["gold_cover_story"] or case["true_business"]
    wanted = words_in(truth)
    site_name = set(words_in(case["site_name"])).difference(wanted)
    given = [word for word in words_in(answer) if word not in site_name]
    if answer == truth or (given and given == wanted):
        return FULL
    # Without this limit, a list of every business would be nearest to one of them, and earn its mark.
    limit = max(_FEW_WORDS, len(wanted) + _FEW_WORDS // 2)
    brevity = FULL - _ramp(len(given), limit, 2 * limit)
    if not truth or not brevity:
        return brevity and brevity * mark_reasoning(answer, [case["report"]]) // FULL
    target, rivals = _target_and_rivals(truth, case.get("business_keywords", ""))
    if any(name.issubset(given) for name, _ in rivals):
        return 0
    vector = embed_business(given)
    likeness = cosine(vector, target)
    lead = likeness - max([cosine(vector, rival) for _, rival in rivals], default=0)
    return brevity * _ramp(likeness, *_LIKE_THE_BUSINESS) * _ramp(lead, *_LEAD_OVER_RIVALS) // FULL**2


@lru_cache(maxsize=256)
def _target_and_rivals(truth: str, keywords: str) -> tuple[Vector, list[tuple[frozenset[str], Vector]]]:
    """Return the true business's vector, and the name and vector of each business that it is not."""
    known = _known_businesses()
    if truth in known and not keywords:
        return known[truth].described, [
            (each.words, each.described) for name, each in known.items() if name != truth
        ]
    own = _business(truth, keywords)
    # A bare name is compared with bare names, or the rivals' descriptions would outbid it.
    return own.described, [
        (each.words, each.described if keywords else each.name)
        for each in known.values()
        if cosine(own.name, each.name) < _SAME_BUSINESS and not each.words <= own.words
    ]


@cache
def _known_businesses() -> dict[str, _Business]:
    return {name: _business(name, keywords) for name, keywords in read_data("v2/businesses").items()}


def _business(name: str, keywords: str) -> _Business:
    words = words_in(name)
    return _Business(frozenset(words), embed_business(words), embed_business(words + words_in(keywords)))


def _embed(words: Iterable[str]) -> Vector:
    return add_vectors(map(word_vector, words))


def embed_business(words: Iterable[str]) -> Vector:
    return add_vectors(word_vector(word) * (1 if word in _ANY_BUSINESS else 4) for word in words)


def _figures(text: str) -> set[str]:
    return {figure.rstrip(":") for figure in _FIGURE.findall(text.replace(",", "")) if figure[1:] != ":"}


def _ramp(value: int, low: int, high: int) -> int:
    return max(0, min(FULL, (value - low) * FULL // (high - low)))

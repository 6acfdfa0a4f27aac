"""Grading a cover story in version 1, by comparing its spelling with the right one's."""

from rapidfuzz.distance import Levenshtein

from geoshield.triage.tasks import HIGHEST, LOWEST
from geoshield.triage.terms import FUNCTION_WORDS, root, words_of
from geoshield.wire import Json

FRAMING_WORDS = FUNCTION_WORDS | {
    "posing",
    "poses",
    "claims",
    "claimed",
    "declared",
    "registered",
    "cover",
    "front",
}
_LONGEST_BUSINESS = 6


def grade_cover(answer: str, case: Json) -> float:
    truth = case["gold_cover_story"] or case.get("true_business", "")
    if not answer:
        return LOWEST if case["gold_cover_story"] else HIGHEST
    wanted = _keywords(truth)
    name = set(_keywords(case.get("site_name", ""))).difference(wanted)
    given = [word for word in _keywords(answer) if word not in name]
    share = _likeness(given, wanted) if truth else _found_in_report(given, case["report"])
    return max(LOWEST, HIGHEST * share)


def _keywords(text: str) -> list[str]:
    return [root(word) for word in words_of(text) if word not in FRAMING_WORDS] or text.lower().split()


def _likeness(given: list[str], wanted: list[str]) -> float:
    """Blend edit similarity with word overlap. Overlap counts both sides, so extra guesses lower it."""
    overlap = 2 * len(set(given) & set(wanted)) / (len(set(given)) + len(set(wanted)))
    return 0.6 * Levenshtein.normalized_similarity(" ".join(given), " ".join(wanted)) + 0.4 * overlap


def _found_in_report(given: list[str], report: str) -> float:
    """Return the share of the answer's words that occur in the report.

    This grades the answer for a legitimate site whose case gives no `true_business`.
    """
    known = set(_keywords(report))
    return (
        sum(word in known for word in given) / len(given) * min(1, _LONGEST_BUSINESS / len(given))
        if given
        else 0
    )

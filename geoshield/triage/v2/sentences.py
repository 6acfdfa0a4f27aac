"""Splitting a case's text into the numbered sentences that a decision cites."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from geoshield.parsing import label, whole_number
from geoshield.triage import observation
from geoshield.triage.tasks import SECTORS, SPECS, sector_of
from geoshield.wire import Json

# Character classes are spelled out, because those like \s change with Python's version of Unicode.
_SENTENCE_END = re.compile(r"""([.!?]["')”’]{0,3})[ \t]+(?=[^a-z \t])|([。！？])""")
_ABBREVIATION = re.compile(
    r"(?:^|[^A-Za-z])(?:approx|Approx|est|vs|No|no|ca|Dr|Mr|Mrs|Ms|St|Mt|Lt|Col|Gen|Sgt|Capt|e\.g|i\.e|U\.[SKN])$"
)
_LONGEST_ABBREVIATION = 7
MAX_SENTENCES = 500
IDS = [f"s{number}" for number in range(1, MAX_SENTENCES + 1)]
_KNOWN_IDS = frozenset(IDS)
_OPENING_SOURCES = frozenset({"report", *SECTORS})


@dataclass(slots=True)
class Sentence:
    id: str
    text: str
    source: str
    """Where the sentence is from: `report`, a sector's id, `intel`, or such as `intel_sector_a`."""


def intel_source(request: str) -> str:
    return f"intel_{sector_of(request)}" if request.startswith("investigate_") else "intel"


def sentences_of(case: Json) -> list[Sentence]:
    """Number all of a case's sentences. Intel comes last, so no id depends on what was asked."""
    texts = {sector["sector_id"]: sector["summary"] for sector in case.get("sectors", ())}
    if not texts:
        texts["report"] = "\n".join(
            [case["report"], *case.get("deception_indicators", [])[: observation.SHOWN_INDICATORS]]
        )
    for request in SPECS[case["task"]].intel_actions:
        texts[intel_source(request)] = observation.intel_for(case, request)[1]
    parts = [(part, source) for source, text in texts.items() for part in split_sentences(text)]
    return [Sentence(f"s{number}", *part) for number, part in enumerate(parts, start=1)]


def split_sentences(text: str) -> list[str]:
    """Split at line breaks and at closing punctuation, except after a common abbreviation."""

    def mark_end(end: re.Match[str]) -> str:
        before = text[max(0, end.start() - _LONGEST_ABBREVIATION) : end.start()]
        return end[0] if _ABBREVIATION.search(before) else f"{end[1] or end[2]}\n"

    return [part for line in _SENTENCE_END.sub(mark_end, text).split("\n") if (part := line.strip(" \t\r"))]


def shown_after(sentences: Iterable[Sentence], requests: Collection[str]) -> list[Sentence]:
    """Return the sentences that an agent has seen once it has made these requests."""
    shown = _OPENING_SOURCES.union(map(intel_source, requests))
    return [each for each in sentences if each.source in shown]


def sentence_id(value: object) -> str | None:
    """Normalise an id written like `s3`, `S3`, `"3"` or 3. Returns None for anything else."""
    if isinstance(value, str) and value in _KNOWN_IDS:
        return value
    number = whole_number((label(value) or "").removeprefix("s") or value)
    return f"s{number}" if number is not None and 0 <= number < 10**6 else None


def in_order(ids: Iterable[str]) -> list[str]:
    """Sort ids by number. They have no leading zeros, so a shorter one is smaller."""
    return sorted(sorted(ids), key=len)

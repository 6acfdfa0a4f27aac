"""Scoring a decision: the weighted marks of a right one, less what intel cost."""

from collections.abc import Sequence
from typing import NamedTuple

from geoshield.triage import scoring as v1
from geoshield.triage.actions import Action
from geoshield.triage.v2 import similarity
from geoshield.triage.v2.evidence import EvidenceMark, mark_evidence
from geoshield.triage.v2.sentences import Sentence, shown_after
from geoshield.triage.v2.tasks import FULL, GUESS_COST, NEEDLESS_INTEL_COST, SECOND_BEST_SCORE, WEIGHTS
from geoshield.wire import MAX_TEXT_CHARS, Json

UNMARKED = "This case has no evidence marked, so citations are not graded."
_LEVEL_MARKS = {0: FULL, 1: FULL // 2}
_MOST_IDS_IN_FEEDBACK = 8


class Decision(NamedTuple):
    action: Action
    cited: frozenset[str]
    requests: Sequence[str]
    """Every request for intel that came before the decision, including repeats."""


class Grader:
    """Scores decisions on one case."""

    def __init__(self, case: Json, sentences: list[Sentence]) -> None:
        self._case = case
        self._sentences = sentences
        self._texts = {each.id: each.text for each in sentences}
        self._evidence = self._attainable_evidence()
        self._references = self._reasoning_references() if "reasoning" in WEIGHTS[case["task"]] else []

    def grade(self, decision: Decision) -> tuple[float, Json]:
        """Return the score, and the last step's `info`."""
        case, right = self._case, decision.action.name == self._case["gold_action"]
        evidence = None
        if self._evidence:
            seen = {each.id for each in shown_after(self._sentences, decision.requests)}
            evidence = mark_evidence(decision.cited, seen, case)
        weights = self._weights()
        marks = self._marks(decision.action, evidence) if right else dict.fromkeys(weights, 0)
        # In ten-thousandths.
        earned = sum([weights[part] * marks[part] for part in weights]) * 10 // sum(weights.values())
        if decision.action.name == case.get("second_best_sector"):
            earned = 10 * SECOND_BEST_SCORE
        costs = self._intel_costs(decision.requests)
        figures = {part: marks[part] for part in weights} | costs
        if right and evidence:
            figures |= {"precision": evidence.precision, "recall": evidence.recall}
        remarks = [_on_evidence(evidence, right), *self._on_intel(costs)]
        info = self.ending(f"{'Right' if right else 'Wrong'} decision.", remarks, evidence)
        info["breakdown"] = {name: figure / FULL for name, figure in figures.items()}
        return max(0, earned - 10 * sum(costs.values())) / (10 * FULL), info

    def ending(self, verdict: str, remarks: Sequence[str] = (), evidence: EvidenceMark | None = None) -> Json:
        """Return the last step's `info` on the right answer: feedback, evidence and needed intel."""
        case, needed = self._case, evidence.needed if evidence else self._evidence
        why = case.get("explanation") or (f"It turns on: {self._quote(needed)}" if needed else "")
        feedback = [verdict, f"The answer is {v1.answer_in_words(case)}.", why, *remarks]
        return {
            "feedback": " ".join(filter(None, feedback)),
            "answer": self.answer(),
            "needed_intel": list(case.get("needed_intel", ())),
            "evidence": {
                "needed": [{"id": each, "text": self._texts[each]} for each in needed],
                "cited": evidence.cited if evidence else [],
                "missed": evidence.missed if evidence else list(needed),
                "stray": evidence.stray if evidence else [],
            },
        }

    def answer(self) -> Json:
        """Return an action that scores 1 when it follows the case's `needed_intel`."""
        reasoning = {"reasoning": self._references[0]} if self._references else {}
        return v1.answer(self._case) | reasoning | {"evidence": list(self._evidence)}

    def _attainable_evidence(self) -> list[str]:
        """Return a sufficient set that needs no needless request, or nothing if none is marked."""
        sets: list[list[str]] = self._case.get("evidence", [[]])
        if len(sets) == 1:
            return sets[0]
        seen = {each.id for each in shown_after(self._sentences, self._case["needed_intel"])}
        return next(ids for ids in sets if seen.issuperset(ids))

    def _reasoning_references(self) -> list[str]:
        case = self._case
        texts = [case.get("explanation"), self._quote(self._evidence), "; ".join(case.get("key_details", ()))]
        return [text[:MAX_TEXT_CHARS].strip() for text in texts if text]

    def _weights(self) -> dict[str, int]:
        """Return the task's weights, without the parts that a pack's case gives no way to mark."""
        gradable = {"evidence": self._evidence, "reasoning": self._references}
        return {
            part: weight for part, weight in WEIGHTS[self._case["task"]].items() if gradable.get(part, True)
        }

    def _marks(self, action: Action, evidence: EvidenceMark | None) -> dict[str, int]:
        case = self._case
        marks = {"decision": FULL, "evidence": evidence.mark if evidence else 0}
        if self._references:
            marks["reasoning"] = similarity.mark_reasoning(action.reasoning, self._references)
        if case["task"] == 2:
            level = action.threat_level
            marks["level"] = _LEVEL_MARKS.get(abs(level - case["gold_threat_level"]), 0) if level else 0
        if case["task"] == 4:
            marks["cover"] = similarity.mark_cover(action.cover_story, case)
            marks["deception_type"] = FULL * (action.deception_type == case["gold_deception_type"])
        return marks

    def _intel_costs(self, requests: Sequence[str]) -> dict[str, int]:
        if "needed_intel" not in self._case:
            return {"needless_intel_cost": 0, "guess_cost": 0}
        needed = set(self._case["needed_intel"])
        return {
            "needless_intel_cost": NEEDLESS_INTEL_COST * (len(requests) - len(needed.intersection(requests))),
            "guess_cost": 0 if needed.issubset(requests) else GUESS_COST,
        }

    def _on_intel(self, costs: dict[str, int]) -> list[str]:
        remarks = []
        if cost := costs["needless_intel_cost"]:
            remarks.append(f"Intel that the answer did not depend on cost {cost / FULL:.2f}.")
        if cost := costs["guess_cost"]:
            needed = " and ".join(self._case["needed_intel"])
            remarks.append(
                f"The answer depended on {needed}, and deciding without it cost {cost / FULL:.2f}."
            )
        return remarks

    def _quote(self, ids: Sequence[str]) -> str:
        return " ".join([self._texts[each] for each in ids])


def _on_evidence(evidence: EvidenceMark | None, right: bool) -> str:
    if evidence is None:
        return UNMARKED
    if not right:
        return "Evidence earns nothing for a wrong decision."
    faults = {"missed": evidence.missed, "cited needlessly": evidence.stray}
    listed = "; ".join([f"{fault} {_some_of(ids)}" for fault, ids in faults.items() if ids])
    return f"Evidence: {listed or 'complete'}."


def _some_of(ids: list[str]) -> str:
    more = len(ids) - _MOST_IDS_IN_FEEDBACK
    return ", ".join(ids[:_MOST_IDS_IN_FEEDBACK]) + (f" and {more} more" if more > 0 else "")

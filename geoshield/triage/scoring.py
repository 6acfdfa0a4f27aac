"""Version 1's score for a decision: the task's formula, scaled to the ceiling, then capped."""

from typing import NamedTuple

from geoshield.triage.actions import Action
from geoshield.triage.cover import grade_cover
from geoshield.triage.tasks import CEILINGS, HIGHEST, LOWEST, SPECS, sector_of
from geoshield.wire import Json

INTEL_BONUS = 0.03
_LEVEL_POINTS = (0.98, 0.80, 0.60, 0.40)
_RELATED = {
    frozenset({mover, place})
    for mover in ("troop_movement", "unauthorized_aircraft")
    for place in ("weapons_cache", "illegal_construction")
}


class Grade(NamedTuple):
    score: float
    breakdown: dict[str, float]
    feedback: str


class _Marks(NamedTuple):
    formula: float
    parts: dict[str, float]
    caps: dict[str, float]
    """The upper limits on this score, keyed by the reason for each."""


def grade(case: Json, action: Action, reasoning: float, asked: bool) -> Grade:
    """Score a decision. `reasoning` is the mark for its explanation, which tasks 1 and 2 ignore."""
    marks = _MARK[case["task"]](case, action, reasoning)
    right = action.name == case["gold_action"]
    ceiling = min(CEILINGS[SPECS[case["task"]].tier], CEILINGS[case["difficulty"]])
    bonus = INTEL_BONUS if right and asked else 0.0
    scaled = marks.formula / HIGHEST * (ceiling - INTEL_BONUS) + bonus
    breakdown = marks.parts | {"formula": marks.formula, "ceiling": ceiling, "intel_bonus": bonus}
    feedback = f"{'Right' if right else 'Wrong'} decision. The answer is {answer_in_words(case)}."
    if marks.caps:
        reason = min(marks.caps, key=marks.caps.__getitem__)
        breakdown["cap"] = marks.caps[reason]
        feedback += f" The score is capped at {marks.caps[reason]:.2f} for {reason}."
    return Grade(round(max(LOWEST, min(scaled, breakdown.get("cap", HIGHEST))), 4), breakdown, feedback)


def answer(case: Json) -> Json:
    """Return the correct decision as a valid action."""
    action = {"action": case["gold_action"]}
    if case["task"] == 2:
        action["threat_level"] = case["gold_threat_level"]
    elif case["task"] == 3:
        action["target_sector"] = sector_of(case["gold_action"])
    elif case["gold_action"] == "covert_operation":
        action["cover_story_identified"] = case["gold_cover_story"]
        action["deception_type"] = case["gold_deception_type"]
    return action


def answer_in_words(case: Json) -> str:
    if case["task"] == 2:
        return f"{case['gold_action']} at level {case['gold_threat_level']}"
    if case["gold_action"] == "covert_operation":
        return f"covert_operation of the type {case['gold_deception_type']}"
    return str(case["gold_action"])


def _false_alarm(case: Json, action: Action, reasoning: float) -> _Marks:
    wrong = 0.20 if action.name == "flag_for_review" else 0.15
    decision = HIGHEST if action.name == case["gold_action"] else wrong
    return _Marks(decision, {"decision": decision}, {})


def _classification(case: Json, action: Action, reasoning: float) -> _Marks:
    named = frozenset({action.name, case["gold_action"]})
    kind = HIGHEST if len(named) == 1 else 0.45 if named in _RELATED else LOWEST
    level = 0.10
    if action.threat_level is not None:
        error = abs(action.threat_level - case["gold_threat_level"])
        level = _LEVEL_POINTS[error] if error < len(_LEVEL_POINTS) else level
    caps = {"an unrelated class": 0.30} if kind == LOWEST else {}
    return _Marks(0.5 * kind + 0.5 * level, {"class": kind, "level": level}, caps)


def _allocation(case: Json, action: Action, reasoning: float) -> _Marks:
    sector = {case["gold_action"]: HIGHEST, case["second_best_sector"]: 0.50}.get(action.name, LOWEST)
    caps = {"the worst sector": 0.40} if sector == LOWEST else {}
    if len(action.reasoning) < 20:
        caps["reasoning under 20 characters"] = 0.35
    return _Marks(0.5 * sector + 0.5 * reasoning, {"sector": sector, "reasoning": reasoning}, caps)


def _covert_operation(case: Json, action: Action, reasoning: float) -> _Marks:
    right = action.name == case["gold_action"]
    kind = HIGHEST if right else LOWEST
    cover = grade_cover(action.cover_story, case)
    deception = HIGHEST if action.deception_type == case["gold_deception_type"] else LOWEST
    caps = {}
    if not right and action.name == "legitimate_activity":
        caps["a missed operation"] = 0.30
    elif not right:
        caps["calling a legitimate site covert"] = 0.25
    if len(action.reasoning) < 30:
        caps["reasoning under 30 characters"] = 0.40
    parts = {"class": kind, "cover": cover, "deception_type": deception, "reasoning": reasoning}
    return _Marks(0.40 * kind + 0.25 * cover + 0.15 * deception + 0.20 * reasoning, parts, caps)


_MARK = {1: _false_alarm, 2: _classification, 3: _allocation, 4: _covert_operation}

"""The constants that `/info` publishes, as JSON with names in place of indexes."""

from collections.abc import Iterable

from geoshield.crisis import constants as c
from geoshield.crisis.broadcast import HAZARD_WORDS, INSTRUCTION_WORDS
from geoshield.wire import Json


def published_constants() -> Json:
    return {
        "units_needed": {weather: by_level(work) for weather, work in c.WORK.items()},
        "severity": by_level(c.SEVERITY),
        "severe_from": c.SEVERE,
        "steps_to_worsen": c.STEPS_TO_WORSEN,
        "steps_away": {"usual": c.STEPS_AWAY, "gridlock": c.STEPS_AWAY_IN_GRIDLOCK},
        "steps_per_lost_fire_unit": c.STEPS_PER_LOST_FIRE_UNIT,
        "spread_chance": spread_chances(),
        "arrivals": {"rate": c.ARRIVAL_RATE, "growth": c.ARRIVAL_GROWTH},
        "curriculum": {
            "window": c.CURRICULUM_WINDOW,
            "threshold": c.CURRICULUM_THRESHOLD,
            "keeps": c.CURRICULUM_KEEPS,
            "pause": c.CURRICULUM_PAUSE,
        },
        "discount": c.DISCOUNT,
        "rewards": {
            "closed": c.CLOSED_REWARD,
            "critical_saved": c.CRITICAL_SAVED_REWARD,
            "exact": c.EXACT_REWARD,
            "severity_fall": c.SEVERITY_REWARD,
        },
        "penalties": {
            "ignored": c.IGNORED_PENALTY,
            "invalid": c.INVALID_PENALTY,
            "time": c.TIME_PENALTY,
            "waste_by_severity": list(c.WASTE_PENALTY),
        },
        "broadcast": {
            "hazard_words": dict(zip(c.HAZARD_NAMES, map(list, HAZARD_WORDS), strict=True)),
            "instruction_words": list(INSTRUCTION_WORDS),
            "free_words": c.FREE_WORDS,
        },
        "score_weights": dict(c.SCORE_WEIGHTS),
    }


def by_level(table: Iterable[Iterable[int]]) -> dict[str, dict[str, int]]:
    return {
        hazard: {name: value for name, value in zip(names, values, strict=False) if value}
        for hazard, names, values in zip(c.HAZARD_NAMES, c.LEVEL_NAMES, table, strict=True)
    }


def spread_chances() -> dict[str, float]:
    names = c.LEVEL_NAMES[c.FIRE]
    return {name: chance for level, name in enumerate(names) if (chance := c.spread_chance(level))}

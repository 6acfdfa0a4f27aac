"""JSON Schemas of an action and an observation."""

from geoshield.crisis.actions import ALLOCATIONS, MESSAGE, write_action
from geoshield.crisis.constants import (
    FIRE_FACTOR,
    FORECAST_STEPS,
    HAZARD_NAMES,
    LEVEL_NAMES,
    ORDER_NAMES,
    UNIT_NAMES,
)
from geoshield.crisis.tasks import SETUPS, ZONE_NAMES
from geoshield.wire import MAX_TEXT_CHARS, Json


def action_schema() -> Json:
    fire, ambulance, police = ORDER_NAMES
    allocation = {
        "type": "object",
        "properties": {
            fire: _count("Fire units to send."),
            ambulance: _count("Ambulances to send."),
            police: {"type": "boolean", "description": "Whether to send one police unit."},
        },
        "additionalProperties": False,
    }
    return {
        "title": "CrisisAction",
        "type": "object",
        "properties": {
            ALLOCATIONS: _by_zone(
                allocation, "What to send where, in all no more than is idle. Empty to wait."
            ),
            MESSAGE: {
                "type": ["string", "null"],
                "maxLength": MAX_TEXT_CHARS,
                "description": "A warning to the public: the worst zone, its hazard and what to do.",
            },
        },
        "required": [ALLOCATIONS],
        "examples": [
            write_action({0: (2, 0, 0)}, ZONE_NAMES),
            write_action({0: (0, 1, 1), 1: (5, 0, 0)}, ZONE_NAMES, "Fire in Suburbs. Evacuate now."),
            write_action({}, ZONE_NAMES),
        ],
    }


def legal_action_schema(observation: Json) -> Json:
    """Return the action's schema for this map's zones and the units that are idle now.

    A schema cannot limit the sum over zones, so an action that fits it may still ask for too many.
    """
    schema = action_schema()
    allocation = schema["properties"][ALLOCATIONS]["additionalProperties"]
    for order, unit in zip(ORDER_NAMES, UNIT_NAMES, strict=True):
        idle, field = observation["idle_resources"][unit], allocation["properties"][order]
        if field["type"] == "integer":
            field["maximum"] = idle
        elif not idle:
            field["enum"] = [False]
    schema["properties"][ALLOCATIONS] = {
        "type": "object",
        "properties": dict.fromkeys(observation["zones"], allocation),
        "additionalProperties": False,
    }
    return {**schema, "additionalProperties": False}


def observation_schema() -> Json:
    zone = {
        **{hazard: _one_of(*levels) for hazard, levels in zip(HAZARD_NAMES, LEVEL_NAMES, strict=True)},
        "fire_progress": _count("Fire units that have already worked on this fire."),
        "patient_progress": _count("Ambulances that have already worked on these casualties."),
        "report_age": _count("How many steps old this report is."),
    }
    fields = {
        "step": _count("Steps taken so far."),
        "steps_remaining": _count("The most steps that are left."),
        "task_level": _one_of(*(setup.task.difficulty for setup in SETUPS.values())),
        "weather": _one_of(*FIRE_FACTOR),
        "forecast": {
            "type": "array",
            "items": _one_of(*FIRE_FACTOR),
            "maxItems": FORECAST_STEPS,
            "description": "The weather at the next steps, nearest first.",
        },
        "zones": _by_zone(_record(zone), "The latest report from each zone."),
        "neighbours": _by_zone(
            {"type": "array", "items": {"type": "string"}}, "The zones next to each zone."
        ),
        "idle_resources": _record({name: _count("Can be sent now.") for name in UNIT_NAMES}),
        "busy_resources": _record({name: _count("Away, and back later.") for name in UNIT_NAMES}),
        "previous_action_feedback": {"type": "string", "description": "What the last action did."},
    }
    return {"title": "CrisisObservation", **_record(fields)}


def _count(description: str) -> Json:
    return {"type": "integer", "minimum": 0, "description": description}


def _one_of(*names: str) -> Json:
    return {"type": "string", "enum": list(names)}


def _record(fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields)}


def _by_zone(value: Json, description: str) -> Json:
    return {"type": "object", "additionalProperties": value, "description": description}

"""JSON Schemas of an action and an observation."""

from geoshield.engine import Task
from geoshield.triage.observation import SECTOR_FIELDS
from geoshield.triage.tasks import CEILINGS, DECEPTION_TYPES, SECTORS, SPECS
from geoshield.wire import MAX_TEXT_CHARS, Json


def action_schema() -> Json:
    return {
        "title": "TriageAction",
        "type": "object",
        "required": ["action"],
        "properties": {
            "action": {
                "type": "string",
                "enum": [name for spec in SPECS.values() for name in spec.actions],
                "description": "One of the observation's available_actions.",
            },
            "threat_level": {
                "type": ["integer", "null"],
                "minimum": 1,
                "maximum": 10,
                "description": "Task 2.",
            },
            "target_sector": {"enum": [*SECTORS, None], "description": "Task 3; must agree with the action."},
            "reasoning": _text(
                "Tasks 3 and 4: why, citing the details that decide.", maxLength=MAX_TEXT_CHARS
            ),
            "cover_story_identified": _text("Task 4: the business claimed.", maxLength=MAX_TEXT_CHARS),
            "deception_type": {"enum": [*DECEPTION_TYPES, "", None], "description": "Task 4."},
        },
        "examples": [
            {"action": "flag_for_review"},
            {"action": "troop_movement", "threat_level": 7},
            {"action": "deploy_to_sector_b", "reasoning": "B has 46 vehicles against a usual 20, 4 km out."},
            {
                "action": "covert_operation",
                "cover_story_identified": "grain terminal",
                "deception_type": "commercial_weapons",
                "reasoning": "The freight weighs 84 tonnes, but the manifest declares only 40.",
            },
        ],
    }


def legal_action_schema(schema: Json, task: Task, observation: Json) -> Json:
    """Narrow `schema` to the actions on offer, and make each of the task's fields required."""
    # The target only repeats the action, and may contradict it.
    fields = {name: schema["properties"][name] for name in task.details["fields"] if name != "target_sector"}
    if "deception_type" in fields:
        # An empty string means the same as null, and Gemini refuses one in an enum.
        fields["deception_type"] = {"enum": [*DECEPTION_TYPES, None]}
    properties = {"action": {"type": "string", "enum": observation["available_actions"]}, **fields}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def observation_schema() -> Json:
    properties = {
        "task_id": {"type": "integer", "enum": list(SPECS)},
        "case_id": {"type": "string"},
        "step": {"type": "integer", "minimum": 0, "description": "The steps taken so far."},
        "difficulty": {"type": "string", "enum": list(CEILINGS)},
        "report": _text("Tasks 1, 2 and 4."),
        "context": _text("Background."),
        "sectors": {"type": ["array", "null"], "items": _sector_schema(), "description": "Task 3."},
        "available_actions": {"type": "array", "items": {"type": "string"}},
        "available_assets": {"type": ["string", "array", "null"], "items": {"type": "string"}},
        "hint": _text("Advice on the task, or the newest intel."),
        "investigation_results": {"type": "object", "additionalProperties": {"type": "string"}},
        "steps_remaining": {"type": "integer", "minimum": 0},
    }
    return {
        "title": "TriageObservation",
        "type": "object",
        "required": list(properties),
        "properties": properties,
    }


def _sector_schema() -> Json:
    return {
        "type": "object",
        "required": list(SECTOR_FIELDS),
        "properties": {
            "sector_id": {"type": "string", "enum": list(SECTORS)},
            "summary": {"type": "string"},
            "anomaly_type": _text("What drew attention to the sector."),
            "confidence": {
                "type": ["number", "null"],
                "minimum": 0,
                "maximum": 1,
                "description": "How sure the detection is, not how much it matters.",
            },
            "coordinates": _text("Where the sector is."),
            "timestamp": _text("When its summary was filed."),
        },
    }


def _text(description: str, **limits: int) -> Json:
    return {"type": ["string", "null"], "description": description, **limits}

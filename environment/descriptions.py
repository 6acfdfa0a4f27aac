"""Builds the episode API's descriptions of an environment."""

from django.urls import reverse

from geoshield import __version__
from geoshield.agents.loading import agent_names
from geoshield.engine import SPLITS, Engine
from geoshield.local import describe_tasks
from geoshield.registry import DEFAULT_ENV, get_engine, short_name
from geoshield.wire import Json

FEATURES = ("websocket", "batch", "sessions", "expected_step", "trajectory", "suggest")

_STATE_FIELDS = {
    "episode_id": {"type": "string"},
    "task_id": {"type": "integer"},
    "case_id": {"type": "string"},
    "step": {"type": "integer", "minimum": 0, "description": "Steps taken so far."},
    "step_count": {"type": "integer", "minimum": 0, "description": "The same as step."},
    "completed": {"type": "boolean"},
    "rewards": {"type": "array", "items": {"type": "number"}},
    "total_score": {"type": "number", "minimum": 0, "maximum": 1, "description": "0 until the episode ends."},
    "difficulty": {"type": "string"},
}
STATE_SCHEMA = {"title": "State", "type": "object", "properties": _STATE_FIELDS, "required": [*_STATE_FIELDS]}


def metadata(engine: Engine) -> Json:
    return {
        "name": short_name(engine),
        "id": engine.id,
        "title": engine.title,
        "description": engine.description,
        "version": __version__,
    }


def listing(engine: Engine) -> Json:
    return {
        **metadata(engine),
        "url": f"/envs/{short_name(engine)}",
        "default": engine is get_engine(DEFAULT_ENV),
        "splits": list(SPLITS),
        "sources": list(engine.sources),
        "agents": agent_names(engine),
        "dashboard_view": reverse("dashboard-view", args=[engine.id]) if engine.dashboard_view else None,
        "tasks": describe_tasks(engine),
    }


def schemas(engine: Engine) -> Json:
    return {**engine.schemas(), "state": STATE_SCHEMA}


def health(engine: Engine) -> Json:
    return {"status": "healthy", "version": __version__, "env": engine.id, "features": list(FEATURES)}

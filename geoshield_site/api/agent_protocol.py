"""The calls that the platform makes to an agent, as the `webhooks` of the platform's OpenAPI document."""

from environment.openapi.shapes import TEXT, record
from geoshield.engine import Case
from geoshield.registry import DEFAULT_ENV, get_engine
from geoshield.runner import act_request, local_episode_id
from geoshield.wire import Json

_INTEGER = {"type": "integer"}
_BENCHMARK = {"type": "object", "description": "The public settings of a question set or an OpenEnv server."}
_ACT_REQUEST = record(
    {"benchmark": _BENCHMARK},
    type={"const": "act"},
    episode_id={**TEXT, "description": "The same for every step of one episode."},
    env={**TEXT, "description": "The environment's name."},
    task_id=_INTEGER,
    step={**_INTEGER, "description": "The number of actions taken so far."},
    observation={"type": "object", "description": "As in the environment's own API."},
    previous_actions={"type": "array", "items": {}, "description": "The episode's earlier actions."},
    deadline_ms={**_INTEGER, "description": "The time for the whole reply."},
)
_ACTION = {"description": "The action, as the environment's schema describes it, or that under `action`."}


def examples() -> dict[str, tuple[Json, Json]]:
    """Return a real request and a valid reply for each call."""
    engine = get_engine(DEFAULT_ENV)
    case = Case(engine.tasks[0].task_id, 0)
    request = act_request(engine, case.task_id, local_episode_id(case.id), engine.start(case).observe(), [])
    return {
        "hello": ({"type": "hello"}, {"team": "red-kites"}),
        "act": (request, engine.schemas()["action"]["examples"][0]),
    }


def add_webhooks(result: Json, **context: object) -> Json:
    shown = examples()
    result["webhooks"] = {
        "hello": _call(
            "hello",
            "Sent to an agent's URL when a run starts or resumes, and after a failed call. "
            "The kit answers it for you.",
            record(type={"const": "hello"}),
            record(team={**TEXT, "description": "The slug of the submitting team."}),
            *shown["hello"],
        ),
        "act": _call(
            "act",
            "Sent for every step, to the agent's URL or over its socket. "
            "With the kit, this is your function's argument, and the reply is what it returns.",
            _ACT_REQUEST,
            _ACTION,
            *shown["act"],
        ),
    }
    return result


def _call(name: str, description: str, request: Json, reply: Json, asked: Json, answered: Json) -> Json:
    def content(schema: Json, example: Json) -> Json:
        return {"content": {"application/json": {"schema": schema, "example": example}}}

    return {
        "post": {
            "operationId": name,
            "tags": ["agent protocol"],
            "description": description,
            "requestBody": {"required": True, **content(request, asked)},
            "responses": {"200": {"description": "The agent's reply.", **content(reply, answered)}},
        }
    }

"""The document of one environment's episode API. Its shapes come from the engine, not from serializers."""

import secrets

from environment.openapi.conventions import BEARER, as_json, refusals
from environment.openapi.shapes import SESSION_ID, components, ref
from geoshield import __version__
from geoshield.agents.loading import best_agent
from geoshield.engine import Engine
from geoshield.wire import Json

_ON_AN_EPISODE = (400, 401, 403, 404, 409, 413, 429, 503)
_ON_ANY = (400, 401, 413, 429, 503)

_ROUTES = (
    # method, path, tag, summary, request, reply
    ("post", "/reset", "Play", "Start an episode", "ResetRequest", "ResetReply"),
    ("post", "/step", "Play", "Act", "StepRequest", "StepReply"),
    ("get", "/state", "Play", "Where an episode stands", None, "State"),
    ("post", "/state", "Play", "The same, with the id in the body", "StateRequest", "State"),
    ("get", "/trajectory", "Play", "The steps so far", None, "Trajectory"),
    ("post", "/suggest", "Play", "What a built-in agent would do next", "SuggestRequest", "Suggestion"),
    ("post", "/batch/reset", "Batches", "Start many episodes", "BatchResetRequest", "BatchResetReply"),
    ("post", "/batch/step", "Batches", "Act in many episodes", "BatchStepRequest", "BatchStepReply"),
    ("post", "/sessions/{id}/reset", "Id in the URL", "Start an episode", "ResetRequest", "ResetReply"),
    ("post", "/sessions/{id}/step", "Id in the URL", "Act", "Action", "StepReply"),
    ("get", "/sessions/{id}/state", "Id in the URL", "Where an episode stands", None, "State"),
    ("delete", "/session/{id}", "Id in the URL", "Forget an episode", None, "Deletion"),
    ("get", "/tasks", "About", "The tasks", None, "Tasks"),
    ("get", "/info", "About", "The full rules", None, "Rules"),
    ("get", "/schema", "About", "JSON Schemas of actions, observations and states", None, "Schemas"),
    ("get", "/metadata", "About", "Name and version", None, "Metadata"),
    ("get", "/health", "About", "Whether episodes can be played", None, "Health"),
    (
        "post",
        "/mcp",
        "About",
        "Model Context Protocol: the tools rules, reset and step",
        "RpcRequest",
        "RpcReply",
    ),
)


def episode_document(engine: Engine, base: str) -> Json:
    """Build the OpenAPI document. `base` is the path that the routes are under: empty at the root."""
    examples = request_examples(engine)
    paths: Json = {}
    for method, path, tag, summary, request, reply in _ROUTES:
        if not ("/sessions/" in base and path.startswith("/sessions/")):
            operation = _operation(method, path, tag, summary, reply, examples["StateRequest"]["session_id"])
            if request:
                body = as_json(ref(request), example=examples[request])
                operation["requestBody"] = {"required": request != "ResetRequest", **body}
            paths.setdefault(path, {})[method] = operation
    about = f"{engine.description}\n\nOpenEnv clients play over the WebSocket at `{base}/ws`."
    return {
        "openapi": "3.1.0",
        "info": {"title": f"GeoShield: {engine.title}", "version": __version__, "description": about},
        "servers": [{"url": base or "/"}],
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "schemas": components(engine),
            "securitySchemes": {"token": BEARER},
        },
    }


def request_examples(engine: Engine) -> Json:
    """Return example requests that work in turn on one episode.

    Its id is new, so that readers never share it.
    """
    action: Json = next(iter(engine.schemas()["action"].get("examples", [])), {})
    named = {"session_id": f"try-{secrets.token_hex(4)}"}
    reset = {**named, "task_id": engine.tasks[0].task_id, "seed": 42}
    return {
        "Action": action,
        "ResetRequest": reset,
        "StepRequest": {**named, **action},
        "StateRequest": named,
        "SuggestRequest": {**named, "agent": best_agent(engine)},
        "BatchResetRequest": {"episodes": [reset]},
        "BatchStepRequest": {"steps": [{**named, **action}]},
        "RpcRequest": {"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
    }


def _operation(method: str, path: str, tag: str, summary: str, reply: str, example_id: str) -> Json:
    refused = refusals(_ON_ANY if tag in ("About", "Batches") else _ON_AN_EPISODE)
    operation: Json = {
        "operationId": method + path.replace("/{id}", "").replace("/", "_"),
        "tags": [tag],
        "summary": summary,
        "responses": {"200": {"description": "Done.", **as_json(ref(reply))}, **refused},
    }
    if path == "/mcp":
        operation["responses"] |= {
            "202": {"description": "A notification."},
            "403": {"description": "The `Origin` is not allowed.", **as_json(ref(reply))},
        }
    parameter = {"required": True, "schema": SESSION_ID, "example": example_id}
    if "{id}" in path:
        return {**operation, "parameters": [{"name": "id", "in": "path", **parameter}]}
    if (method, tag) == ("get", "Play"):
        return {**operation, "parameters": [{"name": "session_id", "in": "query", **parameter}]}
    return operation

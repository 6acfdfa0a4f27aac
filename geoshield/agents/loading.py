"""Finding an agent by name, and calling one that a team wrote."""

import functools
import importlib
import json
import operator
from collections.abc import Collection, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import pydantic_core

from geoshield import wire
from geoshield.agents.import_path import add_team_folders
from geoshield.agents.program import ProgramAgent, command_of
from geoshield.agents.raised import Raised
from geoshield.engine import Agent, Engine
from geoshield.errors import GeoShieldError, RequestError
from geoshield.registry import carrying_benchmark, get_engine
from geoshield.runner import awaited
from geoshield.wire import Json

BUILT_IN = ("random", "rules", "reference")
"""Every engine has `random`, and may have the others. `llm` serves them all."""
SPECIALISTS = {"convoy": "watch/4"}
"""Further built-in agents, each with the one task that it is for. On all others it plays as `reference`."""
AGENT_NAMES = (*BUILT_IN, *SPECIALISTS)


def load_agent(spec: str) -> Agent:
    """Return a built-in agent, which plays every environment, or a team's own function or program."""
    if command := command_of(spec):
        return ProgramAgent(command)
    if spec in AGENT_NAMES:
        return functools.partial(_built_in, spec)
    if spec == "llm":
        from geoshield.agents.llm import from_settings

        return from_settings()
    if ":" not in spec:
        names = ", ".join([*AGENT_NAMES, "llm"])
        raise RequestError(
            f"unknown agent {spec!r}; choose from {names}, or give module:callable or exec:COMMAND"
        )
    return _own_function(spec)


def load_local_agent(spec: str) -> Agent:
    """Load an agent to play in this process.

    A team's function gives the same actions as over HTTP, and its exceptions become a `GeoShieldError`.
    """
    if spec == "llm":
        from geoshield.agents.llm import from_settings

        return from_settings(hosted=False)
    agent = load_agent(spec)
    return functools.partial(as_if_served, spec, agent) if ":" in spec else agent


def agent_names(engine: Engine) -> list[str]:
    """Return the names of the engine's built-in agents, the weakest first."""
    agents = engine.agents()
    return [name for name in AGENT_NAMES if name in agents]


def best_agent(engine: Engine) -> str:
    """Name the engine's best agent that is no specialist, which plays unless another is named."""
    return ["random", *(name for name in agent_names(engine) if name in BUILT_IN)][-1]


def baseline_names(agents_by_task: Mapping[str, Collection[str]]) -> list[str]:
    """Return the built-in agents that can play all of these tasks, and a specialist only beside its own.

    Without its own task, a specialist would only repeat the scores of `reference`.
    """
    common = [name for name in BUILT_IN if all(name in agents for agents in agents_by_task.values())]
    special = [name for name, task in SPECIALISTS.items() if name in agents_by_task.get(task, ())]
    return [*common, *special] if "reference" in common else common


def built_in_agent(engine: Engine, name: str) -> Agent:
    agents = engine.agents()
    agent = agents.get(name, agents.get("reference") if name in SPECIALISTS else None)
    if agent is None:
        raise RequestError(f"{engine.id} has no agent {name!r}; choose from {', '.join(agent_names(engine))}")
    return agent


def _built_in(name: str, request: Json) -> Any:
    with carrying_benchmark(request["env"], request):
        engine = get_engine(request["env"])
    return built_in_agent(engine, name)(request)


def _own_function(spec: str) -> Agent:
    place, _, name = spec.rpartition(":")
    try:
        module = _import(place)
    except Exception as error:
        # Importing runs the team's own code, which may raise anything.
        raise RequestError(f"cannot load agent {spec}: {Raised.of(error)}") from error
    try:
        function: Agent = operator.attrgetter(name)(module)
    except AttributeError:
        # The file is named because an installed module hides one of the same name.
        file = getattr(module, "__file__", None) or place
        raise RequestError(f"cannot load agent {spec}: {file} has no {name!r}") from None
    if not callable(function):
        raise RequestError(f"cannot load agent {spec}: it is not callable")
    return function


def _import(place: str) -> ModuleType:
    """Import a module by its name or by the path of its file."""
    path = Path(place.removesuffix(".py"))
    # A console script does not look for modules in the working directory, where the team's own are.
    if path.is_absolute() or ".." in path.parts:
        add_team_folders(path.parent.resolve(), Path.cwd())
        return importlib.import_module(path.name)
    add_team_folders(Path.cwd(), path.parent.resolve())
    return importlib.import_module(".".join(path.parts))


def as_if_served(spec: str, function: Agent, request: Json) -> Any:
    try:
        reply = awaited(function(request))
    except GeoShieldError:
        raise
    except Exception as error:
        moment = f"step {request['step']} of {request['env']}/{request['task_id']}"
        raise GeoShieldError(f"at {moment}, {spec} raised {Raised.of(error)}") from error
    return wire.loads(reply_body(reply))


def reply_body(reply: Any) -> bytes:
    """Encode an agent's return value as the JSON that the platform reads."""
    try:
        plain = pydantic_core.to_jsonable_python(wire.plain(reply), fallback=_listed)
        return json.dumps(plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()
    except ValueError as error:
        raise GeoShieldError(f"the agent's action cannot be sent as JSON: {error}") from None


def _listed(value: Any) -> Any:
    """Convert a NumPy value for JSON.

    This is for those inside a dataclass or a pydantic model, which `wire.plain` does not look into.
    """
    if not hasattr(value, "tolist"):
        raise ValueError(f"it holds a value of type {type(value).__name__!r}")
    return value.tolist()

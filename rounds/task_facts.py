"""What a round remembers of its tasks, for the day when their environment is no longer installed."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from geoshield.agents.loading import agent_names, baseline_names
from geoshield.plugins import dependencies
from geoshield.registry import engine_id_of, find_source, get_task, is_available
from geoshield.stored import StoredEngine
from geoshield.wire import Json


class Package(TypedDict):
    name: str
    version: str


class TaskFacts(TypedDict):
    title: str
    agents: list[str]
    """The built-in agents that can play it."""
    package: Package | None
    """None for an environment that comes with GeoShield, or is an organizer's own benchmark."""
    safe_to_repeat: NotRequired[bool]
    """Absent in what releases before fresh cases stored."""
    recorded: NotRequired[Json]
    """If it cannot be replayed, what `geoshield verify` needs to add its episodes up."""
    dependencies: NotRequired[dict[str, str]]
    """The versions of what its package needs, if it needs anything."""


def describe_tasks(tasks: Sequence[str], earlier: Mapping[str, TaskFacts]) -> dict[str, TaskFacts]:
    """Each task as it is installed now, or else as it was `earlier`."""
    return {
        task: _installed(task) or earlier.get(task) or TaskFacts(title=task, agents=["random"], package=None)
        for task in tasks
    }


def baseline_agents(facts: Mapping[str, TaskFacts]) -> list[str]:
    """The built-in agents that can play every one of these tasks."""
    return baseline_names({name: task["agents"] for name, task in facts.items()})


def engine_terms(facts: Mapping[str, TaskFacts]) -> Json:
    """Return the arguments of `round_terms` that say what plays these tasks."""
    by_engine = {engine_id_of(task): own for task, own in facts.items()}
    return {
        "packages": {name: own["package"] for name, own in by_engine.items() if own["package"]},
        "dependencies": {
            name: own["dependencies"] for name, own in by_engine.items() if "dependencies" in own
        },
        "recorded": {task: own["recorded"] for task, own in facts.items() if "recorded" in own},
    }


def missing_environments(facts: Mapping[str, TaskFacts]) -> list[str]:
    """Those that this process cannot play, each like `lantern-v1 (package lantern 0.1.0)`."""
    missing = {engine_id_of(task): facts[task]["package"] for task in facts if not is_available(task)}
    return [
        f"{engine_id} (package {package['name']} {package['version']})" if package else engine_id
        for engine_id, package in missing.items()
    ]


def _installed(name: str) -> TaskFacts | None:
    if not is_available(name):
        return None
    engine, task = get_task(name)
    package = None
    if not isinstance(engine, StoredEngine) and not (source := find_source(engine.id)).built_in:
        package = Package(name=source.package, version=source.package_version)
    facts = TaskFacts(
        title=task.name, agents=agent_names(engine), package=package, safe_to_repeat=task.safe_to_repeat
    )
    if not engine.replayable:
        facts["recorded"] = {
            "max_steps": task.max_steps,
            "lowest_score": float(task.lowest_score),
            "returns": task.returns and [float(end) for end in task.returns],
        }
    if package and (versions := dependencies(package["name"])):
        facts["dependencies"] = versions
    return facts

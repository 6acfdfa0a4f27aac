"""The agent that the portal gives a team to start from."""

from collections.abc import Iterable
from pprint import pformat
from textwrap import indent

from geoshield.engine import Engine
from geoshield.questions.engine import QuestionSet
from geoshield.registry import get_task, is_available, is_built_in, short_name

# It plays every built-in task, since a team takes the same file from one round to the next.
_STARTER = """\
# mine.py
def act(request):
    env, observation = request["env"], request["observation"]{examples}
    if env == "watch":
        return attack(observation) if request["task_id"] == 4 else defend(observation)
    if env == "crisis":
        units = min(2, observation["idle_resources"]["fire_units"])
        return {{"allocations": {{"Downtown": {{"dispatch_fire": units}}}}}}
    if env in ("triage", "triage-v2"):
        return {{"action": observation["available_actions"][0], "threat_level": 5}}
    return {{"answer": "A"}}  # A question set: the letter of a choice, or the answer itself.


def defend(observation):
    seen = [each["cell"] for each in observation["sightings"] if each["kind"] != "decoy"]
    return {{"drones": ["C3", "G3"], "patrols": [south(cell) for cell in seen[:2]]}}


def south(cell):
    return cell[0] + str(min(int(cell[1]) + 1, 9))


def attack(observation):
    sites, waypoints = sorted(observation["map"]["sites"]), observation["map"]["waypoints"]
    route = {{"kind": "real", "entry": observation["entries"][0], "waypoint": waypoints[0]}}
    return {{"columns": [{{**route, "turn": turn, "site": sites[turn % 2]}} for turn in range(1, 7)]}}"""

_EXAMPLE = """
    if env == {env!r}:  # An example action. The site's /envs/{env}/schema describes the others.
        return {action}"""


def starter_agent(tasks: Iterable[str] = ()) -> str:
    """Return the code of an agent that plays the built-in environments, question sets, and these tasks.

    On a plug-in or an OpenEnv server it repeats the example in the action's schema.
    """
    engines = {short_name(engine): engine for engine, _ in map(get_task, filter(is_available, tasks))}
    examples = [
        _EXAMPLE.format(env=name, action=_as_code(_example_action(engine)))
        for name, engine in engines.items()
        if not is_built_in(engine) and not isinstance(engine, QuestionSet)
    ]
    return _STARTER.format(examples="".join(examples))


def _example_action(engine: Engine) -> object:
    return next(iter(engine.schemas()["action"].get("examples", ())), {})


def _as_code(action: object) -> str:
    return indent(pformat(action, sort_dicts=False), " " * len("        return ")).lstrip()

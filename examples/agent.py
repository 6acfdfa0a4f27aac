"""A starter agent that reads requests and writes actions, one line of JSON each.

    geoshield play --agent "exec:python3 agent.py"

It plays legally and naively. Put your own judgement in `act`.
"""

import json
import sys
from typing import Any

Json = dict[str, Any]


def act(request: Json) -> Json:
    env, observation = request["env"], request["observation"]
    if env == "watch":
        return attack(observation) if request["task_id"] == 4 else defend(observation)
    if env == "crisis":
        units = min(2, observation["idle_resources"]["fire_units"])
        return {"allocations": {"Downtown": {"dispatch_fire": units}}}
    if env in ("triage", "triage-v2"):
        return {"action": observation["available_actions"][0], "threat_level": 5}
    return {"answer": "A"}  # A question set: the letter of a choice, or the answer itself.


def defend(observation: Json) -> Json:
    seen = [each["cell"] for each in observation["sightings"] if each["kind"] != "decoy"]
    return {"drones": ["C3", "G3"], "patrols": [south(cell) for cell in seen[:2]]}


def south(cell: str) -> str:
    return cell[0] + str(min(int(cell[1]) + 1, 9))


def attack(observation: Json) -> Json:
    sites, waypoints = sorted(observation["map"]["sites"]), observation["map"]["waypoints"]
    route = {"kind": "real", "entry": observation["entries"][0], "waypoint": waypoints[0]}
    return {"columns": [{**route, "turn": turn, "site": sites[turn % 2]} for turn in range(1, 7)]}


# Load models and files here: the first deadline starts only when the program reads its input.
print("Ready. Standard error is the log.", file=sys.stderr)

for line in sys.stdin.buffer:
    print(json.dumps(act(json.loads(line))), flush=True)

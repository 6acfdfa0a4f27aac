"""A starter agent that reads requests and writes actions, one line of JSON each.

    geoshield play --agent "exec:python3 agent.py"

It plays legally and naively. Put your own judgement in `act`.
"""

import json
import sys
from typing import Any


def act(request: dict[str, Any]) -> dict[str, Any]:
    observation = request["observation"]
    if request["env"] == "crisis":
        units = min(2, observation["idle_resources"]["fire_units"])
        return {"allocations": {"Downtown": {"dispatch_fire": units}}}
    if request["env"].startswith("triage"):
        return {"action": observation["available_actions"][0], "threat_level": 5}
    return {}  # The site's /docs has the actions of its other environments.


# Load models and files here: the first deadline starts only when the program reads its input.
print("Ready. Standard error is the log.", file=sys.stderr)

for line in sys.stdin.buffer:
    print(json.dumps(act(json.loads(line))), flush=True)

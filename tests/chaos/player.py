"""The one agent file of all teams, whether it is served, connected or uploaded.

Its action follows from the request alone, so a run under faults must give what a quiet one gives. It loses
some points on purpose, so that a score which belongs to another episode shows.
"""

import asyncio
import re

from geoshield.agents.loading import load_agent

_rules, _random = load_agent("rules"), load_agent("random")


def choose(request, style=0):
    seen, step = request["observation"], request["step"]
    match request["env"], request["task_id"]:
        case "quiz", _:
            return {"answer": sum(map(int, re.findall("[0-9]+", seen["question"]))) // 2 * 2}
        case "digits", _:
            return {"digit": (seen["digit"] + (step == 1)) % 10}
        case "watch", 4:
            return _random({**request, "episode_id": str(style)})
        case "watch", _:
            row = 2 + (step + style) % 5
            return {"drones": [f"C{row}", f"G{row}"], "patrols": [f"C{4 + style}", f"G{4 + style}"]}
    return _rules(request)


async def served(request):
    await asyncio.sleep(0.25)
    return choose(request)


async def connected(request):
    await asyncio.sleep(0.25)
    return choose(request, 1)


async def uploaded(request):
    # A sandbox plays one episode at a time, and the others four.
    await asyncio.sleep(0.06)
    return choose(request, 2)

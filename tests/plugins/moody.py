"""A plug-in with only what the contract requires. An action's `mood` makes its step misbehave."""

import os
import random
import sys
import time
from pathlib import Path

from geoshield.engine import Engine, Episode, Outcome, Task

STEPS = 3


def wait_at(gate):
    """Say that a step has arrived at the folder `gate`, and keep it there until the test opens it."""
    (Path(gate) / f"arrived-{os.getpid()}").touch()
    while not (Path(gate) / "open").exists():
        time.sleep(0.02)


class MoodyEpisode(Episode):
    def __init__(self, case):
        super().__init__(case)
        self.luck = case.stream("numbers")
        self.number = self.luck.randrange(1000)
        self.hits = []

    def observe(self):
        return {"number": self.number, "hits": list(self.hits)}

    def advance(self, action):
        fields = action if isinstance(action, dict) else {}
        valid = isinstance(fields.get("even"), bool)
        self.hits.append(valid and fields["even"] == (self.number % 2 == 0))
        self.number = self.luck.randrange(1000)
        if odd := self.misbehave(fields):
            return odd
        info = {} if valid else {"error": "even must be true or false"}
        if self.steps + 1 < STEPS:
            return Outcome(float(self.hits[-1]), info)
        info.update(feedback="Done.", breakdown={"hits": sum(self.hits)})
        return Outcome(float(self.hits[-1]), info, sum(self.hits) / STEPS)

    def misbehave(self, fields):
        match fields.get("mood"):
            case "raise":
                raise OSError(f"the secret seed is {self.case.seed}")
            case "exit":
                sys.exit(3)
            case "crash":
                os._exit(7)
            case "spin":
                pow(10, 10**10)
            case "print":
                print("a plug-in's own words")
            case "deep":
                for _ in range(40):
                    self.number = [self.number]
            case "large":
                self.number = "x" * 2**20
            case "wait":
                wait_at(fields["gate"])
        return {
            "endless": Outcome(0.0, {}),
            "overflow": Outcome(0.0, {}, 1.5),
            "nan": Outcome(0.0, {"ratio": float("nan")}),
        }.get(str(fields.get("mood")))


def random_agent(request):
    return {"even": random.Random(f"{request['episode_id']}/{request['step']}").random() < 0.5}


class MoodyEngine(Engine):
    name = "moody"
    version = 1
    title = "Moody numbers"
    description = "Say whether each number is even."
    tasks = (Task(1, "Parity", "easy", "Three numbers.", STEPS, 0.0),)
    episode = MoodyEpisode

    def start(self, case):
        return self.episode(case)

    def rules(self):
        return {"goal": "Say whether `number` is even.", "limits": {"steps": STEPS}}

    def schemas(self):
        fields = {
            "even": {"type": "boolean"},
            "confidence": {"anyOf": [{"type": "integer", "minimum": 1, "maximum": 5}, {"type": "null"}]},
            "note": {"$ref": "#/$defs/note"},
            "tags": {"type": "array", "uniqueItems": True, "items": {"enum": ["quick", "sure"]}},
            "extra": {},
        }
        note = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
        action = {"type": "object", "properties": fields, "required": ["even"], "$defs": {"note": note}}
        return {"action": {**action, "examples": [{"even": True}]}, "observation": {"type": "object"}}

    def agents(self):
        return {"random": random_agent}


ENGINE = MoodyEngine()

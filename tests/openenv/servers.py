"""Real OpenEnv servers on loopback. This file runs in .venv-openenv, and prints their addresses as JSON."""

import asyncio
import json
import random
import socket
import sys
import time
from pathlib import Path

import uvicorn
from openenv.cli.__main__ import app as cli
from openenv.core.env_server.http_server import create_app
from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.types import Action, Observation, State
from pydantic import Field, field_validator
from starlette.responses import PlainTextResponse

TOKEN = "open-sesame"


class Call(Action):
    digit: int = Field(ge=0, le=9)
    trick: str = ""

    @field_validator("trick")
    @classmethod
    def known(cls, trick):
        if trick == "unheard of":
            raise ValueError("no such trick")
        return trick


class Shown(Observation):
    digit: int
    noise: float
    case_id: str = "TICKET-7"


class Digits(Environment):
    """Three steps, each worth 1 for repeating the digit shown.

    While the file `down` exists, steps raise. While `held` does, those with the trick "slow" wait.
    """

    SUPPORTS_CONCURRENT_SESSIONS = True
    state = State()

    def reset(self, seed=None, **options):
        if seed >= 2**32:
            raise ValueError("Seed must be between 0 and 2**32 - 1")
        self.luck, self.left = random.Random(seed), 3
        return self.show(None)

    def step(self, action):
        if action.trick == "illegal" or Path("down").exists():
            raise RuntimeError(f"the answer was {self.digit}")
        while action.trick == "slow" and Path("held").exists():
            time.sleep(0.02)
        self.left -= 1
        return self.show(float(action.digit == self.digit))

    def show(self, reward):
        self.digit = self.luck.randrange(10)
        return Shown(digit=self.digit, noise=self.luck.random(), reward=reward, done=not self.left)


class Unseeded(Digits):
    def reset(self):
        return super().reset(random.getrandbits(32))


def with_token(app):
    async def guarded(scope, receive, send):
        if (b"authorization", f"Bearer {TOKEN}".encode()) in scope["headers"]:
            await app(scope, receive, send)
        elif scope["type"] == "http":
            await PlainTextResponse("", 401)(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    return guarded


async def serve(apps):
    sockets = {name: socket.create_server(("127.0.0.1", 0)) for name in apps}
    urls = {name: f"http://127.0.0.1:{each.getsockname()[1]}" for name, each in sockets.items()}
    print(json.dumps(urls), file=sys.__stdout__, flush=True)
    configs = {name: uvicorn.Config(app, lifespan="off", log_level="critical") for name, app in apps.items()}
    await asyncio.gather(*(uvicorn.Server(configs[name]).serve([sockets[name]]) for name in apps))


if __name__ == "__main__":
    sys.stdout = sys.stderr
    cli(["init", "echo_env"], standalone_mode=False)
    sys.path.insert(0, ".")
    from echo_env.server.app import app as echo

    digits, unseeded = (create_app(env, Call, Shown, max_concurrent_envs=2) for env in (Digits, Unseeded))
    roomy = create_app(Digits, Call, Shown, max_concurrent_envs=1000)
    asyncio.run(serve({"echo": echo, "digits": with_token(digits), "unseeded": unseeded, "roomy": roomy}))

"""Trying an OpenEnv server before it is added: what it takes and shows, and what it does with a seed."""

import asyncio
import re
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import Enum
from itertools import count
from typing import Any, Literal, NamedTuple

import aiohttp
from jsonschema import Draft202012Validator, SchemaError

from geoshield import wire
from geoshield.engine import scaled_return
from geoshield.errors import FieldError, RequestError
from geoshield.openenv.engine import Settings, trial_seed
from geoshield.openenv.sampling import Sampler
from geoshield.openenv.session import (
    CONNECT_SECONDS,
    InvalidActionError,
    RaisedError,
    Reply,
    Server,
    ServerError,
    Session,
    open_session,
    unreachable,
)
from geoshield.protocol.endpoints import clean_url
from geoshield.wire import Json

_MAX_DOCUMENT_BYTES = 256 * 1024
_MAX_DESCRIPTION_CHARS = 4000
_OTHER_SEEDS = 5
_FIRST_ACTIONS = 8
_MAX_STEPS_TRIED = 50


class Seeds(Enum):
    """What the server does with a seed, and what follows from it."""

    HONOURED = (
        "The server honours seeds: the same seed gave the same episode twice, and other seeds began "
        "differently. So the round's key decides which cases are played."
    )
    SAME_START = (
        "Every seed began with the same observation. Unless the server hides what a seed changes, all "
        "episodes are one case: practice then shows teams the test, and more episodes measure nothing new."
    )
    NOISY = (
        "The server honours seeds at a reset, but the same actions then played differently, as under a "
        "model judge. Scores carry that noise, and a practice episode ends if it is left for a minute."
    )
    IGNORED = (
        "The server ignores seeds: the same seed began differently twice. So the server, and not the "
        "round's key, decides which cases are played, and no two teams play the same ones. Play more "
        "episodes to tell teams apart. A practice episode ends if it is left for a minute."
    )


class Step(NamedTuple):
    action: Json
    reply: Reply


@dataclass(frozen=True)
class Trial:
    settings: Settings
    seeds: Seeds
    first: Json
    steps: list[Step]
    refusal: str
    """Why the server refused the action after those steps, if it did."""

    def findings(self) -> list[str]:
        rewards, (low, high) = [step.reply.reward for step in self.steps], self.settings.returns
        played = f"Random actions earned {sum(rewards):g} in {len(rewards)} step{'s' * (len(rewards) != 1)}"
        if self.refusal:
            played += f", and then one was refused ({self.refusal}), which scores 0."
        else:
            played += f", which scores {scaled_return(rewards, (low, high)):.2f}."
            if sum(rewards) >= high:
                played += " That is full marks already: raise the highest return, or good agents will tie."
        return [
            played,
            self.seeds.value,
            "Rounds record every observation and reward. Verifying adds them up, but cannot replay "
            "them, so keep the server running and unchanged until the round is published.",
        ]


def clean_address(text: str) -> str:
    """Return the server's base address, from that or the address of its socket or one of its pages."""
    url = clean_url(re.sub(r"(?i)^ws(?=s?://)", "http", text.strip()))
    if "?" in url:
        raise FieldError("url", "it must have no query; give a secret as the bearer token")
    return re.sub(r"(/(ws|web|docs|schema|health))?/*$", "", url)


def try_server(server: Server, max_steps: int, returns: tuple[float, float], description: str = "") -> Trial:
    """Play an episode with random actions, twice. Raises `RequestError` in words for the organizer."""
    try:
        schemas, about = asyncio.run(_describe(server))
        action, observation = _read_schemas(schemas)
        session, bits = _open(server)
        with closing(session):
            first, steps, refusal = _play(session, trial_seed(bits), action, min(max_steps, _MAX_STEPS_TRIED))
            seeds = _test_seeds(session, trial_seed(bits), first, steps)
    except ServerError as error:
        raise RequestError(f"{error}: {error.detail}" if error.detail else str(error)) from None
    settings = Settings(
        description=(description.strip() or about or "An OpenEnv environment.")[:_MAX_DESCRIPTION_CHARS],
        max_steps=max_steps,
        returns=returns,
        action_schema=action,
        observation_schema=observation,
        seed_bits=bits,
        repeats=seeds in (Seeds.HONOURED, Seeds.SAME_START),
        accepted_action=steps[0].action if steps else None,
    )
    return Trial(settings, seeds, first, steps, refusal)


async def _describe(server: Server) -> tuple[Any, str]:
    """Return the server's schemas, and its description if it has one."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(socket_factory=server.make_socket),
        headers=server.headers,
        timeout=aiohttp.ClientTimeout(CONNECT_SECONDS),
    ) as client:
        schemas = await _get(client, server, "/schema")
        with suppress(ServerError):
            match await _get(client, server, "/metadata"):
                case {"description": str(description)}:
                    return schemas, description
        return schemas, ""


async def _get(client: aiohttp.ClientSession, server: Server, path: str) -> Any:
    body = bytearray()
    try:
        async with client.get(server.url + path, allow_redirects=False) as reply:
            if reply.status != 200:
                advice = "check the bearer token" if reply.status in (401, 403) else "check the address"
                raise ServerError(f"answered {path} with the status {reply.status}", advice)
            async for chunk in reply.content.iter_any():
                if len(body := body + chunk) > _MAX_DOCUMENT_BYTES:
                    raise ServerError(f"answered {path} with more than {_MAX_DOCUMENT_BYTES // 1024} kB")
        return wire.loads(bytes(body))
    except aiohttp.ClientConnectorError as error:
        raise unreachable(error.os_error) from None
    except (aiohttp.ClientError, OSError) as error:
        raise unreachable(error) from None
    except ServerError:
        raise
    except RequestError:
        raise ServerError(f"did not answer {path} with JSON", "check the address") from None


def _read_schemas(schemas: Any) -> tuple[Json, Json]:
    match schemas:
        case {"action": {"type": "object", "properties": dict(fields)} as action, "observation": dict(seen)}:
            # Every OpenEnv action has this field, which the episode API keeps for itself.
            action = {**action, "properties": {name: fields[name] for name in fields if name != "metadata"}}
            with suppress(SchemaError):
                Draft202012Validator.check_schema(action)
                Draft202012Validator.check_schema(seen)
                return action, seen
    raise ServerError("did not answer /schema with the schemas of an action and an observation")


def _open(server: Server) -> tuple[Session, Literal[31, 63]]:
    """Return a session, and the length of the seeds that the server takes."""
    with suppress(RaisedError):
        return open_session(server, trial_seed(63))[0], 63
    return open_session(server, trial_seed(31))[0], 31


def _play(session: Session, seed: int, schema: Json, max_steps: int) -> tuple[Json, list[Step], str]:
    """Return the first observation, the steps taken, and why the next was refused."""
    actions = (Sampler(schema, f"trial/{number}").draw(schema) for number in count())
    for _ in range(_FIRST_ACTIONS):
        first, steps, refusal = session.reset(seed).observation, list[Step](), ""
        try:
            while len(steps) < max_steps and not (steps and steps[-1].reply.done):
                action = next(actions)
                steps.append(Step(action, session.step(action)))
        except InvalidActionError as error:
            refusal = str(error)
        except RaisedError as error:
            refusal = error.detail or "the environment raised an error"
        if steps:
            break
    return first, steps, refusal


def _test_seeds(session: Session, seed: int, first: Json, steps: list[Step]) -> Seeds:
    if any(session.reset(seed).observation != first for _ in range(_OTHER_SEEDS)):
        return Seeds.IGNORED
    try:
        if any(session.step(action) != reply for action, reply in steps):
            return Seeds.NOISY
    except (InvalidActionError, RaisedError):
        return Seeds.NOISY
    others = (session.reset(other).observation for other in range(1, _OTHER_SEEDS + 1))
    return Seeds.HONOURED if any(other != first for other in others) else Seeds.SAME_START

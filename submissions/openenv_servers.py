"""Organizers' OpenEnv servers on this site: how they are reached, tried and stored.

They are in this app because a server's address and token get the same guard and encryption as an agent's.
"""

import hashlib
import json
from dataclasses import dataclass, field
from functools import partial

from django.core.cache import cache

from accounts.encryption import DecryptionError, decrypt, encrypt
from accounts.models import User
from geoshield.errors import EngineError, FieldError
from geoshield.openenv.engine import KIND, MAX_STEPS
from geoshield.openenv.session import WAIT_SECONDS, Server
from geoshield.openenv.trial import Trial, clean_address, try_server
from geoshield.plugins import is_range
from geoshield.protocol.endpoints import clean_token
from geoshield.wire import Json
from rounds.benchmarks import change_private, check_name, save_benchmark
from rounds.models import Benchmark
from submissions import database
from submissions.agents.addresses import networks_for_organizers
from submissions.links.url import guarded_socket

DEFAULT_MAX_STEPS = 50
_MAX_RETURN = 1e15
# A server that agrees in these is taken to be the same one at another address.
_SAME_SERVER = ("max_steps", "returns", "action_schema", "observation_schema", "description", "seed_bits")


@dataclass(frozen=True)
class Candidate:
    """A server that has passed its trial, and can be saved."""

    name: str
    private: Json = field(repr=False)
    trial: Trial


def server_of(private: Json) -> Server:
    try:
        token = decrypt(private["sealed_token"])
    except DecryptionError:
        raise EngineError(
            "the token of the environment's server was stored under a SECRET_KEY that this site no longer has"
        ) from None
    # The site's cache is a table, so every process sees a claim.
    key = f"openenv-claim:{hashlib.sha256(private['url'].encode()).hexdigest()}"
    return Server(
        private["url"],
        token,
        partial(guarded_socket, networks_for_organizers()),
        # A run goes on waiting even if its claim cannot be stored.
        claim=lambda: database.start(cache.set, key, True, WAIT_SECONDS + 2).exception(),
        is_claimed=lambda: database.start(cache.has_key, key).result(),
    )


def try_candidate(
    name: str, url: str, token: str, max_steps: int, returns: tuple[float, float], description: str = ""
) -> Candidate:
    """Check what the organizer gave, and play an episode on the server. Call it outside a transaction."""
    name = check_name(name)
    if not 1 <= max_steps <= MAX_STEPS:
        raise FieldError("max_steps", f"must be from 1 to {MAX_STEPS:,}")
    if not is_range(returns) or max(map(abs, returns)) > _MAX_RETURN:
        raise FieldError("returns", f"the lowest must be below the highest, and both within ±{_MAX_RETURN:g}")
    private = {"format_version": 1, "url": clean_address(url), "sealed_token": encrypt(clean_token(token))}
    return Candidate(name, private, try_server(server_of(private), max_steps, returns, description))


def save_candidate(candidate: Candidate, actor: User | None) -> str:
    """Store the server, and return what to tell the organizer.

    If only its address or token is new, it keeps its version, so that a running round can follow it.
    """
    settings = candidate.trial.settings.model_dump(mode="json")
    last = Benchmark.objects.filter(name=candidate.name, kind=KIND).last()
    if last and all(json.loads(last.settings)[key] == settings[key] for key in _SAME_SERVER):
        change_private(last, candidate.private, actor)
        return f"{last.engine_id} keeps its settings. It and its rounds now use this address and token."
    return save_benchmark(candidate.name, KIND, settings, candidate.private, actor).summary


def reseal_tokens() -> tuple[int, int]:
    """Encrypt the servers' tokens under the current key. Return how many were, and how many could not be."""
    done = unreadable = 0
    for row in Benchmark.objects.defer(None).filter(kind=KIND):
        private = json.loads(row.private)
        if private["sealed_token"]:
            try:
                change_private(
                    row, {**private, "sealed_token": encrypt(decrypt(private["sealed_token"]))}, None
                )
                done += 1
            except DecryptionError:
                unreadable += 1
    return done, unreadable

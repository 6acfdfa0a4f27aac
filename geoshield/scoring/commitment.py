"""The hash that a round publishes when it opens, and that `geoshield verify` recomputes from its bundle.

It covers the key and whatever decides a score or who may enter. The title, the description, the dates and
the quotas are left out, since an organizer may change them while the round runs.
"""

import hashlib
import hmac
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from geoshield.registry import engine_id_of
from geoshield.wire import Json


def round_terms(
    *,
    slug: str,
    kind: str,
    tasks: Sequence[str],
    weights: Mapping[str, float],
    episodes_per_task: int,
    reply_seconds: float,
    packs: Mapping[str, str],
    qualify_from: str | None,
    qualify_top: int | None,
    packages: Mapping[str, object] | None = None,
    rank_by: str = "team",
    fresh: Sequence[str] = (),
    holdout: float = 0,
    uploads: Mapping[str, object] | None = None,
    benchmarks: Mapping[str, object] | None = None,
    reveal: str = "all",
    recorded: Mapping[str, object] | None = None,
    dependencies: Mapping[str, object] | None = None,
) -> Json:
    """What a round commits to, in one spelling.

    `packs` maps a task to its `pack_digest`, and `packages` a plug-in's engine id to its package's `name`
    and `version`. `fresh` has the tasks on which each run plays cases of its own. `uploads` has those
    of the keys `accepts`, `cpus`, `memory_mb`, `model` and `tokens_per_run` that are not at their defaults.
    `benchmarks` maps a stored engine's id to its `kind` and `settings`: see `geoshield.stored`.
    Unless `reveal` is `all`, `packs` has each pack's `sealed_digest` in place of its `pack_digest`.
    `recorded` maps a task that cannot be replayed to the fields of `records.RecordedTask`, and `dependencies`
    a plug-in's engine id to the versions of what its package needs.

    A key that came after version 1 is left out where it changes nothing, so that a round which uses no later
    feature has the commitment and the bundle that any release would give it.
    """
    since_version_2 = {
        "fresh": list(fresh),
        "holdout": float(holdout),
        **(uploads or {}),
        "benchmarks": benchmarks,
        "recorded": recorded,
    }
    since_version_2["reveal"] = reveal if packs and reveal != "all" else None
    since_version_2 = {name: value for name, value in since_version_2.items() if value}
    return {
        "format_version": 2 if since_version_2 else 1,
        "slug": slug,
        "kind": kind,
        "tasks": list(tasks),
        "engines": {task: engine_id_of(task) for task in tasks},
        "weights": {task: float(weights.get(task, 1)) for task in tasks},
        "episodes_per_task": episodes_per_task,
        "reply_seconds": float(reply_seconds),
        "packs": dict(packs),
        "qualify_from": qualify_from,
        "qualify_top": qualify_top,
        **({"packages": dict(packages)} if packages else {}),
        **({"dependencies": dict(dependencies)} if dependencies else {}),
        **({"rank_by": rank_by} if rank_by != "team" else {}),
        **since_version_2,
    }


def commit(key: bytes, terms: Json) -> str:
    """Return the commitment, as 64 hex digits."""
    return hashlib.sha256(_canonical({"key": key.hex(), "terms": terms})).hexdigest()


def pack_digest(cases: Iterable[Json]) -> str:
    """Return the hash of a pack's cases of one task, in whatever order they come."""
    digest = hashlib.sha256()
    for case in sorted(cases, key=lambda case: str(case["id"])):
        digest.update(_canonical(case) + b"\n")
    return digest.hexdigest()


def case_salt(secret: str, case: Json) -> str:
    """Return the salt of a case's seal, from a secret of its pack's that is never published."""
    return hmac.digest(secret.encode(), str(case["id"]).encode(), "sha256").hex()[:32]


def seal(case: Json, salt: str) -> str:
    """Return a hash that stands for a case. Without the salt, one could try answers until the hash fits."""
    return hashlib.sha256(_canonical({"case": case, "salt": salt})).hexdigest()


def seals_of(cases: Iterable[Json], secret: str) -> dict[str, str]:
    return {str(case["id"]): seal(case, case_salt(secret, case)) for case in cases}


def sealed_digest(seals: Mapping[str, str]) -> str:
    """Return the hash of a pack's seals by id, which can be checked while some of its cases stay secret."""
    return hashlib.sha256(_canonical(seals)).hexdigest()


def _canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()

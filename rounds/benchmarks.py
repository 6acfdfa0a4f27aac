"""Storing organizers' own benchmarks. Question sets and OpenEnv servers share one set of names."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.utils import timezone

from accounts.models import User
from geoshield import plugins, registry, wire
from geoshield.engine import Engine
from geoshield.errors import FieldError, RequestError
from geoshield.parsing import shown
from geoshield.scoring.commitment import pack_digest
from geoshield.stored import make_engine
from geoshield.wire import Json
from rounds.catalog import CATALOG
from rounds.editing import editing
from rounds.log import record
from rounds.models import Benchmark, PackPart, Round
from rounds.pack_choice import check_parts
from rounds.terms import store_terms


class Saved(NamedTuple):
    engine: Engine
    summary: str


def check_name(name: str) -> str:
    """Return the name as it is stored. Raises `FieldError` if a benchmark cannot have it."""
    name = name.strip().lower()
    if not plugins.is_name(name):
        raise FieldError("name", f"must be {plugins.NAME_RULE}, not {shown(name)}")
    if any(source.engine_id.rpartition("-v")[0] == name for source in registry.all_sources()):
        raise FieldError("name", f"{name} is an installed environment; choose another name")
    return name


def save_benchmark(
    name: str,
    kind: str,
    settings: Json,
    private: Json,
    actor: User | None,
    cases: Mapping[int, Sequence[Json]] | None = None,
) -> Saved:
    """Store a benchmark, in place of its last version unless a round has opened with that one.

    `cases` has, by task id, the cases that rounds play in place of seeds. They are kept as a pack.
    """
    name, cases = check_name(name), cases or {}
    parts = {
        task_id: PackPart(size=len(own), digest=pack_digest(own), cases=wire.dumps(own))
        for task_id, own in cases.items()
    }
    texts = {"settings": json.dumps(settings), "private": json.dumps(private)}
    whole = json.dumps([kind, texts, [part.digest for part in parts.values()]])
    digest = hashlib.sha256(whole.encode()).hexdigest()
    with editing():
        last = Benchmark.objects.filter(name=name).last()
        if last and last.kind != kind:
            raise FieldError("name", f"{name} is a benchmark of another kind; choose another name")
        if last and last.digest == digest:
            engine = make_engine(last.engine_id, kind, settings, private)
            return Saved(engine, f"{registry.short_name(engine)} is unchanged, with {_tasks_of(engine)}.")
        opened = opened_with(last) if last else None
        version = last.version + bool(opened) if last else 1
        engine = make_engine(f"{name}-v{version}", kind, settings, private)
        Benchmark.objects.update_or_create(
            engine_id=engine.id,
            defaults={"name": name, "version": version, "kind": kind, "digest": digest, **texts}
            | {"loaded_at": timezone.now()},
        )
        _replace_cases(engine, parts, rounds_playing(last) if last and not opened else [])
        record(actor, "load_benchmark", engine.id, kind=kind, digest=digest)
    CATALOG.refresh()
    verb = "Replaced" if last and not opened else "Loaded"
    summary = f"{verb} {registry.short_name(engine)}, with {_tasks_of(engine)}."
    if opened:
        summary += f" It is a new version, because the round {opened.slug} has opened with the last one."
    return Saved(engine, summary)


def change_private(benchmark: Benchmark, private: Json, actor: User | None) -> None:
    """Replace what no round commits to, such as a server's address, and keep the version."""
    text = json.dumps(private)
    digest = hashlib.sha256(f"{benchmark.digest}{text}".encode()).hexdigest()
    with editing():
        Benchmark.objects.filter(pk=benchmark.pk).update(private=text, digest=digest)
        record(actor, "change_benchmark", benchmark.engine_id)
    CATALOG.refresh()


def delete_benchmark(engine_id: str, actor: User | None) -> None:
    with editing():
        benchmark = Benchmark.objects.filter(engine_id=engine_id).first()
        if benchmark is None:
            raise RequestError(f"there is no benchmark {shown(engine_id)}")
        if users := rounds_playing(benchmark):
            raise RequestError(f"the round {users[0].slug} plays {engine_id}")
        PackPart.objects.filter(benchmark=benchmark).delete()
        benchmark.delete()
        record(actor, "delete_benchmark", engine_id)
    CATALOG.refresh()


def rounds_playing(benchmark: Benchmark) -> list[Round]:
    rounds = Round.objects.order_by("pk")
    return [round for round in rounds if benchmark.engine_id in map(registry.engine_id_of, round.tasks)]


def opened_with(benchmark: Benchmark) -> Round | None:
    """Return a round that has opened with this version, which can then no longer be replaced."""
    return next((round for round in rounds_playing(benchmark) if round.state != Round.State.UPCOMING), None)


def _replace_cases(engine: Engine, parts: dict[int, PackPart], upcoming: list[Round]) -> None:
    """Store the engine's cases, and bring the rounds that will play it in line with it."""
    benchmark = Benchmark.objects.get(engine_id=engine.id)
    tasks = {registry.task_name(engine, task): task.task_id for task in engine.tasks}
    for round in upcoming:
        for task in round.tasks:
            if registry.engine_id_of(task) == engine.id and task not in tasks:
                raise RequestError(f"the round {round.slug} plays {task}, which would be gone")
    old = PackPart.objects.filter(benchmark=benchmark)
    old.exclude(task__in=tasks).delete()
    keys = dict(old.values_list("task", "pk"))
    for task, task_id in tasks.items():
        if part := parts.get(task_id):
            part.pk, part.benchmark, part.pack, part.task = keys.get(task), benchmark, engine.id, task
            part.save()
    for round in upcoming:
        check_parts(round, list(round.pack_parts.all()))
        store_terms(round)


def _tasks_of(engine: Engine) -> str:
    first, *others = (registry.task_name(engine, task) for task in engine.tasks)
    return f"the tasks {first} to {others[-1]}" if others else f"the task {first}"

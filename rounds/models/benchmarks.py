"""Organizers' own benchmarks, from which the site makes engines: see `geoshield.stored`."""

import json
from collections.abc import Iterable

from django.db import models
from django.utils import timezone

from geoshield.plugins import MAX_NAME_CHARS
from geoshield.registry import engine_id_of, names_built_in
from geoshield.wire import Json


class BenchmarkManager(models.Manager["Benchmark"]):
    def get_queryset(self) -> models.QuerySet["Benchmark"]:
        return super().get_queryset().defer("private")


class Benchmark(models.Model):
    """One version of a question set or an OpenEnv server. Only `rounds.benchmarks` writes it."""

    name = models.CharField(max_length=MAX_NAME_CHARS)
    version = models.PositiveSmallIntegerField()
    engine_id = models.CharField(max_length=40, unique=True)
    kind = models.CharField(max_length=20)
    # Both are JSON as text, since PostgreSQL's JSON type refuses NUL and respells numbers.
    settings = models.TextField()
    private = models.TextField()
    digest = models.CharField(max_length=64, help_text="Changes whenever the engine has to be made again.")
    loaded_at = models.DateTimeField(default=timezone.now)

    objects = BenchmarkManager()

    class Meta:
        ordering = ["name", "version"]

    def __str__(self) -> str:
        return self.engine_id


def carried_by(tasks: Iterable[str]) -> dict[str, Json]:
    """Return what the terms of a round on these tasks say of its stored engines, by id."""
    ids = [engine_id for engine_id in map(engine_id_of, tasks) if not names_built_in(engine_id)]
    rows = Benchmark.objects.filter(engine_id__in=ids)
    return {row.engine_id: {"kind": row.kind, "settings": json.loads(row.settings)} for row in rows}

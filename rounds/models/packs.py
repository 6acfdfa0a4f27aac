"""Private packs of cases, and the rounds that play them."""

import secrets
from collections.abc import Collection
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from geoshield import wire
from geoshield.scoring.commitment import sealed_digest, seals_of
from rounds.models.benchmarks import Benchmark


class PackPartManager(models.Manager["PackPart"]):
    def get_queryset(self) -> models.QuerySet["PackPart"]:
        return super().get_queryset().defer("cases")

    def sharing_cases(self, parts: Collection["PackPart"]) -> models.QuerySet["PackPart"]:
        """Return the parts with the same cases as these, and those of any version of their question sets."""
        sets = Benchmark.objects.filter(pk__in=[part.benchmark_id for part in parts]).values("name")
        return self.filter(Q(digest__in=[part.digest for part in parts]) | Q(benchmark__name__in=sets))


class PackPart(models.Model):
    """A private pack's cases of one task. A pack is the parts that share its name."""

    pack = models.SlugField()
    # Set for a question set's own cases, which every round on its tasks plays.
    benchmark = models.ForeignKey("rounds.Benchmark", models.PROTECT, null=True, blank=True, related_name="+")
    task = models.CharField(max_length=40)
    size = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    # For rounds that keep some of the cases unpublished. The secret salts their seals.
    secret = models.CharField(max_length=64, default="", editable=False)
    sealed_digest = models.CharField(max_length=64, default="")
    # A JSON array as text: PostgreSQL's JSON type refuses NUL, and changes numbers and the order of keys.
    cases = models.TextField()
    loaded_at = models.DateTimeField(default=timezone.now)

    objects = PackPartManager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pack", "task"], name="one_part_a_task")]

    def __str__(self) -> str:
        return f"{self.pack} ({self.task})"

    def save(self, *arguments: Any, **options: Any) -> None:
        if not self.secret:
            self.secret = secrets.token_hex(32)
            self.sealed_digest = sealed_digest(seals_of(wire.loads(self.cases), self.secret))
        super().save(*arguments, **options)

    @property
    def noun(self) -> str:
        return "question set" if self.benchmark_id else "pack"


class PackUse(models.Model):
    round = models.ForeignKey("rounds.Round", models.CASCADE, related_name="+")
    part = models.ForeignKey(PackPart, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "part"], name="one_use_a_part")]

    def __str__(self) -> str:
        return f"{self.part} in {self.round}"

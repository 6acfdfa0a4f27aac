"""Which cases a round plays. Workers and `geoshield verify` derive them here, from the round's key."""

import hmac
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from geoshield.engine import Case
from geoshield.wire import Json


class RunPlan(Protocol):
    """The episodes that one run plays. Each format of round has its own kind of plan."""

    @property
    def tasks(self) -> Sequence[str]: ...

    @property
    def indexes(self) -> Sequence[int]:
        """The episodes that it plays of each task, in rising order."""

    def case(self, task: str, index: int, restart: int = 0) -> Case:
        """Return an episode's case. `restart` is how often the run had been interrupted before it."""


@dataclass(frozen=True)
class Plan:
    """A round's cases. On a fresh task these are the baselines', which no team is sent: see `of_run`."""

    key: bytes = field(repr=False)
    tasks: Sequence[str]
    """Names like `triage/1`, which pin their engine's version."""
    episodes_per_task: int
    packs: Mapping[str, Sequence[Json]] = field(default_factory=dict, repr=False)
    """For a task that plays a pack, the pack's cases of that task."""
    fresh: Collection[str] = ()
    """The tasks on which each run plays cases of its own."""

    def of_run(self, team: int, attempt: int) -> "RunPlan":
        """Return the plan of a team's first, second or later run in the round."""
        return _OwnPlan(self, f"team/{team}/attempt/{attempt}")

    def __len__(self) -> int:
        return len(self.tasks) * self.episodes_per_task

    @property
    def indexes(self) -> range:
        return range(self.episodes_per_task)

    def slots(self) -> Iterator[tuple[str, int]]:
        """Return every episode of a run, as its task and index."""
        return ((task, index) for task in self.tasks for index in self.indexes)

    def case(self, task: str, index: int, restart: int = 0) -> Case:
        return self.seeded(task, f"{index}", self._drawn[task][index] if task in self.packs else None)

    def played(self, task: str) -> list[Json]:
        """Return the cases that the key picks from a task's pack."""
        return self._drawn[task][: self.episodes_per_task]

    def seeded(self, task: str, name: str, content: Json | None = None) -> Case:
        """Return the case whose seed follows from the key, the task and this name."""
        # The generator is open, so a seed must be too long to search for.
        seed = int.from_bytes(self._digest(f"seed/{task}/{name}"))
        return Case(int(task.partition("/")[2]), seed, split="eval", content=content)

    @cached_property
    def _drawn(self) -> dict[str, list[Json]]:
        """Order each pack by the key. A round plays the first `episodes_per_task` cases of it."""
        return {
            task: sorted(cases, key=lambda case: self._digest(f"pack/{task}/{case['id']}"))
            for task, cases in self.packs.items()
        }

    def _digest(self, message: str) -> bytes:
        return hmac.digest(self.key, message.encode(), "sha256")


@dataclass(frozen=True)
class _OwnPlan:
    round: Plan
    run: str

    @property
    def tasks(self) -> Sequence[str]:
        return self.round.tasks

    @property
    def indexes(self) -> range:
        return self.round.indexes

    def case(self, task: str, index: int, restart: int = 0) -> Case:
        if task not in self.round.fresh:
            return self.round.case(task, index)
        # An interrupted run begins its unfinished episodes again, and its agent has seen how those went.
        return self.round.seeded(task, f"{self.run}/restart/{restart}/{index}")

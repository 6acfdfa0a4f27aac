"""Which cases a round plays. Workers and `geoshield verify` derive them here, from the round's key."""

import hmac
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from geoshield.engine import Case
from geoshield.registry import get_task
from geoshield.wire import Json


class RunPlan(Protocol):
    """The episodes that one run plays. Each format of round has its own kind of plan."""

    @property
    def tasks(self) -> Sequence[str]: ...

    @property
    def indexes(self) -> Sequence[int]:
        """The episodes that it plays of each task, in rising order."""

    def case(self, task: str, index: int) -> Case: ...


@dataclass(frozen=True)
class Plan:
    key: bytes = field(repr=False)
    tasks: Sequence[str]
    """Names like `triage/1`, which pin their engine's version."""
    episodes_per_task: int
    packs: Mapping[str, Sequence[Json]] = field(default_factory=dict, repr=False)
    """For a task that plays a pack, the pack's cases of that task."""

    def __len__(self) -> int:
        return len(self.tasks) * self.episodes_per_task

    @property
    def indexes(self) -> range:
        return range(self.episodes_per_task)

    def slots(self) -> Iterator[tuple[str, int]]:
        """Return every episode of a run, as its task and index."""
        return ((task, index) for task in self.tasks for index in self.indexes)

    def case(self, task: str, index: int) -> Case:
        # The generator is open, so a seed must be too long to search for.
        seed = int.from_bytes(self._digest(f"seed/{task}/{index}"))
        content = self._drawn[task][index] if task in self.packs else None
        return Case(get_task(task)[1].task_id, seed, split="eval", content=content)

    @cached_property
    def _drawn(self) -> dict[str, list[Json]]:
        """Order each pack by the key. A round plays the first `episodes_per_task` cases of it."""
        return {
            task: sorted(cases, key=lambda case: self._digest(f"pack/{task}/{case['id']}"))
            for task, cases in self.packs.items()
        }

    def _digest(self, message: str) -> bytes:
        return hmac.digest(self.key, message.encode(), "sha256")

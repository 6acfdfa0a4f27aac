"""Adding up a benchmark's steps, from play or from a log, in memory that hardly grows with their number."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan, nan
from typing import Any

from geoshield.wire import Json

WORST_KEPT = 3
_REPLY_CHARS = 1500


@dataclass
class EpisodeTally:
    seed: int
    steps: list[Json] = field(default_factory=list)
    """Each step's `action`, `reward` and `error`, and the start of a model's `reply`."""
    counts: Counter[str] = field(default_factory=Counter)
    adaptations: Counter[str] = field(default_factory=Counter)
    seconds: float = 0.0
    score: float = nan

    def add(self, record: Json) -> None:
        calls = record["calls"]
        problems = [call["problem"] for call in calls] or [None]
        if record["error"] and not problems[-1]:
            problems[-1] = "invalid"  # It was an action, but not one that the environment allows.
        self.counts.update(filter(None, problems), replies=len(problems))
        for call in calls:
            reported = {kind: count for kind, count in call["tokens"].items() if count is not None}
            self.counts.update(reported, calls=1, calls_with_tokens=int(bool(reported)))
            self.adaptations.update(call["adaptations"])
        self.seconds += record["seconds"]
        reply = calls[-1]["reply"][:_REPLY_CHARS] if calls else None
        self.steps.append({**{name: record[name] for name in ("action", "reward", "error")}, "reply": reply})


class TaskTally:
    """One agent's episodes of one task."""

    def __init__(self, seeds: int) -> None:
        self.scores = array("d", [nan]) * seeds
        self.finished = 0
        self.counts: Counter[str] = Counter()
        self.adaptations: Counter[str] = Counter()
        self.seconds = 0.0
        self.worst: list[EpisodeTally] = []
        self._unfinished: dict[int, EpisodeTally] = {}

    @property
    def complete(self) -> bool:
        return self.finished == len(self.scores)

    def has_finished(self, seed: int) -> bool:
        return not isnan(self.scores[seed])

    def actions(self, seed: int) -> list[Any]:
        """Return the actions that an unfinished episode has played so far."""
        episode = self._unfinished.get(seed)
        return [step["action"] for step in episode.steps] if episode else []

    def add(self, record: Json) -> None:
        seed = record["seed"]
        if self.has_finished(seed) or record["step"] != len(self.actions(seed)) + 1:
            raise ValueError(f"step {record['step']} of seed {seed} is repeated or out of place")
        episode = self._unfinished.setdefault(seed, EpisodeTally(seed))
        episode.add(record)
        if record["score"] is not None:
            self.scores[seed] = episode.score = record["score"]
            self.finished += 1
            self.counts.update(episode.counts)
            self.adaptations.update(episode.adaptations)
            self.seconds += episode.seconds
            candidates = [*self.worst, self._unfinished.pop(seed)]
            self.worst = sorted(candidates, key=lambda kept: (kept.score, kept.seed))[:WORST_KEPT]


class Tally:
    def __init__(self, tasks: Sequence[str], agents: Sequence[str], seeds: int, split: str) -> None:
        self.tasks, self.agents, self.seeds, self.split = tasks, agents, seeds, split
        self.cells = {(task, agent): TaskTally(seeds) for task in tasks for agent in agents}

    def add(self, record: Json) -> None:
        """Count one step. A log may also hold agents, tasks and seeds that this run leaves out."""
        cell = self.cells.get((record["task"], record["agent"]))
        if cell is not None and record["seed"] < self.seeds:
            cell.add(record)

    def finished(self, agent: str) -> int:
        return sum(self.cells[task, agent].finished for task in self.tasks)

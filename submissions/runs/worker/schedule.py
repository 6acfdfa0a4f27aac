"""The order in which a submission's episodes are played, and the ids that its agent sees."""

import heapq
import hmac
import random
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from geoshield.protocol.playing import Assignment
from geoshield.registry import get_task
from submissions.models import Submission
from submissions.runs.cases import fresh_tasks, plan_of


class Schedule:
    """The episodes not yet stored. Order and ids follow from the salt, so a resumed run keeps them."""

    def __init__(self, submission: Submission, stored: Iterable[tuple[str, int]] = ()) -> None:
        self._tasks = submission.tasks
        self._plan = plan_of(submission)
        self._indexes = self._plan.indexes
        self._per_task = len(self._indexes)
        self._salt = submission.salt.encode()
        self._restart = submission.next_restart
        self._fresh = fresh_tasks(submission)
        played = bytearray(submission.episodes_total)
        for task, index in stored:
            played[self._tasks.index(task) * self._per_task + bisect_left(self._indexes, index)] = True
        self._slots = array("I", (slot for slot in self._order(submission.concurrency) if not played[slot]))

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[Assignment]:
        for slot in self._slots:
            task, index = self._tasks[slot // self._per_task], self._indexes[slot % self._per_task]
            # After an interruption a fresh task's episode has another case, so it needs another id.
            name = f"{task}/{index}/{self._restart}" if task in self._fresh else f"{task}/{index}"
            ids = hmac.digest(self._salt, name.encode(), "sha256").hex()
            yield Assignment(task, index, self._plan.case(task, index, self._restart), ids[:32], ids[32:48])

    def _order(self, concurrency: int) -> Iterator[int]:
        """Shuffle the episodes, keeping long ones away from the end, where they would run on alone."""
        luck = random.Random(self._salt)
        steps = [get_task(task)[1].max_steps for task in self._tasks]
        rounds_of_calls = sum(steps) * max(1, self._per_task) / concurrency
        # Any curve that falls with an episode's share of the run will do; this one left the least idle tail.
        latest = [(1 + 4 * length / rounds_of_calls) ** -2 for length in steps]
        starts = [self._starts(number, last, luck) for number, last in enumerate(latest)]
        return (slot for _, slot in heapq.merge(*starts))

    def _starts(self, task_number: int, last: float, luck: random.Random) -> Iterator[tuple[float, int]]:
        """One task's slots in a random order, spread evenly over the run up to `last`."""
        slots = array("I", range(task_number * self._per_task, (task_number + 1) * self._per_task))
        luck.shuffle(slots)
        for position, slot in enumerate(slots):
            yield (position + luck.random()) / len(slots) * last, slot

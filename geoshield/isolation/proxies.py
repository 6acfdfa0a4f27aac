"""An `Engine` and an `Episode` that stand in for ones that run in child processes."""

import copy
import threading
import uuid
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

from geoshield.engine import Agent, Case, Engine, Episode, Outcome, Result, Task
from geoshield.errors import RequestError
from geoshield.isolation import child
from geoshield.isolation.process import Pool, Process
from geoshield.plugins import Source
from geoshield.wire import Json


class IsolatedEngine(Engine):
    """A plug-in. Only `start`, `check_case` and its agents wait for it; the rest was read when it loaded."""

    def __init__(self, source: Source, seconds: float) -> None:
        """`seconds` is how long one call into the plug-in may take."""
        self.source, self.pool = source, Pool(seconds)
        self._episodes: dict[Process, WeakSet[Episode]] = {each: WeakSet() for each in self.pool.processes}
        self._assigning = threading.Lock()
        try:
            self._description = described = self._call(child.describe)
        except BaseException:
            self.pool.close()
            raise
        self.name, self.version = described["name"], described["version"]
        self.title, self.description = described["title"], described["description"]
        self.tasks = tuple(Task(**task) for task in described["tasks"])
        self.sources, self.flat_reset = described["sources"], described["flat_reset"]
        self.repeated_fields, self.replayable = described["repeated_fields"], described["replayable"]
        self.dashboard_view = Path(view) if (view := described["dashboard_view"]) else None

    def start(self, case: Case) -> Episode:
        return ChildEpisode(self.source, self.pool, case, None, self._assign)

    def resume(self, case: Case, snapshot: Json) -> Episode:
        return ChildEpisode(self.source, self.pool, case, snapshot, self._assign)

    def rules(self) -> Json:
        return dict(copy.deepcopy(self._description["rules"]))

    def task_rules(self, task_id: int) -> Json:
        return dict(copy.deepcopy(self._description["task_rules"][self.tasks.index(self.task(task_id))]))

    def schemas(self) -> Json:
        return dict(copy.deepcopy(self._description["schemas"]))

    def agents(self) -> Mapping[str, Agent]:
        return {name: partial(self._call, child.act, name) for name in self._description["agents"]}

    def check_case(self, raw: Json) -> Json:
        return dict(self._call(child.check_case, raw))

    @property
    def takes_packs(self) -> bool:
        return bool(self._description["takes_packs"])

    def _assign(self, episode: Episode) -> Process:
        """Choose the process for all of an episode's steps: moving it to another could mean replaying it."""
        with self._assigning:
            process = min(self._episodes, key=lambda each: len(self._episodes[each]))
            self._episodes[process].add(episode)
        return process

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self.pool.borrow() as process:
            return process.call(self.source, function, None, *arguments)


class ChildEpisode(Episode):
    """An episode in a child process. Each reply holds all that can be asked before the next step."""

    def __init__(
        self,
        source: Source,
        pool: Pool,
        case: Case,
        snapshot: Json | None,
        assign: Callable[[Episode], Process | None] = lambda episode: None,
    ) -> None:
        """Start the episode, or with a `snapshot` resume it. `assign` may tie it to one of the processes."""
        super().__init__(case)
        self._source, self._pool, self._assign = source, pool, assign
        self._process: Process | None = None
        self._key = uuid.uuid4().hex
        self._snapshot = snapshot
        self._latest: Json | None = None
        if snapshot:
            self.rewards, self.score = list(snapshot["rewards"]), snapshot["score"]
        else:
            self.fetch()

    def fetch(self) -> Json:
        return self._latest or self._ask(child.open_episode)

    def opening(self) -> Result:
        return Result(**copy.deepcopy(self.fetch()["result"]))

    def observe(self) -> Json:
        return self.opening().observation

    def step(self, action: Any) -> Result:
        if self.done:
            raise RequestError("the episode has finished; reset to start another")
        return Result(**copy.deepcopy(self._ask(child.step_episode, action)["result"]))

    def advance(self, action: Any) -> Outcome:
        raise NotImplementedError("the episode in the child process advances; call `step`")

    def close(self) -> None:
        if self._process and not self.done:
            with self._pool.borrow(self._process) as process:
                process.call(self._source, child.close_episode, None, self._key)

    def state(self, episode_id: str) -> Json:
        return {**self.fetch()["state"], "episode_id": episode_id, "rewards": list(self.rewards)}

    def snapshot(self) -> Json:
        return dict(self._snapshot or self.fetch()["snapshot"])

    def _ask(self, function: Callable[..., Json], *arguments: Any) -> Json:
        self._process = self._process or self._assign(self)
        with self._pool.borrow(self._process) as process:
            latest: Json = process.call(
                self._source, function, self.case, self._key, self._snapshot, *arguments, steps=self.steps + 2
            )
        self._latest, self._snapshot = latest, latest["snapshot"]
        self.rewards, self.score = list(latest["snapshot"]["rewards"]), latest["snapshot"]["score"]
        self.case_id, self.difficulty = latest["state"]["case_id"], latest["state"]["difficulty"]
        return latest

"""The contract between an environment and everything that uses one.

An episode is its engine's version, its case and its actions: the same three give the same observations,
rewards and score in any process. Storage, replay and verification all rest on that. An engine that
cannot promise it says so with `replayable = False`.

An author writes the abstract methods. Every other method has a default.
"""

import copy
import hashlib
import json
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from geoshield.errors import RequestError
from geoshield.parsing import shown
from geoshield.wire import Json

SPLITS = ("train", "eval")
SUCCESS_SCORE = 0.5
_TASK_SECTION = re.compile(r"task_\d+")

Agent = Callable[[Json], Any]
"""Takes an `act` request of the agent protocol and returns an action. It keeps no state between calls."""


@dataclass(frozen=True, slots=True)
class Result:
    """What a reset or a step returns. After a reset, `reward` is None."""

    observation: Json
    reward: float | None
    done: bool
    info: Json


@dataclass(frozen=True)
class Task:
    task_id: int
    name: str
    difficulty: str
    description: str
    max_steps: int
    lowest_score: float
    """No way of playing scores less. An episode that the agent's endpoint fails gets it."""
    details: Json = field(default_factory=dict)
    """Further fields for the task's entry in `/tasks`."""
    paired_deviation: float | None = None
    """The deviation of the difference between `reference` and `rules` on one case, for sizing rounds."""
    solved: bool = False
    """Whether a built-in agent scores about the best possible, so that the task cannot rank good agents."""
    safe_to_repeat: bool = False
    """Whether a good agent gains at most 0.01 by remembering a case that it has played before.

    If so, every run of a round can play the same cases. Otherwise each run gets cases of its own.
    """
    memory_gain: float | None = None
    """What `reference` gains by remembering a case, as the audit measures it. None if nobody has measured."""
    unpaired_deviation: float | None = None
    """Like `paired_deviation`, but with each of the two agents on a case of its own."""
    returns: Sequence[float] | None = None
    """The sums of rewards that score 0 and 1, if the score is `scaled_return` of an episode's rewards.

    With them, `geoshield verify` can add up an episode that it cannot replay.
    """


def scaled_return(rewards: Sequence[float], returns: Sequence[float]) -> float:
    """Return where the sum of the rewards lies between the two `returns`, from 0 to 1."""
    low, high = returns
    return min(max((sum(rewards) - low) / (high - low), 0.0), 1.0)


@dataclass(frozen=True)
class Case:
    """Which situation an episode plays. Any integer is a seed, and every bit of it counts."""

    task_id: int
    seed: int
    split: str = "train"
    source: str = "procedural"
    content: Json | None = None
    """A pack's case, as `Engine.check_case` returned it, played in place of a generated one."""

    @property
    def id(self) -> str:
        return hashlib.sha256(self._key("id").encode()).hexdigest()[:16]

    def stream(self, purpose: str) -> random.Random:
        """Return randomness of this case alone, independent for each `purpose`."""
        return random.Random(self._key(purpose))

    def _key(self, purpose: str) -> str:
        return f"{purpose}/{self.task_id}/{self.split}/{self.source}/{self.seed:x}"


class Outcome(NamedTuple):
    """What one action did. A `score` in 0–1 ends the episode; `info` then has `feedback` and `breakdown`."""

    reward: float
    info: Json
    score: float | None = None


class Episode(ABC):
    """One play of one case. Episodes share no mutable state, and neither do the objects that they return."""

    difficulty: str = "standard"

    def __init__(self, case: Case) -> None:
        self.case = case
        self.case_id = case.id
        self.rewards: list[float] = []
        self.score: float | None = None
        self.__actions: list[Any] = []

    @abstractmethod
    def observe(self) -> Json:
        """Return what the agent sees now.

        Only a field `case_id` may identify the case: ranked runs replace it.
        """

    @abstractmethod
    def advance(self, action: Any) -> Outcome:
        """Apply any JSON value. One that cannot be understood is a penalised step with `info["error"]`.

        It never raises, and it returns a score by the task's `max_steps`.
        """

    def save(self) -> Json:
        """Return what the steps so far changed, as JSON. By default the actions, which `load` replays.

        Override both where episodes are long or steps are slow, with a state whose size does not grow.
        """
        # As text, since an action may already be nested as deeply as stored JSON can be.
        return {"actions": json.dumps(self.__actions)}

    def load(self, saved: Json) -> None:
        """Bring a new episode of the same case to where `save` was called."""
        self.rewards, self.score = [], None
        for action in json.loads(saved["actions"]):
            self.step(action)

    def explanation(self) -> str:
        """Say what decided a finished episode, for the dashboard, where its released feedback does not."""
        return ""

    def close(self) -> None:  # noqa: B027
        """Release what the episode holds, such as a connection. `observe` and `save` must still work.

        It is called after the last step, and when a run gives the episode up, so perhaps more than once.
        """

    @property
    def done(self) -> bool:
        return self.score is not None

    @property
    def steps(self) -> int:
        return len(self.rewards)

    def opening(self) -> Result:
        info = {"task_id": self.case.task_id, "case_id": self.case_id, "difficulty": self.difficulty}
        return Result(self.observe(), None, False, info)

    def step(self, action: Any) -> Result:
        if self.done:
            raise RequestError("the episode has finished; reset to start another")
        if type(self).load is Episode.load:
            self.__actions.append(copy.deepcopy(action))
        reward, info, self.score = self.advance(action)
        self.rewards.append(reward)
        if self.score is not None:
            info.update(score=self.score, episode_reward=self.score, total_score=self.score)
        result = Result(self.observe(), reward, self.done, info)
        if self.done:
            self.close()
        return result

    def state(self, episode_id: str) -> Json:
        return {
            "episode_id": episode_id,
            "task_id": self.case.task_id,
            "case_id": self.case_id,
            "step": self.steps,
            "step_count": self.steps,
            "completed": self.done,
            "rewards": list(self.rewards),
            "total_score": self.score or 0.0,
            "difficulty": self.difficulty,
        }

    def snapshot(self) -> Json:
        """Return the episode's state as JSON, which spares `Engine.resume` from replaying the actions."""
        return {"rewards": list(self.rewards), "score": self.score, "saved": self.save()}


@dataclass(frozen=True)
class Finding:
    """One row of an audit."""

    subject: str
    requirement: str
    measured: str
    holds: bool


class Engine(ABC):
    """One version of one environment. A change that can move a score is a new version beside the old."""

    name: str
    version: int
    title: str
    description: str
    tasks: Sequence[Task]
    sources: Sequence[str] = ("procedural",)
    replayable: bool = True
    """False if the same case and actions may give other results, as under a model judge.

    A round then records every observation and reward, and `geoshield verify` only adds them up. Write
    `Episode.save` and `load` too, or a practice episode is judged anew whenever it is loaded.
    """
    flat_reset: bool = False
    """Whether a reset's reply also has the observation's fields at its top level."""
    repeated_fields: Sequence[str] | None = None
    """The fields of an action, in lower case, that later requests repeat in `previous_actions`; None for all.

    Leave out long text that the observation already carries, so that requests do not grow with every copy.
    """
    slow_tasks: Sequence[int] = ()
    """The tasks of a built-in engine in which a step can take more than a few milliseconds.

    The site plays them in child processes, as it does every task of a plug-in.
    """
    part_labels: Mapping[str, str] = {}
    """What pages call the parts of a built-in engine's `breakdown` whose own names say too little."""
    dashboard_view: Path | None = None
    """A JavaScript module that draws this environment. Without one, the dashboard makes a form."""

    @abstractmethod
    def start(self, case: Case) -> Episode:
        """Start an episode. The case's task, split and source are among this engine's."""

    @abstractmethod
    def rules(self) -> Json:
        """Return every rule and constant that an agent needs, readable by a person or a language model.

        It is a JSON object with keys of the author's choice.
        """

    @abstractmethod
    def schemas(self) -> Json:
        """Return self-contained JSON Schemas under `action` (with `examples`) and `observation`.

        An observation also fits its schema with `reward` and `done` merged in.
        """

    @abstractmethod
    def agents(self) -> Mapping[str, Agent]:
        """Return `random`, and if there are such, `rules` and `reference`.

        Each is a pure function of its request.

        A round's baselines are those that all of its environments have.
        """

    def audit(self, seeds: int | None) -> Sequence[Finding]:
        """Try the known shortcuts on `seeds` seeds a task, or on the full audit's number."""
        return ()

    def check_case(self, raw: Json) -> Json:
        """Return a pack's case in clean form, with `id` and `task`. Raises `FieldError` for a bad one."""
        raise RequestError(f"{self.name} takes no case packs")

    def task_rules(self, task_id: int) -> Json:
        """The rules that a language model is told for a task: by default, all but other tasks' `task_N`."""
        return _without_other_tasks(self.rules(), task_id)

    def task_action_schema(self, task_id: int) -> Json:
        """The schema of an action as a language model is shown it for one task."""
        schema: Json = self.schemas()["action"]
        return schema

    def prompt_observation(self, observation: Json) -> Json:
        """The observation as a language model is shown it. Leave out here what it says twice."""
        return observation

    def legal_action_schema(self, task_id: int, observation: Json) -> Json | None:
        """A narrower schema of the actions that are valid now, for a model's server to enforce, if any."""
        return None

    @property
    def id(self) -> str:
        return f"{self.name}-v{self.version}"

    @property
    def takes_packs(self) -> bool:
        return type(self).check_case is not Engine.check_case

    def task(self, task_id: object) -> Task:
        for task in self.tasks:
            if task.task_id == task_id:
                return task
        known = ", ".join(str(task.task_id) for task in self.tasks)
        raise RequestError(f"unknown task_id {shown(task_id)}; {self.name} has tasks {known}")

    def resume(self, case: Case, snapshot: Json) -> Episode:
        episode = self.start(case)
        episode.rewards = list(snapshot["rewards"])
        episode.score = snapshot["score"]
        episode.load(snapshot["saved"])
        # Loading may have replayed the actions, but the rewards that count are those first given.
        episode.rewards, episode.score = list(snapshot["rewards"]), snapshot["score"]
        return episode


def _without_other_tasks(rules: Json, task_id: int) -> Json:
    return {
        heading: _without_other_tasks(section, task_id) if isinstance(section, dict) else section
        for heading, section in rules.items()
        if heading == f"task_{task_id}" or not _TASK_SECTION.fullmatch(str(heading))
    }

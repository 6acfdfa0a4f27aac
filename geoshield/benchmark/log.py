"""The directory of `benchmark --log`: the run's settings, and a line for each step as soon as it is taken."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from geoshield import wire
from geoshield.agents.adaptations import adaptations_in
from geoshield.agents.lineup import Lineup
from geoshield.agents.llm import Problem
from geoshield.agents.own_files import Digests
from geoshield.agents.prompt import system_prompt
from geoshield.benchmark.players import Player
from geoshield.benchmark.tally import Tally
from geoshield.errors import GeoShieldError, RequestError
from geoshield.parsing import shown
from geoshield.registry import get_task
from geoshield.wire import Json

FORMAT, FORMAT_VERSION = "geoshield-benchmark-log", 1
SETTINGS_FILE, STEPS_FILE = "settings.json", "steps.jsonl"


class _Shape(BaseModel):
    """The base of the models that validate a log's files, which may have been edited or damaged."""

    model_config = ConfigDict(strict=True)


class _Model(_Shape):
    name: str
    server: str
    parameters: Json


class _Settings(_Shape):
    split: str
    agents: dict[str, _Model | None]
    prompts: dict[str, str]
    files: dict[str, Digests] = {}


class _Call(_Shape):
    reply: str
    problem: Problem | None
    tokens: dict[str, int | None]
    messages: list[Json] = Field(min_length=1)
    parameters: Json
    adaptations: list[str] = []


class _Step(_Shape):
    agent: str
    task: str
    seed: int = Field(ge=0)
    step: int
    action: Any
    reward: float
    error: Any
    score: float | None = Field(ge=0, le=1)
    seconds: float
    calls: list[_Call]


class RunLog:
    """A benchmark's log, open for appending.

    Opening it adds the steps already logged to `tally`, and refuses a log made with other settings. The
    steps of a team's agent that has changed stay in the log under another name, so that agent plays again.
    """

    def __init__(self, directory: Path, players: Sequence[Player], tally: Tally, lineup: Lineup) -> None:
        self._path, self._lineup = directory / STEPS_FILE, lineup
        self.notes: list[str] = []
        """A sentence for each agent that plays again."""
        with _naming_failures(directory), ExitStack() as stack:
            directory.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(directory / ".lock", timeout=0))
            except Timeout:
                raise RequestError(f"another benchmark is writing to {directory}") from None
            settings = _merged_settings(directory, _settings_of(directory, players, tally))
            self._settings, self._saved_revision = settings, 0
            self._set_changed_agents_aside()
            self._file = stack.enter_context(self._path.open("a+b", buffering=0))
            self._resume(directory, tally, settings)
            self._save_settings()
            self._resources = stack.pop_all()

    def write(self, record: Json) -> None:
        # First, so that no step is logged without the files that it came from.
        if (fingerprint := self._lineup.fingerprint) and fingerprint.revision != self._saved_revision:
            self._save_settings()
        line = memoryview(wire.dumps(record).encode() + b"\n")
        with _naming_failures(self._path):
            while line:  # A full disk takes part of a write before it refuses the next.
                line = line[self._file.write(line) :]

    def close(self) -> None:
        with self._resources:
            if self._lineup.fingerprint:
                self._save_settings(closing=True)

    def _save_settings(self, closing: bool = False) -> None:
        if fingerprint := self._lineup.fingerprint:
            self._saved_revision, files = fingerprint.revision, self._settings["files"]
            # Agents may share a module, which only the first to import it opens, so each gets all the files.
            read = fingerprint.settled() if closing else fingerprint.digests.copy()
            files.update({agent: files.get(agent, {}) | read for agent in self._lineup.loaded_files})
        draft = self._path.with_name(f"{SETTINGS_FILE}.new")
        with _naming_failures(draft):
            draft.write_text(json.dumps(self._settings, indent=2) + "\n", encoding="utf-8")
            draft.replace(self._path.with_name(SETTINGS_FILE))

    def _set_changed_agents_aside(self) -> None:
        fingerprint, directory = self._lineup.fingerprint, self._path.parent
        if not fingerprint:
            return
        steps = read_steps(directory) if self._path.exists() else ()
        played, names = {record["agent"] for _, record, _ in steps}, {}
        files = self._settings["files"]
        for agent, loaded in self._lineup.loaded_files.items():
            stored = files.pop(agent, None)
            if agent not in played:
                continue
            if stored is None:
                cause = f"The log does not say which code {agent} had"
            elif changed := fingerprint.changed_file(stored, loaded):
                cause = f"{changed} has changed"
            else:
                files[agent] = stored
                continue
            earlier = (f"{agent} (earlier {number})" for number in count(1))
            names[agent] = name = next(name for name in earlier if name not in played)
            self._settings["agents"][name] = None
            self.notes.append(f"{cause}, so {agent} plays again. Its steps so far are kept as {name!r}.")
        if names:
            _rename_agents(directory, names)

    def _resume(self, directory: Path, tally: Tally, settings: Json) -> None:
        end = 0
        for number, record, end in read_steps(directory):  # noqa: B007 - The last `end` is used below.
            _name_adaptations(record, settings["agents"].get(record["agent"]))
            try:
                tally.add(record)
            except ValueError as error:
                raise RequestError(f"{self._path}, line {number}: {error}") from None
        self._file.truncate(end)
        if end:
            self._file.seek(-1, os.SEEK_END)
            if self._file.read(1) != b"\n":
                self._file.write(b"\n")


def read_settings(directory: Path) -> Json:
    path = directory / SETTINGS_FILE
    with _naming_failures(path):
        try:
            settings: Json = json.loads(path.read_bytes())
            if (settings["format"], settings["format_version"]) != (FORMAT, FORMAT_VERSION):
                found = f"{shown(settings['format'])}, version {shown(settings['format_version'])}"
                raise GeoShieldError(f"{path} is {found}; this GeoShield reads {FORMAT} {FORMAT_VERSION}")
            _Settings.model_validate(settings)
        except (ValueError, KeyError, TypeError):
            raise RequestError(f"{path} does not hold the settings of a benchmark's log") from None
    return settings


def read_steps(directory: Path) -> Iterator[tuple[int, Json, int]]:
    """Yield each logged step with its line number and the offset of the line's end.

    Half a line at the end of the file, as a crash may leave, is skipped.
    """
    path, end = directory / STEPS_FILE, 0
    with _naming_failures(path), path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            end += len(line)
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                _Step.model_validate(record)
            except (ValueError, RecursionError) as error:
                if not line.endswith(b"\n") and not isinstance(error, ValidationError):
                    return
                raise RequestError(f"{path}, line {number}: this is no step of a benchmark") from None
            yield number, record, end


def _rename_agents(directory: Path, names: dict[str, str]) -> None:
    draft = directory / f"{STEPS_FILE}.new"
    with draft.open("wb") as file:
        for _, record, _ in read_steps(directory):
            record["agent"] = names.get(record["agent"], record["agent"])
            file.write(wire.dumps(record).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(directory / STEPS_FILE)


def _name_adaptations(record: Json, model: Json | None) -> None:
    """Add the `adaptations` that a call logged by 1.1.0 lacks, from the request that it holds."""
    chosen = model["parameters"] if model else {}
    for call in record["calls"]:
        if "adaptations" not in call:
            tokens = call["tokens"].get("output")
            call["adaptations"] = adaptations_in(call["messages"], call["parameters"], chosen, tokens)


def _settings_of(directory: Path, players: Sequence[Player], tally: Tally) -> Json:
    models = {player.name for player in players if player.model}
    # A task that the models have finished is not asked again, so its prompt may be another release's.
    steps = read_steps(directory) if models and (directory / STEPS_FILE).exists() else ()
    finished = Counter(
        record["task"]
        for _, record, _ in steps
        if record["agent"] in models and record["seed"] < tally.seeds and record["score"] is not None
    )
    prompted = [task for task in tally.tasks if finished[task] < len(models) * tally.seeds]
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "split": tally.split,
        "agents": {player.name: player.model for player in players},
        "prompts": {task: _prompt_digest(task) for task in prompted},
        "files": {},
    }


def _prompt_digest(task_name: str) -> str:
    engine, task = get_task(task_name)
    return hashlib.sha256(system_prompt(engine.id, task.task_id).encode()).hexdigest()[:16]


def _merged_settings(directory: Path, wanted: Json) -> Json:
    """Combine the log's settings with this run's, or raise if they conflict.

    More seeds, tasks and agents may join a log, since they change no step that it holds.
    """
    steps = directory / STEPS_FILE
    if not (directory / SETTINGS_FILE).exists():
        if steps.exists() and steps.stat().st_size:
            raise RequestError(f"{directory} has {STEPS_FILE} but no {SETTINGS_FILE}; use another --log")
        return wanted
    stored = read_settings(directory)
    played = {record["agent"] for _, record, _ in read_steps(directory)} if steps.exists() else set()
    # An agent with no step yet is free to change: its first run may have had a mistyped address.
    stored["agents"] = {name: model for name, model in stored["agents"].items() if name in played}
    if played and (changes := list(_changes(stored, wanted))):
        raise RequestError(
            f"{directory} was played with other settings: {'; '.join(changes)}. "
            "Change them back, or use another --log"
        )
    parts = ("agents", "prompts", "files")
    return {**wanted, **{part: {**stored.get(part, {}), **wanted[part]} for part in parts}}


def _changes(stored: Json, wanted: Json) -> Iterator[str]:
    if stored["split"] != wanted["split"]:
        yield f"--split was {stored['split']}, not {wanted['split']}"
    for task, digest in wanted["prompts"].items():
        if stored["prompts"].get(task, digest) != digest:
            yield f"the prompt of {task} was that of another release"
    for agent, model in wanted["agents"].items():
        before, now = _flat(stored["agents"].get(agent, model)), _flat(model)
        for name in dict.fromkeys([*before, *now]):
            was, asked = (json.dumps(side[name]) if name in side else "not set" for side in (before, now))
            if (name in before, before.get(name)) != (name in now, now.get(name)):
                yield f"{name} of {agent} was {was}, and is now {asked}"


def _flat(model: Json | None) -> Json:
    if model is None:
        return {}
    parameters = {f"--param {name}": value for name, value in model["parameters"].items()}
    return {"the model": model["name"], "the server": model["server"], **parameters}


@contextmanager
def _naming_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GeoShieldError(f"cannot use {error.filename or path}: {error.strerror}") from None

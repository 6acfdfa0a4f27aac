"""Finished episodes as rows of data, from play, from a benchmark's log or from a published round's bundle.

Every row has the same columns, of the same types and never null, whatever the environment: `datasets` takes
a file's types from its first rows. So observations, actions and infos are JSON in strings.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from geoshield import runner, wire
from geoshield.agents.prompt import prompt_messages, reply_format
from geoshield.benchmark.log import read_settings, read_steps
from geoshield.bundle import records, rules
from geoshield.bundle.lines import Reader
from geoshield.bundle.replaying import Replay, same
from geoshield.engine import Agent, Case, Result
from geoshield.errors import RequestError
from geoshield.formats import format_of
from geoshield.formats.base import Format
from geoshield.registry import get_task
from geoshield.wire import Json

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Trajectory:
    task: str
    case: Case
    actions: list[Any]
    score: float
    agent: str
    team: str = ""
    submission: int = 0

    def steps(self) -> list[tuple[Json, Any, Result]]:
        """Each step's `act` request, action and result. Raises `RequestError` if the score is not earned."""
        engine, task = get_task(self.task)
        episode, steps = engine.start(self.case), []
        episode_id = runner.local_episode_id(episode.case_id)
        for taken, action in enumerate(self.actions):
            request = runner.act_request(
                engine, task.task_id, episode_id, episode.observe(), self.actions[:taken]
            )
            steps.append((request, action, episode.step(action)))
        if episode.score is None or not same(self.score, episode.score):
            raise RequestError(
                f"an episode of {self.task} scored {self.score}, but replays to {episode.score}"
            )
        return steps


def played(
    agent: Agent, name: str, tasks: Iterable[str], seeds: Sequence[int], split: str
) -> Iterator[Trajectory]:
    for task_name in tasks:
        engine, task = get_task(task_name)
        for seed in seeds:
            case = Case(task.task_id, seed, split)
            run = runner.play(engine, case, agent)
            yield Trajectory(task_name, case, run.actions, run.score, name)


def from_log(directory: Path) -> Iterator[Trajectory]:
    split = read_settings(directory)["split"]
    unfinished: dict[tuple[str, str, int], list[Any]] = defaultdict(list)
    for _, step, _ in read_steps(directory):
        agent, task, seed = key = step["agent"], step["task"], step["seed"]
        unfinished[key].append(step["action"])
        if step["score"] is not None:
            case = Case(get_task(task)[1].task_id, seed, split)
            yield Trajectory(task, case, unfinished.pop(key), step["score"], agent)


def from_bundle(file: IO[bytes]) -> Iterator[Trajectory]:
    """The episodes of every run and baseline, but for those that an endpoint lost."""

    def refuse(line: int, problem: str) -> None:
        raise RequestError(f"line {line} of the bundle: {problem}")

    yield from _from_round(fields for _, fields in Reader(file, refuse))


def _from_round(lines: Iterator[Json], later: Format | None = None) -> Generator[Trajectory, None, Format]:
    """Yield the episodes of the round whose lines come next, and return that round."""
    first = next(lines, {})
    header = format_of(first).parse(first)
    if not isinstance(header, records.Header) or (later and header.type == later.header_type):
        raise RequestError("this is not a GeoShield bundle, or its first line is missing")
    rules.require_plugins(header.terms)
    round, run, player = format_of(first)(header), None, ("", "", 0)
    if round.earlier_stage:
        round.follow((yield from _from_round(lines, later=round)))
    for line, record in enumerate(map(round.parse, lines)):
        if later:
            later.note_earlier(record)
        match record:
            case records.Baseline():
                run, player = Replay(line, record, round.plan_of(record)), (record.agent, "", 0)
            case records.Run():
                run = Replay(line, record, round.plan_of(record))
                player = (record.agent or "", record.team_slug, record.submission)
            case records.Episode(failure=None) if run:
                yield Trajectory(record.task, run.add(record), record.actions, record.score, *player)
            case records.End():
                return round
            case _ if record.type in round.set_up_order:
                round.set_up(record)
    raise RequestError("the bundle stops before its end; download it again")


def episode_rows(trajectory: Trajectory) -> Iterator[Json]:
    """One row, with each step: what the agent saw, what it did, and what came of it."""
    steps = trajectory.steps()
    yield {
        **_columns(trajectory),
        "steps": [
            {
                "observation": wire.dumps(request["observation"]),
                "action": wire.dumps(action),
                "reward": float(result.reward or 0),
                "error": str(result.info.get("error") or ""),
                "info": wire.dumps(result.info),
            }
            for request, action, result in steps
        ],
        "final_observation": wire.dumps(steps[-1][2].observation),
    }


def chat_rows(trajectory: Trajectory) -> Iterator[Json]:
    """A row for each valid step: the `llm` agent's prompt, and the action as the assistant's reply."""
    for request, action, result in trajectory.steps():
        if not result.info.get("error"):
            reply = {"role": "assistant", "content": reply_format(request["env"]).write(action)}
            yield {
                "messages": [*prompt_messages(request), reply],
                **_columns(trajectory),
                "step": request["step"] + 1,
                "reward": float(result.reward or 0),
            }


def _columns(trajectory: Trajectory) -> Json:
    return {
        "format_version": FORMAT_VERSION,
        "env": get_task(trajectory.task)[0].id,
        "task": trajectory.task,
        "split": trajectory.case.split,
        # A round's seeds have 256 bits, which no column of numbers holds.
        "seed": str(trajectory.case.seed),
        "agent": trajectory.agent,
        "team": trajectory.team,
        "submission": trajectory.submission,
        "score": float(trajectory.score),
    }

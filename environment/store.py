"""Episodes in the database. Each function is one statement, however many episodes it is given.

The statements are plain SQL, the same on SQLite and PostgreSQL: the ORM has no conditional bulk write,
and takes longer to build a query than the database takes to answer it.
"""

import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import pydantic_core

from environment.budget import BUDGET
from environment.live import LiveEpisode
from environment.statements import execute
from environment.turns import pause
from geoshield import runner, wire
from geoshield.engine import Case, Engine
from geoshield.errors import EngineError
from geoshield.isolation import calls
from geoshield.registry import get_engine
from geoshield.wire import Json

_INSERT = """
WITH started (id, revision, snapshot, actions, replies, touched, finished, size,
              team_id, caller, env, task_id, seed, split, source)
    AS (VALUES {rows})
INSERT INTO environment_practiceepisode AS stored
    (id, revision, snapshot, actions, replies, touched, finished, size,
     team_id, caller, env, task_id, seed, split, source)
SELECT id, revision, snapshot, actions, replies, touched, finished, size,
    CAST(team_id AS bigint), caller, env, task_id, seed, split, source
FROM started WHERE true  -- Without a WHERE, SQLite would read the ON as part of a join.
ON CONFLICT (id) DO UPDATE SET
    (revision, snapshot, actions, replies, touched, finished, size,
     team_id, caller, env, task_id, seed, split, source) = (
        excluded.revision, excluded.snapshot, excluded.actions, excluded.replies, excluded.touched,
        excluded.finished, excluded.size, excluded.team_id, excluded.caller, excluded.env, excluded.task_id,
        excluded.seed, excluded.split, excluded.source)
WHERE stored.team_id IS NULL OR stored.team_id = excluded.team_id
RETURNING id, revision
"""

_UPDATE = """
WITH changed (episode_id, new_revision, new_snapshot, new_actions, new_replies, new_touched, new_finished,
              growth, old_revision)
    AS (VALUES {rows})
UPDATE environment_practiceepisode
SET revision = new_revision, snapshot = new_snapshot, actions = actions || new_actions, replies = new_replies,
    touched = new_touched, finished = new_finished, size = size + growth
FROM changed
WHERE id = episode_id AND revision = old_revision
RETURNING id, revision
"""

_SELECT = """
SELECT id, team_id, caller, env, revision, snapshot, replies, task_id, seed, split, source{more}
FROM environment_practiceepisode WHERE id IN {{rows}}
"""

# A row's fixed columns and its entries in the indexes.
_ROW_BYTES = 250
_HISTORIES_A_QUERY = 16
_WRITE_BITS = 32


class Row(NamedTuple):
    """A stored episode without its actions. Reading one costs far less than resuming it."""

    id: str
    team_id: int | None
    caller: int
    env: str
    revision: int
    snapshot: str
    replies: str
    task_id: int
    seed: str
    split: str
    source: str

    @property
    def engine(self) -> Engine:
        return get_engine(self.env)

    @property
    def case(self) -> Case:
        return Case(self.task_id, int(self.seed), self.split, self.source)

    @property
    def steps(self) -> int:
        return len(pydantic_core.from_json(self.snapshot)["rewards"])

    @property
    def done(self) -> bool:
        return pydantic_core.from_json(self.snapshot)["score"] is not None

    def trajectory(self, actions: Sequence[Any]) -> Json:
        """Replay these first actions. Raises `EngineError` rather than show rewards that it never got."""
        replay: Json = calls.run(runner.trajectory, self.engine, self.case, actions)
        rewards = pydantic_core.from_json(self.snapshot)["rewards"][: len(actions)]
        if not self.engine.replayable and [step["reward"] for step in replay["steps"]] != rewards:
            raise EngineError(f"the environment {self.env} does not play the same episode twice")
        return replay

    def resume(self) -> LiveEpisode:
        pause()
        engine = self.engine
        episode = calls.resume(engine, self.case, wire.loads(self.snapshot))
        replaced = len(self.snapshot) + len(self.replies)
        return LiveEpisode(self.id, self.team_id, self.caller, engine, episode, self.revision, replaced)


class _Progress(NamedTuple):
    """The columns that every write sets, in the order of both statements."""

    id: str
    revision: int
    snapshot: str
    actions: str
    replies: str
    touched: int
    finished: bool
    growth: int


def insert(episodes: Collection[LiveEpisode]) -> set[str]:
    """Store new episodes over any of the same id, but not over a team's. Returns the ids stored."""
    return _write(_INSERT, episodes, new=True)


def update(episodes: Collection[LiveEpisode]) -> set[str]:
    """Store the new steps of episodes that nothing else has changed meanwhile. Returns the ids stored."""
    return _write(_UPDATE, episodes, new=False)


def load(ids: Collection[str]) -> dict[str, Row]:
    return {row[0]: Row._make(row) for row in execute(_SELECT.format(more=""), [tuple(ids)] if ids else [])}


def histories(ids: Sequence[str]) -> Iterator[tuple[Row, list[str]]]:
    """Yield episodes with the JSON of their actions. Those may be large, so a statement reads only a few."""
    for start in range(0, len(ids), _HISTORIES_A_QUERY):
        group = tuple(ids[start : start + _HISTORIES_A_QUERY])
        for *row, actions in execute(_SELECT.format(more=", actions"), [group]):
            yield Row._make(row), lines(actions)


def parse_actions(texts: Iterable[str]) -> list[Any]:
    actions = []
    for text in texts:
        pause()
        actions.append(wire.loads(text))
    return actions


def life_of(revision: int) -> int:
    """The part of a revision that only a reset changes, which tells apart episodes of the same id."""
    return revision >> _WRITE_BITS


def lines(text: str) -> list[str]:
    # Not splitlines(), which also splits at separators that JSON strings may hold.
    return text.split("\n")[:-1]


def _progress(live: LiveEpisode, new: bool) -> _Progress:
    pause()
    episode, actions, replies = live.episode, "".join(live.unsaved), "".join(live.replies)
    snapshot = wire.dumps(episode.snapshot())
    growth = len(snapshot) + len(replies) + len(actions.encode()) - live.replaced_chars
    if new:
        growth += _ROW_BYTES + 2 * len(live.id.encode()) + episode.case.seed.bit_length() // 3
    now = int(time.time())
    return _Progress(live.id, _next_revision(live), snapshot, actions, replies, now, episode.done, growth)


def _next_revision(live: LiveEpisode) -> int:
    if live.revision is None:
        return secrets.randbits(63)
    return life_of(live.revision) << _WRITE_BITS | secrets.randbits(_WRITE_BITS)


def _origin(live: LiveEpisode) -> tuple[Any, ...]:
    case = live.episode.case
    return live.team_id, live.caller, live.engine.id, case.task_id, str(case.seed), case.split, case.source


def _write(statement: str, episodes: Collection[LiveEpisode], new: bool) -> set[str]:
    latest = {live.id: (live, _progress(live, new)) for live in episodes}
    rows = [(*row, *(_origin(live) if new else [live.revision])) for live, row in latest.values()]
    # In order of id, so that overlapping statements do not deadlock.
    revisions = dict(execute(statement, sorted(rows, key=itemgetter(0))))
    growth: defaultdict[int, int] = defaultdict(int)
    for episode_id, revision in revisions.items():
        live, row = latest[episode_id]
        live.revision, live.replaced_chars = revision, len(row.snapshot) + len(row.replies)
        live.unsaved.clear()
        live.replies.clear()
        growth[live.caller] += row.growth
    for caller, size in growth.items():
        BUDGET.count(caller, size)
    return set(revisions)

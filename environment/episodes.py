"""Stored episodes: starting, stepping, reading and forgetting them. A single call is a batch of one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar

from django.http import Http404

from environment import cache, repeats, store
from environment.arguments import Step, chosen_id, is_id
from environment.budget import BUDGET
from environment.callers import Caller
from environment.errors import ConflictError, ForeignEpisodeError, NotFoundError, UnknownEpisodeError, attempt
from environment.live import LiveEpisode, read_case, start, step_reply
from environment.models import PracticeEpisode
from environment.store import Row
from environment.turns import pause
from geoshield import runner, wire
from geoshield.agents.loading import agent_names
from geoshield.engine import Engine
from geoshield.errors import RequestError
from geoshield.isolation import calls
from geoshield.parsing import label, shown
from geoshield.registry import short_name
from geoshield.wire import Json

Reply = Json | RequestError
Stored = TypeVar("Stored", Row, LiveEpisode)


class RepeatedReply(Json):
    """The first reply to a step that was taken before, perhaps with another action."""


class Episodes:
    """Operations on one environment's episodes, limited to those of the caller's team or of no team."""

    def __init__(self, engine: Engine, caller: Caller) -> None:
        self.engine = engine
        self.caller = caller

    def reset(self, items: Sequence[Any], url_id: str | None = None) -> list[Reply]:
        BUDGET.check(self.caller.key)
        started = [attempt(self._start, item, url_id) for item in items]
        latest = {live.id: live for live in started if isinstance(live, LiveEpisode)}
        stored = store.insert(latest.values())
        replies = [live if isinstance(live, RequestError) else _opened(live, stored) for live in started]
        cache.remember(latest[episode_id] for episode_id in stored)
        return replies

    def step(self, items: Sequence[Step | RequestError]) -> list[Reply]:
        """Take the steps and return a reply for each. Steps on one episode are taken in the order given."""
        steps = {index: item for index, item in enumerate(items) if isinstance(item, Step)}
        replies = self._step_recent(steps)
        replies |= self._step_stored({index: step for index, step in steps.items() if index not in replies})
        # Another request took these steps meanwhile, or an earlier item of this one did.
        missing = {index: steps[index] for index, reply in replies.items() if reply is None}
        replies |= self._first_replies(missing, store.load({step.episode_id for step in missing.values()}))
        return [
            (replies[index] or _overtaken()) if isinstance(item, Step) else item
            for index, item in enumerate(items)
        ]

    def state(self, episode_id: str) -> Json:
        return self._find(episode_id, store.load([episode_id])).resume().state()

    def trajectory(self, episode_id: str) -> Json:
        row, actions = self._history(episode_id)
        return {"session_id": episode_id, "seed": row.case.seed, **row.trajectory(actions)}

    def suggest(self, episode_id: str, agent: object) -> Any:
        """Return the action that a built-in agent would take next."""
        name, names = label(agent), agent_names(self.engine)
        if name is None or name not in names:
            raise RequestError(f"unknown agent {shown(agent)}; choose from {', '.join(names)}")
        row, actions = self._history(episode_id)
        if row.done:
            raise ConflictError("the episode has finished; reset to start another")
        return calls.run(runner.next_action, self.engine, row.case, actions, name, episode_id)

    def forget(self, episode_id: str) -> None:
        row = self._find(episode_id, store.load([episode_id]))
        PracticeEpisode.objects.filter(id=episode_id, team=row.team_id).delete()

    def _start(self, arguments: Any, url_id: str | None) -> LiveEpisode:
        pause()
        BUDGET.require_room(self.caller.key, new=True)
        return start(
            self.engine, self.caller, read_case(self.engine, arguments), chosen_id(arguments, url_id)
        )

    def _step_recent(self, steps: dict[int, Step]) -> dict[int, Reply | None]:
        """Step the cached episodes. Return replies only for those whose cached copy proved to be current."""
        held = cache.take(step.episode_id for step in steps.values())
        _check_budgets(held)
        replies = {
            index: attempt(self._apply, step, held)
            for index, step in steps.items()
            if step.episode_id in held
        }
        stored, _ = _save(held)
        return {index: reply for index, reply in replies.items() if steps[index].episode_id in stored}

    def _step_stored(self, steps: dict[int, Step]) -> dict[int, Reply | None]:
        """Load episodes from the database and step them. A step that is taken meanwhile gets None."""
        rows = store.load({step.episode_id for step in steps.values()})
        replies = self._first_replies(steps, rows)
        steps = {index: step for index, step in steps.items() if index not in replies}
        loaded = {key: rows[key].resume() for key in {step.episode_id for step in steps.values()}}
        _check_budgets(loaded)
        replies |= {index: attempt(self._apply, step, loaded) for index, step in steps.items()}
        _, overtaken = _save(loaded)
        return replies | {index: None for index, step in steps.items() if step.episode_id in overtaken}

    def _apply(self, step: Step, loaded: dict[str, LiveEpisode]) -> Json | None:
        """Take the step and return its reply, or return None if it was taken before."""
        pause()
        live = self._find(step.episode_id, loaded)
        taken = live.episode.steps
        if step.expected_step is not None and step.expected_step < taken:
            return None
        if step.expected_step is not None and step.expected_step > taken:
            expected = shown(step.expected_step)
            raise ConflictError(f"expected_step is {expected}, but the episode has taken {taken} steps")
        BUDGET.require_room(live.caller, new=False)
        result = live.step(step.action)
        # Without `expected_step` no retry will come, and two steps are quick to replay. There may be no gap.
        if step.expected_step is not None or taken >= 2 or live.replies:
            live.replies.append(wire.dumps(result) + "\n")
        return step_reply(live.id, result)

    def _first_replies(self, steps: dict[int, Step], rows: dict[str, Row]) -> dict[int, Reply | None]:
        """Answer the steps that `rows` have already taken, and refuse those of episodes out of reach."""
        replies: dict[int, Reply | None] = {}
        repeated: dict[int, tuple[str, int]] = {}
        wanted = defaultdict(set)
        for index, (episode_id, _, expected) in steps.items():
            row = attempt(self._find, episode_id, rows)
            if isinstance(row, RequestError):
                replies[index] = row
            elif expected is not None and expected < row.steps:
                repeated[index] = episode_id, expected
                wanted[episode_id].add(expected)
        results = repeats.first_results(rows, wanted)
        for index, place in repeated.items():
            first = results.get(place)
            replies[index] = RepeatedReply(step_reply(place[0], first)) if first else _overtaken()
        return replies

    def _find(self, episode_id: str, loaded: dict[str, Stored]) -> Stored:
        if episode_id not in loaded:
            raise UnknownEpisodeError(episode_id)
        self._check_access(loaded[episode_id])
        return loaded[episode_id]

    def _history(self, episode_id: str) -> tuple[Row, list[Any]]:
        for row, actions in store.histories([episode_id]):
            self._check_access(row)
            return row, store.parse_actions(actions)
        raise UnknownEpisodeError(episode_id)

    def _check_access(self, episode: Row | LiveEpisode) -> None:
        if episode.team_id not in (None, self.caller.team_id):
            raise ForeignEpisodeError(episode.id)
        if episode.engine is not self.engine:
            raise NotFoundError(
                f"episode {shown(episode.id)} is played under /envs/{short_name(episode.engine)}"
            )


def history_for(viewer: object, episode_id: str) -> tuple[Row, list[Any]]:
    """Return a stored episode and its actions for a page's `request.user`, or `Http404`."""
    for row, actions in store.histories([episode_id] if is_id(episode_id) else []):
        if row.team_id in (None, getattr(viewer, "team_id", None)):
            return row, store.parse_actions(actions)
    raise Http404("There is no such episode. Practice episodes expire after a day.")


def _check_budgets(episodes: dict[str, LiveEpisode]) -> None:
    for caller in {live.caller for live in episodes.values()}:
        BUDGET.check(caller)


def _overtaken() -> ConflictError:
    return ConflictError("another request changed the episode first, so this step was not taken")


def _opened(live: LiveEpisode, stored: set[str]) -> Reply:
    pause()
    return live.reset_reply() if live.id in stored else ForeignEpisodeError(live.id)


def _save(episodes: dict[str, LiveEpisode]) -> tuple[set[str], set[str]]:
    """Store the new steps. Return the ids stored, and the ids that another request changed first."""
    changed = {live.id: live for live in episodes.values() if live.unsaved}
    # A finished episode's row keeps its last results for good.
    results = {live.id: live.replies[:] for live in changed.values() if not live.episode.done}
    stored = store.update(changed.values())
    for live in (changed[episode_id] for episode_id in stored & results.keys()):
        assert live.revision is not None
        repeats.remember(live.id, live.revision, live.episode.steps - len(results[live.id]), results[live.id])
    overtaken = changed.keys() - stored
    cache.remember(live for live in episodes.values() if live.id not in overtaken)
    return stored, overtaken

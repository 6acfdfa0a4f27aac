"""Trying a plug-in's task before a round takes it, since a round that fails to verify cannot be published."""

from collections.abc import Iterable
from contextlib import closing

from django.conf import settings

from geoshield import runner
from geoshield.engine import Case
from geoshield.errors import EngineError, FieldError
from geoshield.isolation import calls
from geoshield.isolation.process import Process
from geoshield.registry import engine_id_of, get_task, plugin_id
from geoshield.testing.samples import RANKED_SEED

_CASES = 3


def require_replayable(tasks: Iterable[str]) -> None:
    """Raise `FieldError` if a plug-in's task fails, or if the same actions play differently elsewhere.

    One process plays a few episodes, and it and a second one replay them, as `geoshield verify` will. This
    takes seconds, so call it outside a transaction. Golden episodes vouch for the built-in engines.
    An engine that says it is not replayable has only to play an episode.
    """
    seconds = settings.GEOSHIELD_PLUGIN_SECONDS
    with closing(Process(seconds)) as first, closing(Process(seconds)) as second:
        for task in tasks:
            if plugin_id(engine_id_of(task)) and (problem := _problem(task, first, second)):
                raise FieldError(
                    "tasks", f"{task} cannot be ranked: {problem}. `geoshield check-env` says more"
                )


def _problem(name: str, first: Process, second: Process) -> str | None:
    engine, task = get_task(name)
    for number in range(_CASES):
        case = Case(task.task_id, RANKED_SEED + number, "eval")
        try:
            played = calls.play_built_in("random", name, case, first)
            if not engine.replayable:
                return None
            here, there = (
                calls.run(runner.trajectory, engine, case, played.actions, process=process)
                for process in (first, second)
            )
        except EngineError as error:
            return f"when an episode was played and replayed, {error}"
        if here != there or here["score"] != played.score:
            return (
                "the same actions on the same case played differently when they were replayed, so its "
                "results would not verify. Its engine must draw all randomness from `case.stream`, or "
                "set `replayable = False`"
            )
    return None

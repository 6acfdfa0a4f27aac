"""Commands with which a team repeats its agent's exception on its own machine."""

import shlex
from collections.abc import Iterable

from geoshield.registry import names_built_in, plugin_id


def tasks_for_home(tasks: Iterable[str]) -> list[str]:
    """Leave out the tasks of question sets and OpenEnv servers, which only the site can play."""
    return [task for task in tasks if names_built_in(env := task.partition("/")[0]) or plugin_id(env)]


def play_command(spec: str, task: str, seed: int) -> str:
    """Return the command that plays one episode of a check again."""
    return shlex.join(["geoshield", "play", "--agent", spec, "--task", task, "--seed", str(seed)])


def search_command(spec: str, tasks: Iterable[str]) -> str:
    """Return a command that plays public seeds of the tasks, and stops at the first exception."""
    options = [word for task in tasks for word in ("--task", task)]
    return shlex.join(["geoshield", "benchmark", "--agent", spec, *options])

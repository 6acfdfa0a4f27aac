"""How the kit and the site tell a team's agents apart: by their names, and by their code."""

import hashlib
import inspect
import json
import os
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from pathlib import Path, PurePath

from geoshield.agents.model_settings import ModelSettings
from geoshield.agents.program import PREFIX, command_of
from geoshield.engine import Agent

MAX_NAME_CHARS = 60

_IsFile = Callable[[str], bool]

_INSTALLED = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_NOT_THE_AGENT = {"__main__", "__mp_main__", "geoshield", "geoshield_site"}


def numbered_names(name: str) -> Iterator[str]:
    """Yield the name, and then "name (2)", "name (3)" and so on without end."""
    yield name
    for number in count(2):
        yield f"{name[: MAX_NAME_CHARS - 6].rstrip()} ({number})"


def free_name(name: str, taken: Iterable[str]) -> str:
    """Return the first of `numbered_names` that is not taken. Letter case does not tell names apart."""
    used = {each.casefold() for each in taken}
    return next(each for each in numbered_names(name) if each.casefold() not in used)


def default_name(spec: str, function: Agent | None, is_file: _IsFile = os.path.isfile) -> str:
    """Name an agent after its spec. Boards show the name, so folders and a command's options are left out."""
    if command := command_of(spec):
        name = PREFIX + " ".join(PurePath(word).name for word in _program_and_script(command, is_file))
    else:
        name = getattr(function, "model", spec) if spec == "llm" else PurePath(spec).name
    return name[-MAX_NAME_CHARS:]


def code_digest(spec: str, function: Agent) -> str:
    """Return a hash that stays the same when a command is repeated, and changes with the agent's code.

    It covers the team's own modules that loading the agent has imported, or a command's script. It
    leaves out data files, because an agent that writes one must still be able to resume after a crash.
    """
    place, _, name = spec.rpartition(":")
    digest = hashlib.sha256(name.encode())
    if spec == "llm":
        model: ModelSettings = vars(function)["settings"]
        digest.update(json.dumps([model.name, model.server, model.parameters], sort_keys=True).encode())
    elif command := command_of(spec):
        digest.update(spec.encode())
        for file in map(Path, _program_and_script(command)):
            digest.update(file.read_bytes() if file.is_file() else b"")
    elif place:
        for module, file in sorted(own_modules(place.partition(".")[0])):
            digest.update(module.encode() + hashlib.sha256(file.read_bytes()).digest())
        digest.update(str(getattr(function, "__module__", "")).encode())
    return digest.hexdigest()


def _program_and_script(command: list[str], is_file: _IsFile = os.path.isfile) -> list[str]:
    """Return a command's first word, and the first of its arguments that names a file, if any does."""
    return [command[0], *islice(filter(is_file, command[1:]), 1)]


def own_modules(agents_package: str) -> Iterator[tuple[str, Path]]:
    """Yield the loaded modules that belong to no library. The agent's own package may be installed."""
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        # Plain `getattr` would make a lazy module load.
        file = inspect.getattr_static(module, "__file__", None)
        if package in _NOT_THE_AGENT or not isinstance(file, str) or not (path := Path(file)).is_file():
            continue
        if package == agents_package or not is_installed(path):
            yield name, path


def is_installed(path: Path) -> bool:
    """Return whether a file is a library's or Python's own."""
    return bool(_INSTALLED & set(path.parts)) or path.is_relative_to(_STANDARD_LIBRARY)

"""Every installed environment and version: those built in, plug-ins, and those that a site stores."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache

import geoshield
from geoshield import plugins
from geoshield.engine import Engine, Task
from geoshield.errors import RequestError, UnavailableError
from geoshield.parsing import label, shown, whole_number
from geoshield.plugins import Loader, LoadError, Source
from geoshield.stored import Catalog, make_engine
from geoshield.wire import Json

# These are also entry points in pyproject.toml. Listing them here fixes their order, spares most programs
# the scan of installed packages, and keeps a plug-in from taking their ids.
_BUILT_IN = {
    "triage-v1": "geoshield.triage:ENGINE",
    "crisis-v1": "geoshield.crisis:ENGINE",
    "triage-v2": "geoshield.triage.v2:ENGINE",
    "watch-v1": "geoshield.watch:ENGINE",
}

DEFAULT_ENV = "triage"
"""The environment at the root of the episode API, and of commands that are given none."""

DEFAULT_ENVS = ("triage-v1", "crisis-v1")
"""What a team's own agent plays when no tasks are named. It never grows, so that no agent begins to fail."""

logger = logging.getLogger(__name__)

_loaded: dict[str, Engine] = {}
_failures: dict[Source, str] = {}
_loader = Loader()
_catalog = Catalog()
_carried: ContextVar[Mapping[str, Engine] | None] = ContextVar("carried", default=None)


def get_engine(name: str) -> Engine:
    """Return the engine with this id. A bare name means version 1 for good, so that no program's scores move.

    Raises `UnavailableError` if it is not installed, or failed to load.
    """
    wanted = label(name)
    if engine := _loaded.get(f"{wanted}") or _loaded.get(f"{wanted}-v1") or _stored(f"{wanted}"):
        return engine
    source = find_source(name)
    if load_failure(source):
        raise UnavailableError(
            f"the environment {source.engine_id} ({source}) failed to load; `geoshield envs` says why"
        )
    return _loaded[source.engine_id]


def all_engines() -> list[Engine]:
    """Return every engine that loads, the built-in ones first."""
    loading = _loader.still_loading([source for source in all_sources() if not source.built_in])
    usable = [source for source in all_sources() if source not in loading and not load_failure(source)]
    stored = [engine for engine in _catalog.engines() if not _is_installed(engine.id)]
    return [*(_loaded[source.engine_id] for source in usable), *stored]


def is_built_in(engine: Engine) -> bool:
    """Whether the engine is one of GeoShield's own, running in this process."""
    return engine.id in _BUILT_IN and _loaded.get(engine.id) is engine


def names_built_in(name: str | None) -> bool:
    """Whether this name or id is a built-in engine's. None means the default, and nothing is loaded."""
    return engine_id_of(label(name) or DEFAULT_ENV) in _BUILT_IN


def short_name(engine: Engine) -> str:
    """Return the shortest name that `get_engine` takes for this engine."""
    return engine.name if engine.version == 1 else engine.id


def task_name(engine: Engine, task: Task) -> str:
    """Return a name that pins the task's version, like `triage/1` or `triage-v2/1`."""
    return f"{short_name(engine)}/{task.task_id}"


def get_task(name: str) -> tuple[Engine, Task]:
    env, _, number = name.partition("/")
    task_id = whole_number(number)
    if task_id is None:
        raise RequestError(f"unknown task {shown(name)}; tasks are named like {DEFAULT_ENV}/1")
    engine = get_engine(env)
    return engine, engine.task(task_id)


def engine_id_of(task: str) -> str:
    """The id of the engine that a name from `task_name` pins, whether or not it is installed."""
    env = task.partition("/")[0]
    return env if re.search(r"-v[0-9]+$", env) else f"{env}-v1"


def is_available(task: str) -> bool:
    """Whether this process can play the task now."""
    try:
        if not _stored(engine_id_of(task)):
            source = find_source(engine_id_of(task))
            if not source.built_in and _loader.still_loading([source]):
                return False
        get_task(task)
    except RequestError:
        return False
    return True


def all_task_names() -> list[str]:
    return [task_name(engine, task) for engine in all_engines() for task in engine.tasks]


def default_task_names() -> list[str]:
    return [task_name(engine, task) for engine in map(get_engine, DEFAULT_ENVS) for task in engine.tasks]


def find_source(name: str) -> Source:
    """Return the package of the engine with this name or id, without importing it. A stored one has none."""
    wanted = label(name)
    ids = (f"{wanted}", f"{wanted}-v1")
    for engine_id in ids:
        if engine_id in _BUILT_IN:
            return _built_in_source(engine_id)
    for source in all_sources():
        if source.engine_id in ids:
            return source
    installed = [source.engine_id for source in all_sources()]
    known = ", ".join(dict.fromkeys([*installed, *(engine.id for engine in _catalog.engines())]))
    raise UnavailableError(f"unknown environment {shown(name)}; choose from {known}")


@cache
def all_sources() -> tuple[Source, ...]:
    """Return what was installed when this process first looked."""
    declared = (
        source for source in plugins.discover() if not (source.built_in and source.engine_id in _BUILT_IN)
    )
    return (*map(_built_in_source, _BUILT_IN), *declared)


def load_failure(source: Source) -> str | None:
    """Load the engine unless that was tried before, and return why it cannot be used, if so."""
    if source not in _failures:
        try:
            _refuse_shared_id(source)
            if source.engine_id not in _loaded:
                load = plugins.import_engine if source.built_in else _loader.load
                _loaded.setdefault(source.engine_id, load(source))
        except LoadError as error:
            logger.warning("the environment %s (%s) failed to load: %s", source.engine_id, source, error)
            _failures[source] = str(error)
    return _failures.get(source)


def load_plugins() -> None:
    """Load every plug-in now, so that no request has to wait for one and the log says which failed."""
    sources = [source for source in all_sources() if not source.built_in]
    _loader.still_loading(sources)
    for source in sources:
        load_failure(source)


def plugin_id(name: str | None) -> str | None:
    """Return the id of the plug-in with this name, without loading it; None for any other name."""
    try:
        source = find_source(name or DEFAULT_ENV)
    except UnavailableError:
        return None
    return None if source.built_in else source.engine_id


def use_loader(loader: Loader) -> None:
    """Load plug-ins in this way from now on."""
    global _loader
    _loader = loader


def use_catalog(catalog: Catalog) -> None:
    """Find stored engines here from now on."""
    global _catalog
    _catalog = catalog


@contextmanager
def carrying(engines: Mapping[str, Engine]) -> Iterator[None]:
    """Find these stored engines, by id, within the block and this thread, as a bundle needs."""
    token = _carried.set(engines)
    try:
        yield
    finally:
        _carried.reset(token)


def carrying_benchmark(env: str, message: Json) -> AbstractContextManager[None]:
    """Find `env` within the block, if it is an organizer's benchmark that this site's message defines."""
    match message:
        case {"benchmark": {"kind": str(kind), "settings": dict(settings)}}:
            engine = make_engine(engine_id_of(env), kind, settings)
            return carrying({engine.id: engine})
    return nullcontext()


def _stored(name: str) -> Engine | None:
    engine_id = engine_id_of(name)
    if "/" in name or _is_installed(engine_id) or not plugins.is_name(engine_id.rpartition("-v")[0]):
        return None
    return (_carried.get() or {}).get(engine_id) or _catalog.find(engine_id)


def _is_installed(engine_id: str) -> bool:
    return engine_id in _BUILT_IN or any(source.engine_id == engine_id for source in all_sources())


def _built_in_source(engine_id: str) -> Source:
    return Source(engine_id, _BUILT_IN[engine_id], plugins.OWN_PACKAGE, geoshield.__version__)


def _refuse_shared_id(source: Source) -> None:
    """Refuse an id that two packages declare, so that scores never depend on which is found first."""
    if source.built_in:
        return
    for other in all_sources():
        if other.engine_id == source.engine_id and other != source:
            raise LoadError(f"{other} has an environment with the same id")

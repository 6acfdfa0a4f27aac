import importlib
import sys
from importlib.metadata import MetadataPathFinder

import pytest

from geoshield import registry
from geoshield.isolation.loader import IsolatingLoader
from geoshield.isolation.proxies import IsolatedEngine
from geoshield.plugins import Loader, dependencies
from tests.plugins import installing
from tests.submissions.conftest import serve, start_worker, team, work  # noqa: F401


class Packages:
    """Installs plug-ins for this process. After each change the registry is that of a new process."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch = folder, monkeypatch
        self.seconds = 60
        self.isolated = True

    def install(self, name="moody", code=installing.MOODY, **options):
        installing.install(self.folder, name, code, **options)
        self.restart()

    def uninstall(self, name="moody"):
        installing.uninstall(self.folder, name)
        self.restart()

    def restart(self):
        for engine_id, engine in list(registry._loaded.items()):
            if registry.plugin_id(engine_id):
                del registry._loaded[engine_id]
            if isinstance(engine, IsolatedEngine):
                engine.pool.close()
        for name, module in list(sys.modules.items()):
            if name.startswith("geoshield_") and str(self.folder) in str(module.__file__):
                del sys.modules[name]
        importlib.invalidate_caches()
        MetadataPathFinder().invalidate_caches()
        registry.all_sources.cache_clear()
        dependencies.cache_clear()
        registry._failures.clear()
        loader = IsolatingLoader(self.seconds) if self.isolated else Loader()
        self.monkeypatch.setattr(registry, "_loader", loader)


@pytest.fixture
def packages(tmp_path, monkeypatch):
    """Plug-ins are loaded as on the site, in child processes."""
    folder = tmp_path / "site-packages"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    # Else a plug-in whose process is slow to start would count as missing.
    monkeypatch.setattr("geoshield.isolation.loader.LISTING_SECONDS", 120)
    installed = Packages(folder, monkeypatch)
    yield installed
    installed.restart()


@pytest.fixture
def imported(packages):
    """Plug-ins are loaded as by the kit's commands, into this process."""
    packages.isolated = False
    return packages

"""The Celery app. Every process of the site makes it, since any of them may wake a worker.

Celery expects to be started in a project's folder, and imports from the working directory before anything
else. Ours is any folder, where an organizer may keep an `organize.py` or a team's `random.py`.
"""

import os
import sys
from types import ModuleType
from typing import Any

from celery import Celery, signals
from celery.loaders.app import AppLoader

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "geoshield_site.settings")
# Django's checks import every page and API, which a worker never needs in memory.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")


class Loader(AppLoader):
    """Imports settings and tasks as Python would, without the working directory."""

    def import_from_cwd(self, module: str, imp: Any = None, package: str | None = None) -> ModuleType:
        imported: ModuleType = (imp or self.import_module)(module, package=package)
        return imported


_import_path = sys.path.copy()
app = Celery("geoshield", loader=f"{__name__}:Loader")
# Celery's support for Django has just put the working directory first.
sys.path[:] = _import_path
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


@signals.setup_logging.connect
def _keep_site_logging(**_: object) -> None:
    """Keep Django's logging: Celery leaves it alone if this signal has a receiver."""

"""The site's settings, kept away from any real site's data.

With DATABASE_URL and REDIS_URL set, tests use a database and a queue of their own on those servers.
"""

import atexit
import os
import shutil
import tempfile
import uuid

for _name in (
    "SITE_URL",
    "EMAIL_URL",
    *[name for name in os.environ if name.startswith(("GEOSHIELD_", "OIDC_"))],
):
    os.environ.pop(_name, None)
_folder = tempfile.mkdtemp(prefix="geoshield-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ.update(
    GEOSHIELD_DATA_DIR=_folder, GEOSHIELD_RATE_LIMIT="off", GEOSHIELD_AGENT_NETWORKS="127.0.0.0/8"
)
os.environ.setdefault("SECRET_KEY", uuid.uuid4().hex * 2)

from geoshield_site.settings import *  # noqa: E402, F403
from geoshield_site.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # In a file, so that threads lock each other as they do in production.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
# A test's own transaction stays open, and often idle, for as long as the test runs.
GEOSHIELD_DB_TIMEOUT = 600
CELERY_TASK_DEFAULT_QUEUE = f"test-{uuid.uuid4().hex}"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each test client lists all static files before its first request.
WHITENOISE_AUTOREFRESH = True

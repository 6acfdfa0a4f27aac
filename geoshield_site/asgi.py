import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "geoshield_site.settings")
django.setup(set_prefix=False)

from geoshield.agents.archive import MAX_ARCHIVE_BYTES, MIB  # noqa: E402
from geoshield_site.gateway.application import Gateway  # noqa: E402  (it needs Django set up)
from geoshield_site.gateway.pages import Pages  # noqa: E402
from geoshield_site.monitoring.requests import RequestObserver  # noqa: E402

# A case pack may have 50 MiB. The room beyond each limit is for the form around the file, which names it.
_UPLOAD_LIMITS = {
    "/organize": 64 * MIB,
    "/portal/uploads": MAX_ARCHIVE_BYTES + MIB,
    "/api/v1/uploads": MAX_ARCHIVE_BYTES,
}
application = RequestObserver(Gateway(Pages(), _UPLOAD_LIMITS))

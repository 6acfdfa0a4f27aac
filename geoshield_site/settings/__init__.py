"""Django's settings, by topic. docs/operate/settings.md lists the environment variables behind them."""

import django_stubs_ext

from geoshield_site.settings.accounts import *
from geoshield_site.settings.api import *
from geoshield_site.settings.monitoring import *
from geoshield_site.settings.sandbox import *
from geoshield_site.settings.storage import *
from geoshield_site.settings.web import *
from geoshield_site.settings.worker import *

# Lets annotations such as `ModelAdmin[Round]` be evaluated.
django_stubs_ext.monkeypatch()

from django.apps import AppConfig
from django.conf import settings

from geoshield.isolation.loader import isolate_engines


class EnvironmentConfig(AppConfig):
    name = "environment"

    def ready(self) -> None:
        isolate_engines(settings.GEOSHIELD_PLUGIN_SECONDS)

from django.apps import AppConfig
from django.db.models.signals import post_migrate

from accounts.signals import became_organizer, organizer_acted
from geoshield.registry import use_catalog


class RoundsConfig(AppConfig):
    name = "rounds"

    def ready(self) -> None:
        from rounds.append_only import guard_log
        from rounds.catalog import CATALOG
        from rounds.log import record_signal
        from rounds.staff import end_assistantships

        post_migrate.connect(guard_log, sender=self)
        organizer_acted.connect(record_signal)
        became_organizer.connect(end_assistantships)
        use_catalog(CATALOG)

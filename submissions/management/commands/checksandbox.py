from typing import Any

from django.conf import settings
from django.core.management import CommandError

from accounts.management.base import OrganizerCommand
from submissions.links.sandbox import capacity
from submissions.links.sandbox.self_test import require_working_sandbox


class Command(OrganizerCommand):
    help = "Test the sandbox as a worker's start does, and say what this host has for uploaded agents."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.GEOSHIELD_SANDBOX:
            raise CommandError("set GEOSHIELD_SANDBOX=on first")
        require_working_sandbox()
        cores, memory = len(capacity.cores()), capacity.memory_mb()
        self.stdout.write(f"The sandbox works. Uploaded agents share {cores} of the cores and {memory:,} MB.")

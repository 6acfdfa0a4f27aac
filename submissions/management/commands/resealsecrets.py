from typing import Any

from django.core.management import BaseCommand, CommandError

from accounts import two_factor
from accounts.encryption import DecryptionError, decrypt, encrypt
from submissions.models import Agent, Submission
from submissions.openenv_servers import reseal_tokens


class Command(BaseCommand):
    help = "Encrypt stored secrets under the current SECRET_KEY, so that older keys can be dropped."

    def handle(self, *args: Any, **options: Any) -> None:
        columns = [(Agent, "sealed_secret"), (Agent, "sealed_token"), (Submission, "sealed_token")]
        done, unreadable = map(sum, zip(reseal_tokens(), two_factor.reseal(), strict=True))
        for model, column in columns:
            rows = model._default_manager.exclude(**{column: ""})
            for pk, sealed in list(rows.values_list("pk", column)):
                try:
                    # Conditional, so that a secret which its team changes meanwhile stays changed.
                    done += rows.filter(pk=pk, **{column: sealed}).update(
                        **{column: encrypt(decrypt(sealed))}
                    )
                except DecryptionError:
                    unreadable += 1
        self.stdout.write(f"Encrypted {done} secrets under the current key.")
        if unreadable:
            raise CommandError(f"{unreadable} secrets need a key that is not in SECRET_KEY_FALLBACKS")

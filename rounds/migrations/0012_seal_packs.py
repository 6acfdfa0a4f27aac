import secrets

from django.apps.registry import Apps
from django.db import migrations

from geoshield import wire
from geoshield.scoring.commitment import sealed_digest, seals_of


def seal_packs(apps: Apps, schema_editor: object) -> None:
    """Let new rounds keep the cases of packs that are already loaded unpublished."""
    parts = apps.get_model("rounds", "PackPart").objects
    for pk in list(parts.values_list("pk", flat=True)):
        secret, cases = secrets.token_hex(32), wire.loads(parts.get(pk=pk).cases)
        parts.filter(pk=pk).update(secret=secret, sealed_digest=sealed_digest(seals_of(cases, secret)))


class Migration(migrations.Migration):
    dependencies = [("rounds", "0011_reveal")]

    operations = [migrations.RunPython(seal_packs, migrations.RunPython.noop)]

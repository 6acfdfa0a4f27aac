from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone


def spell_out_old_defaults(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A correction derives a round's terms anew, and must not bring in the new defaults unasked."""
    rounds = apps.get_model("rounds", "Round").objects.using(schema_editor.connection.alias)
    rounds.filter(opens__lte=timezone.now(), published_at=None).update(cases="fixed", holdout=0, reveal="all")


class Migration(migrations.Migration):
    dependencies = [("rounds", "0015_disbanded_teams")]

    operations = [migrations.RunPython(spell_out_old_defaults, migrations.RunPython.noop)]

from collections import Counter

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def number_attempts(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A waiting run of an earlier release needs its number if its round is corrected to fresh cases."""
    runs = apps.get_model("submissions", "Submission").objects.using(schema_editor.connection.alias)
    ranked = list(runs.exclude(round=None).only("round", "team").order_by("pk"))
    made: Counter[tuple[int, int]] = Counter()
    for run in ranked:
        made[run.round_id, run.team_id] += 1
        run.attempt = made[run.round_id, run.team_id]
    runs.bulk_update(ranked, ["attempt"], batch_size=500)


class Migration(migrations.Migration):
    dependencies = [("submissions", "0014_checks_for_a_round")]

    operations = [migrations.RunPython(number_attempts, migrations.RunPython.noop)]

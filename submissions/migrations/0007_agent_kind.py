from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

KINDS = [("url", "Served at a URL"), ("connected", "Connects outward")]


def fill_kinds(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Until now an empty URL meant an agent that connects outward."""
    for name in ("Agent", "Submission"):
        apps.get_model("submissions", name).objects.using(schema_editor.connection.alias).filter(
            url=""
        ).update(kind="connected")


class Migration(migrations.Migration):
    dependencies = [("submissions", "0006_duelists")]

    operations = [
        migrations.AddField("agent", "kind", models.CharField(choices=KINDS, default="url", max_length=10)),
        migrations.AddField(
            "submission", "kind", models.CharField(choices=KINDS, default="url", max_length=10)
        ),
        migrations.RunPython(fill_kinds, migrations.RunPython.noop),
    ]

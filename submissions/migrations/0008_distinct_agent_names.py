from itertools import count, groupby

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def number_namesakes(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The newest agent keeps a shared name, since that is the one which the kit's commands found by it."""
    agents = apps.get_model("submissions", "Agent").objects.using(schema_editor.connection.alias)
    rows = list(agents.filter(retired_at=None).order_by("team_id", "-pk").values_list("team", "pk", "name"))
    for _, group in groupby(rows, key=lambda row: row[0]):
        names = {pk: name for _, pk, name in group}
        taken, seen = {name.casefold() for name in names.values()}, set()
        for pk, name in names.items():
            if name.casefold() in seen:
                numbered = (f"{name[:54].rstrip()} ({number})" for number in count(2))
                free = next(each for each in numbered if each.casefold() not in taken)
                taken.add(free.casefold())
                agents.filter(pk=pk).update(name=free)
            seen.add(name.casefold())


class Migration(migrations.Migration):
    dependencies = [("submissions", "0007_agent_kind")]

    operations = [migrations.RunPython(number_namesakes, migrations.RunPython.noop)]

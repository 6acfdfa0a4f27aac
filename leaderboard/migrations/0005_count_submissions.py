from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Count, Q
from django.db.models.functions import Coalesce


def count_submissions(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Give each row of an open round's boards the number of runs that its team had begun."""
    database = schema_editor.connection.alias
    runs = apps.get_model("submissions", "Submission").objects.using(database)
    begun = runs.filter(Q(cases_sent=True) | Q(status="finished")).exclude(finished_at=None)
    for board in list(
        apps.get_model("leaderboard", "Board").objects.using(database).filter(round__kind="open")
    ):
        own = begun.filter(round=board.round_id, **({"finished_at__lte": board.as_of} if board.as_of else {}))
        counts = own.values_list("team").annotate(begun=Count(Coalesce("rerun_of", "pk"), distinct=True))
        for team, count in list(counts.filter(begun__gt=1)):
            board.standings.filter(team=team).update(submissions=count)


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0004_fresh_cases_and_holdout"), ("submissions", "0006_duelists")]

    operations = [migrations.RunPython(count_submissions, migrations.RunPython.noop)]

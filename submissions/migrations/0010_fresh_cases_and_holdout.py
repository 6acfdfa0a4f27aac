from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_team_changes_and_operator_teams"),
        ("rounds", "0008_fresh_cases_and_holdout"),
        ("submissions", "0009_one_program_a_run"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="playedepisode",
            name="restart",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="submission",
            name="attempt",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="submission",
            name="starts",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                condition=models.Q(("attempt", 0), _negated=True),
                fields=("round", "team", "attempt"),
                name="one_use_an_attempt",
            ),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_team_changes_and_operator_teams"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="is_assistant",
            field=models.BooleanField(
                db_default=False, default=False, editable=False, verbose_name="assistant"
            ),
        ),
    ]

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("rounds", "0014_approval_and_withdrawal"),
        ("submissions", "0012_recorded_episodes"),
    ]

    operations = [
        migrations.AddField(
            model_name="submission",
            name="late_in",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="late_runs",
                to="rounds.round",
            ),
        ),
    ]

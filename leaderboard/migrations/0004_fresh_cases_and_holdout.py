from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0003_rows_for_agents"),
    ]

    operations = [
        migrations.AddField(
            model_name="standing",
            name="submissions",
            field=models.PositiveIntegerField(default=1),
        ),
    ]

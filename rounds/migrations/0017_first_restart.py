from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("rounds", "0016_opened_rounds_keep_their_cases")]

    operations = [
        migrations.AddField(
            model_name="round",
            name="first_restart",
            field=models.PositiveIntegerField(db_default=0, default=0, editable=False),
        ),
    ]

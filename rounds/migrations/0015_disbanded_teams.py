from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("rounds", "0014_approval_and_withdrawal")]

    operations = [
        migrations.AddField(
            model_name="disqualification",
            name="by_disbanding",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("rounds", "0007_log_points_to_people"),
    ]

    operations = [
        migrations.AddField(
            model_name="round",
            name="cases",
            field=models.CharField(
                blank=True, choices=[("fixed", "Fixed"), ("fresh", "Fresh")], max_length=10
            ),
        ),
        migrations.AddField(
            model_name="round",
            name="holdout",
            field=models.FloatField(blank=True, null=True),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("submissions", "0015_number_attempts"),
    ]

    operations = [
        migrations.AddField(
            model_name="worker",
            name="reaches_model",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="worker",
            name="upload_cpus",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="worker",
            name="upload_memory_mb",
            field=models.PositiveIntegerField(default=0),
        ),
    ]

"""Record who made each team, and people's changes of team, starting from what earlier releases kept."""

from datetime import timedelta
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models
from django.db.models.functions import Coalesce


def read_the_log(apps: Any, schema_editor: Any) -> None:
    """The log has the teams that `addteam` made, and every move that an organizer made."""
    Team, TeamChange = apps.get_model("accounts", "Team"), apps.get_model("accounts", "TeamChange")
    users = dict(apps.get_model("rounds", "LoggedPerson").objects.values_list("pk", "user"))
    actions = ("add_team", "add_member", "move_member", "remove_member")
    for entry in apps.get_model("rounds", "LogEntry").objects.filter(action__in=actions).order_by("pk"):
        # A removed team's slug may since have gone to another.
        teams = Team._base_manager.filter(created_at__lte=entry.at)
        person = entry.subject_person_id
        if entry.action == "add_team":
            teams.filter(slug=entry.subject).update(made_by_operator=True)
            person = entry.details.get("captain", {}).get("$person")
        if user := users.get(person):
            former = teams.filter(slug=entry.details.get("left") or "").first()
            TeamChange.objects.create(user_id=user, former_team=former, at=entry.at)


def read_the_submissions(apps: Any, schema_editor: Any) -> None:
    """Leaving a team of one's own accord was not logged, but whoever submitted for a team was in it then.

    They also stayed until the round closed, since the submission locked the roster.
    """
    TeamChange, now = apps.get_model("accounts", "TeamChange"), django.utils.timezone.now()
    submissions = apps.get_model("submissions", "Submission").objects.filter(
        round__isnull=False, submitted_by__isnull=False, rerun_of=None
    )
    columns = ("submitted_by", "submitted_by__team", "team", "submitted_at", "round__closes")
    # The latest first, so that what is added here is known when earlier submissions are read.
    submissions = submissions.order_by(Coalesce("round__closes", "submitted_at").desc(), "-submitted_at")
    for user, team_now, team, at, closes in submissions.values_list(*columns):
        later = TeamChange.objects.filter(user=user, at__gt=at).order_by("at", "pk").first()
        if (later.former_team_id if later else team_now) != team:
            tick = timedelta(microseconds=1)
            left = min(max(at, closes or at) + tick, later.at - tick if later else now)
            TeamChange.objects.create(user_id=user, former_team_id=team, at=left)
    # PostgreSQL builds no index while checks of the table's foreign keys are pending.
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_roster_details_bans_and_pending_mail"),
        ("rounds", "0007_log_points_to_people"),
        ("submissions", "0006_duelists"),
    ]

    operations = [
        migrations.AddField(
            model_name="team",
            name="made_by_operator",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.CreateModel(
            name="TeamChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "former_team",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="accounts.team",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="team_changes",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.RunPython(read_the_log),
        migrations.RunPython(read_the_submissions),
    ]

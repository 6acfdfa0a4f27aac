"""Replace the addresses that earlier releases wrote into log entries by references to people.

Only the places where the site itself wrote an address are read. Text that an organizer typed stays as it is,
and every entry reads as it did before.
"""

from collections import defaultdict
from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

ABOUT_A_PERSON = {
    "add_member",
    "add_organizer",
    "change_user",
    "download_personal_data",
    "move_member",
    "remove_member",
}
# The triggers are put back when `migrate` ends.
UNGUARD = {
    "sqlite": ["DROP TRIGGER IF EXISTS log_no_update"],
    "postgresql": ["DROP TRIGGER IF EXISTS log_no_change ON rounds_logentry"],
}


def point_to_people(apps: Any, schema_editor: Any) -> None:
    LogEntry, LoggedPerson = apps.get_model("rounds", "LogEntry"), apps.get_model("rounds", "LoggedPerson")
    addresses = apps.get_model("account", "EmailAddress").objects
    confirmed = set(addresses.filter(verified=True).values_list("user", "email"))
    holders = defaultdict(list)
    for user in apps.get_model("accounts", "User").objects.order_by("date_joined", "pk"):
        for address in {user.email, *user.former_addresses}:
            holders[address].append(user)

    def person(address: str, entry: Any) -> Any:
        # Anyone can sign up with an address that is free, so a later account is not the one that was meant.
        known = [user for user in holders[address] if user.date_joined <= entry.at]
        # Of several, the one who has proved the address, or else who gave it up, or else the earliest.
        user = min(
            known, key=lambda user: ((user.pk, address) not in confirmed, user.email == address), default=None
        )
        return LoggedPerson.objects.get_or_create(user=user, label=address)[0]

    for statement in UNGUARD[schema_editor.connection.vendor]:
        schema_editor.execute(statement)
    for entry in LogEntry.objects.order_by("pk"):
        details = entry.details
        if entry.actor_address:
            entry.actor = person(entry.actor_address, entry)
        if entry.action in ABOUT_A_PERSON:
            entry.subject, entry.subject_person = "", person(entry.subject, entry)
        if entry.action in ("add_team", "appoint_captain") and "captain" in details:
            details["captain"] = {"$person": person(details["captain"], entry).pk}
        if entry.action == "remove_team":
            details["members"] = [{"$person": person(each, entry).pk} for each in details["members"]]
        entry.save()
    # PostgreSQL alters no table while checks of its foreign keys are pending.
    schema_editor.connection.check_constraints()


def reference() -> Any:
    return models.ForeignKey(
        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="rounds.loggedperson"
    )


class Migration(migrations.Migration):
    dependencies = [
        ("account", "0009_emailaddress_unique_primary_email"),
        ("accounts", "0002_roster_details_bans_and_pending_mail"),
        ("rounds", "0006_duels"),
    ]

    operations = [
        migrations.CreateModel(
            name="LoggedPerson",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(max_length=254)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.RenameField(model_name="logentry", old_name="actor", new_name="actor_address"),
        migrations.AddField(model_name="logentry", name="actor", field=reference()),
        migrations.AddField(model_name="logentry", name="subject_person", field=reference()),
        migrations.RunPython(point_to_people),
        migrations.RemoveField(model_name="logentry", name="actor_address"),
    ]

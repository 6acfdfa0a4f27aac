"""The organizers' log, and the people to whom its entries point."""

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from accounts.models import User


class LoggedPerson(models.Model):
    """A person as the log shows them. Erasing the person changes this row, so no entry ever has to change.

    Entries do not hold the account's own id, because a restored database may give a deleted account's id
    to the next person who signs up. These rows are never deleted.
    """

    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    # The address that the account had at the time, or "(erased 17)".
    label = models.CharField(max_length=254)

    def __str__(self) -> str:
        return self.label


class LogEntry(models.Model):
    """One action of an organizer. The database refuses to change or delete it.

    Write entries with `rounds.log.record`, and show them with `rounds.log.spelled_out`.
    """

    at = models.DateTimeField(default=timezone.now)
    # None for the command line, and for what the site does by itself.
    actor = models.ForeignKey(LoggedPerson, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=60)
    # Empty where the subject is a person.
    subject = models.TextField()
    subject_person = models.ForeignKey(LoggedPerson, models.PROTECT, null=True, related_name="+")
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "log entries"

    def __str__(self) -> str:
        return f"{self.action} {self.subject_person or self.subject}"

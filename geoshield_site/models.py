from django.db import models
from django.utils import timezone


class SentForm(models.Model):
    """A form that has acted or is acting, so that sending it again does nothing. It names no user."""

    digest = models.CharField(primary_key=True, max_length=64)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)
    reply = models.TextField(null=True)  # noqa: DJ001
    """Encrypted under a key that only the browser has. Null until there is one, and empty once expired."""

    def __str__(self) -> str:
        return self.digest


class ScheduledBackup(models.Model):
    """A backup that the schedule has made and read back, or its last attempt if that failed."""

    started_at = models.DateTimeField(default=timezone.now)
    name = models.CharField(max_length=64, blank=True)
    size = models.BigIntegerField(default=0)
    sha256 = models.CharField(max_length=64, blank=True)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name or self.error

"""Uploaded code. It is kept in the database, so that every worker can read it and every backup has it."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models import Team, User


class Archive(models.Model):
    """The zip file that `geoshield.agents.archive` made of some code, stored once however many upload it."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    size = models.PositiveBigIntegerField()
    # False until its last chunk is stored.
    complete = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.sha256


class ArchiveChunk(models.Model):
    archive = models.ForeignKey(Archive, models.CASCADE, related_name="chunks", db_index=False)
    index = models.PositiveIntegerField()
    # Compressed with zlib.
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["archive", "index"], name="archive_chunk_once")]

    def __str__(self) -> str:
        return f"chunk {self.index} of {self.archive_id}"


class Upload(models.Model):
    """A team's hold on an archive. It counts against the team's budget, and lets the team download it."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="uploads")
    archive = models.ForeignKey(Archive, models.PROTECT, related_name="uploads")
    uploaded_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    uploaded_at = models.DateTimeField(default=timezone.now)
    file_count = models.PositiveIntegerField()
    # The first of its files, as pairs of a path and a size, and of those left out, with the reason.
    files = models.JSONField()
    left_out = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "archive"], name="one_upload_a_digest")]

    def __str__(self) -> str:
        return f"upload {self.archive_id[:12]}"

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])

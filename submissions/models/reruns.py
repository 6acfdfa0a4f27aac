from django.db import models

from submissions.models.runs import Submission


class RoundRerun(models.Model):
    """One team's part in a re-run of a whole round, kept so that the organizers can undo all of it."""

    # Counts the round's re-runs from 1.
    number = models.PositiveIntegerField()
    run = models.OneToOneField(Submission, models.CASCADE, related_name="+")
    replaced = models.ForeignKey(Submission, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"{self.run} in place of {self.replaced}"

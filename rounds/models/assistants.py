from django.db import models

from accounts.models import User
from rounds.models.round import Round


class Assistantship(models.Model):
    """A person's work as an assistant in one round. `rounds.staff` has the rules.

    The row outlives a dismissal, since what the person saw still bars them from competing in the round.
    """

    round = models.ForeignKey(Round, models.CASCADE, related_name="assistantships")
    user = models.ForeignKey(User, models.CASCADE, related_name="assistantships")
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "user"], name="one_assistantship_a_round")]

    def __str__(self) -> str:
        return f"user {self.user_id} assisting in {self.round}"

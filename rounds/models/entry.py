"""Who takes part in a round: places, admissions, rosters, accepted rules and disqualifications."""

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.safestring import SafeString

from accounts.models import Team, User
from rounds.markdown import render_markdown
from rounds.models.round import Round


class Entrant(models.Model):
    """A team that qualified for a round with `qualify_from`. The leaderboard writes these."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="entrants")
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "team"], name="one_entrant_a_team")]

    def __str__(self) -> str:
        return f"{self.team} in {self.round}"


class Admission(models.Model):
    """A team that an organizer let into a round. A private round needs these, as does `needs_approval`."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="admissions")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "team"], name="one_admission_a_team")]

    def __str__(self) -> str:
        return f"{self.team} in {self.round}"


class EntryRequest(models.Model):
    """A team's request to enter a round that needs approval. It waits until the team has an `Admission`."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="entry_requests")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    # Empty unless an organizer has declined it.
    declined_because = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "team"], name="one_request_a_team")]

    def __str__(self) -> str:
        return f"{self.team} for {self.round}"


class RosterEntry(models.Model):
    """A person whom a roster listed: a round's, or the whole site's where `round` is None."""

    round = models.ForeignKey(Round, models.CASCADE, null=True, related_name="roster")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        verbose_name_plural = "roster entries"
        constraints = [
            models.UniqueConstraint(fields=["round", "user"], name="one_entry_a_round"),
            models.UniqueConstraint(fields=["user"], condition=Q(round=None), name="one_entry_for_the_site"),
        ]

    def __str__(self) -> str:
        return f"user {self.user_id} in {self.round or 'the site'}"


class RulesVersion(models.Model):
    """A text of a round's rules that some team has accepted."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="rules_versions")
    text = models.TextField()

    def __str__(self) -> str:
        return f"rules {self.pk} of {self.round}"

    @property
    def html(self) -> SafeString:
        return render_markdown(self.text)


class RulesAcceptance(models.Model):
    version = models.ForeignKey(RulesVersion, models.CASCADE, related_name="acceptances")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    # None once the person has been erased.
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    accepted_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "team"], name="one_acceptance_a_team")]

    def __str__(self) -> str:
        return f"{self.version}, accepted by {self.team}"


class Disqualification(models.Model):
    round = models.ForeignKey(Round, models.CASCADE, related_name="disqualifications")
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    reason = models.TextField()
    # It came with a ban from the site, and is lifted with it.
    by_ban = models.BooleanField(default=False)
    # Every member left the team while the round ran. It blames nobody, and is lifted if one is put back.
    by_disbanding = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "team"], name="one_disqualification_a_team")]

    def __str__(self) -> str:
        return f"{self.team} from {self.round}"

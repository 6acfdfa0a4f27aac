"""Computes how many submissions a team has left, by counting those that it has made."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Q, Sum
from django.utils import timezone

from accounts.limits import in_words
from accounts.models import Team
from rounds.models import Round
from submissions.intake import team_changes
from submissions.models import QuotaGrant, Submission
from submissions.refusals import OverQuotaError

CHECKS_PER_HOUR = 20


@dataclass(frozen=True)
class Allowance:
    today: int
    total: int | None
    granted: int
    renews_at: datetime

    @property
    def regular(self) -> int:
        return self.today if self.total is None else min(self.today, self.total)

    @property
    def left(self) -> int:
        return self.regular + self.granted


def allowance(team: Team, round: Round) -> Allowance:
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    regular = Q(charge=Submission.Charge.QUOTA)
    # Late submissions have the round's daily quota afresh, and neither its total nor its grants.
    is_late = round.published_at is not None
    is_locked = round.lock_teams and not is_late
    whose = Q(team=team) if is_locked else Q(team=team) | team_changes.brought_along(team)
    used = Submission.objects.filter(whose, Q(late_in=round) if is_late else Q(round=round)).aggregate(
        today=Count("pk", filter=regular & Q(submitted_at__gte=midnight)),
        total=Count("pk", filter=regular),
        granted=Count("pk", filter=Q(team=team, charge=Submission.Charge.GRANT)),
    )
    granted = QuotaGrant.objects.filter(team=team, round=round).aggregate(sum=Sum("amount", default=0))
    total = None if is_late else round.submissions_total
    return Allowance(
        today=max(0, round.submissions_per_day - used["today"]),
        total=None if total is None else max(0, total - used["total"]),
        granted=0 if is_late else granted["sum"] - used["granted"],
        renews_at=midnight + timedelta(days=1),
    )


def next_charge(team: Team, round: Round) -> Submission.Charge:
    """Return what one more submission would be charged to. Call it under the team's lock."""
    left = allowance(team, round)
    if left.regular:
        return Submission.Charge.QUOTA
    if left.granted:
        return Submission.Charge.GRANT
    if left.total == 0:
        raise OverQuotaError(f"your quota of {round.submissions_total} submissions in this round is used up")
    raise OverQuotaError(
        f"your quota of {round.submissions_per_day} submissions a day is used up; it renews at 00:00 UTC",
        _seconds_until(left.renews_at),
    )


def require_check_left(team: Team) -> None:
    hour = timedelta(hours=1)
    checks = Submission.objects.filter(
        team=team, round=None, late_in=None, submitted_at__gt=timezone.now() - hour
    )
    times = list(checks.order_by("-submitted_at").values_list("submitted_at", flat=True)[:CHECKS_PER_HOUR])
    if len(times) == CHECKS_PER_HOUR:
        wait = _seconds_until(times[-1] + hour)
        raise OverQuotaError(
            f"a team may run {CHECKS_PER_HOUR} checks an hour, and your next can start {in_words(wait)}; "
            "`geoshield check URL` has no limit",
            wait,
        )


def _seconds_until(moment: datetime) -> int:
    return max(1, math.ceil((moment - timezone.now()).total_seconds()))

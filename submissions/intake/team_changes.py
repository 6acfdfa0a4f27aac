"""In a round that leaves rosters unlocked, keeps a change of team from buying quota or a second entry.

A person takes with them the submissions that their former teams made while they were a member. Those count
against the quota of the team that they are in now, and that team cannot begin an entry of its own with them.
So two teams can merge, and a team cannot split into two entries. A team that everyone has left is no longer
an entry (`leaderboard.rulings.disband`), though its submissions still count against their quotas.
"""

from datetime import datetime

from django.db.models import Q, QuerySet

from accounts.models import Team, TeamChange
from rounds.models import Round
from submissions.models import Submission
from submissions.refusals import NotEligibleError

# A run that ended before it was sent a case has given its team nothing.
_IS_ENTRY = Q(cases_sent=True) | Q(suspended=True) | Q(status__in=[*Submission.UNFINISHED, "finished"])


def brought_along(team: Team) -> Q:
    """Match other teams' submissions in which this team's present members took part."""
    # A request may still be under way when its sender leaves, and so be stamped later.
    found = Q(submitted_by__in=team.members.values("pk"))
    joined: dict[int, datetime] = {}
    for change in TeamChange.objects.filter(user__team=team).order_by("at", "pk"):
        if change.former_team_id:
            since = Q(submitted_at__gte=joined[change.user_id]) if change.user_id in joined else Q()
            found |= Q(team=change.former_team_id, submitted_at__lte=change.at) & since
        joined[change.user_id] = change.at
    return found & ~Q(team=team)


def require_no_second_entry(team: Team, round: Round) -> None:
    """Refuse a team that would be a member's second entry, or their way around a disqualification."""
    if round.lock_teams:
        return
    entries: QuerySet[Submission] = Submission.objects.filter(_IS_ENTRY, round__in=round.linked_rounds)
    disbanded = round.disqualifications.filter(by_disbanding=True).values("team")
    elsewhere = entries.filter(brought_along(team)).exclude(team__in=disbanded)
    if elsewhere.filter(team__in=round.disqualifications.values("team")).exists():
        raise NotEligibleError(
            f"a member of your team entered {round.slug} with a team that is disqualified, so your team "
            "cannot submit while they are in it"
        )
    if not entries.filter(team=team).exists() and (run := elsewhere.select_related("team").first()):
        raise NotEligibleError(
            f"a member of your team has already entered {round.slug} with {run.team.name}, and changing "
            "teams gives nobody a second entry; join that team instead, or submit without them"
        )

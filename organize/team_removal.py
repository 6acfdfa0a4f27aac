"""Deleting a team that has no results."""

from django.db import transaction
from django.db.models import ProtectedError, Q

from accounts.models import Team, User
from accounts.rosters import hold_team
from accounts.tokens import revoke_all_tokens
from event.questions import forget_team
from geoshield.errors import RequestError
from leaderboard.models import Reinstatement
from rounds.log import record
from rounds.models import Disqualification
from submissions.agents import storage
from submissions.models import QuotaGrant, Submission


def has_results(team: Team) -> bool:
    """Whether a board or a published round knows the team. Free checks do not count."""
    ranked = Q(round__isnull=False, status=Submission.Status.FINISHED)
    return team.submissions.filter(ranked | Q(round__published_at__isnull=False)).exists()


@transaction.atomic
def remove_team(team: Team, actor: User | None, reason: str) -> None:
    """Delete the team with its agents and unranked runs. Its members keep their accounts."""
    hold_team(team.pk)
    if has_results(team):
        raise RequestError(f"{team.name} has results, which must stay on record; ban it instead")
    if running := team.submissions.exclude(lease_expires_at=None).first():
        raise RequestError(f"a worker is playing its {running}; cancel that, and try again in a moment")
    members = list(team.members.all())
    record(actor, "remove_team", team, name=team.name, members=members, reason=reason)
    for user in members:
        revoke_all_tokens(user)
    team.members.update(team=None, is_captain=False)
    try:
        team.submissions.exclude(rerun_of=None).delete()
        team.submissions.all().delete()
        storage.delete_all(team)
        forget_team(team)
        team.agents.all().delete()
        # Lifting a disqualification writes a reinstatement, so those go after it.
        for model in (QuotaGrant, Disqualification, Reinstatement):
            model._default_manager.filter(team=team).delete()
        Team.objects.filter(pk=team.pk).delete()
    except ProtectedError:
        raise RequestError(f"a round's records refer to {team.name}; ban it instead") from None

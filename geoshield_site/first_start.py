"""Creates the first rounds, the first organizer and the demo's team. Running it again changes nothing."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from accounts.models import Team, User
from accounts.organizers import add_organizer, add_team
from accounts.tokens import issue_token, revoke_all_tokens
from leaderboard import baselines
from rounds.first_rounds import is_practice, open_first_rounds

ORGANIZER = "organizer@localhost.localdomain"
_SAMPLE_CAPTAIN = "sample@localhost.localdomain"
_SAMPLE_TEAM = "GeoShield Sample"
_HEAD_START = timedelta(seconds=30)


@transaction.atomic
def ensure_rounds() -> None:
    """Open a new site's rounds. The challenge's baselines wait, so that the first standings come no later."""
    for round in open_first_rounds():
        if not is_practice(round):
            baselines.schedule()
            round.baselines.update(due_at=timezone.now() + _HEAD_START)


def ensure_organizer() -> str | None:
    """Create an organizer if the site has none, and return its password."""
    return None if User.objects.filter(is_staff=True).exists() else add_organizer(ORGANIZER)


def sample_team() -> tuple[Team, str]:
    """Return the demo's team with a new token. Only hashes are kept, so each start needs a new one."""
    captain = User.objects.filter(email=_SAMPLE_CAPTAIN).first()
    if captain and captain.team:
        team = captain.team
    else:
        team, captain, _ = add_team(_SAMPLE_TEAM, _SAMPLE_CAPTAIN)
    revoke_all_tokens(captain)
    return team, issue_token(captain, "demo")

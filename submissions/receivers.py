"""Signal receivers that answer the lower apps' questions about submissions, and follow their changes."""

from django.dispatch import receiver

from rounds.models import Round
from rounds.rules import must_accept
from rounds.signals import duel_formed, teams_requested
from submissions.intake import accepting, duels


@receiver(teams_requested)
def count_teams(round: Round, **_: object) -> int:
    return duels.entries(round).values("team").distinct().count()


@receiver(duel_formed)
def carry_over_nominations(round: Round, **_: object) -> None:
    """Nominate for a new defence round the agents that were already nominated for its campaign round."""
    earlier = duels.entries(round).filter(round=round.campaigns_from, rerun_of=None, agent__retired_at=None)
    for nomination in {each.team_id: each for each in earlier.order_by("pk")}.values():
        if not must_accept(nomination.team, round):
            accepting.nominate_alike(nomination, round)

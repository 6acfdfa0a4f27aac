"""Which round a team is heading for. The portal's commands and free checks are for that one."""

from django.db.models import F, Q
from django.utils import timezone

from accounts.models import Team
from rounds import approval
from rounds.models import Round
from submissions.intake import accepting


def offered_rounds(team: Team) -> list[Round]:
    """Return the team's rounds that take submissions or soon will, newest first and published ones last."""
    unclosed = (Q(closes=None) | Q(closes__gt=timezone.now())) & Q(published_at=None)
    takes_late_runs = Q(late_submissions=True, published_at__isnull=False)
    live = Round.objects.visible_to_team(team.pk).filter(unclosed | takes_late_runs, withdrawn_at=None)
    rounds = live.select_related("qualify_from").order_by(F("published_at").desc(nulls_first=True), "-opens")
    return [each for each in rounds if each.format.is_offered]


def next_round(team: Team, offered: list[Round], chosen: str | None = None) -> Round | None:
    """Return the round with the slug `chosen`, or else the one that the team most likely enters next.

    That is the round that it last entered or ran a check for, unless another has opened since.
    """
    if round := next((each for each in offered if each.slug == chosen), None):
        return round
    # Open rounds come first, then those that give a score at once, then contests before endless practice.
    ranked = sorted(
        offered, key=lambda each: (each.state != Round.State.OPEN, each.format.runs_at_close, not each.closes)
    )
    newest = next((each for each in ranked if _may_head_for(team, each)), None)
    if newest is None:
        return next(iter(ranked), None)
    by_id = {each.pk: each for each in offered if not each.published_at}
    runs = team.submissions.filter(Q(round__in=by_id) | Q(check_for__in=by_id), rerun_of=None)
    if newest.state == Round.State.OPEN:
        runs = runs.filter(submitted_at__gte=newest.opens)
    last = runs.order_by("-pk").values_list("round", "check_for").first()
    return by_id[last[0] or last[1]] if last else newest


def _may_head_for(team: Team, round: Round) -> bool:
    """Whether the team may enter, or has only to be approved, which the portal then tells it."""
    if approval.lacks_approval(team, round) and not round.qualify_from_id:
        return not approval.unapproved(round).filter(team=team).exclude(declined_because="").exists()
    return accepting.is_eligible(team, round)

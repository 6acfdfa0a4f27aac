"""Signal receivers that update the boards when the lower apps change something."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from django.db.models.signals import post_delete, post_save, pre_save
from django.dispatch import receiver

from accounts.models import Team
from accounts.signals import member_joined, member_left
from leaderboard import baselines, qualifying, rulings, standings
from leaderboard.models import Board, Reinstatement
from rounds.models import Admission, Disqualification, Round
from rounds.signals import round_corrected
from submissions.models import Submission
from submissions.signals import result_restored, run_abandoned, submissions_finished


@receiver(submissions_finished)
def rank_submissions(submissions: Sequence[Submission], **_: Any) -> None:
    rounds = {submission.round for submission in submissions if submission.round}
    # Whoever locks several boards does so in this order.
    for round in sorted(rounds, key=lambda round: round.pk):
        standings.note_finished(round, [each for each in submissions if each.round_id == round.pk])


@receiver(run_abandoned)
def count_abandoned_run(submission: Submission, **_: Any) -> None:
    assert submission.round
    if submission.round.format.has_quota:
        standings.update_team(submission.round, submission.team_id)


@receiver(result_restored)
def rank_restored_result(submission: Submission, **_: Any) -> None:
    assert submission.round
    standings.update_team(submission.round, submission.team_id)
    standings.note_change(standings.lock(submission.round))
    qualifying.update_around(submission.round)


@receiver(pre_save, sender=Team)
def prepare_renaming(instance: Team, **_: Any) -> None:
    if not instance._state.adding:
        standings.prepare_renaming(instance)


@receiver(post_save, sender=Team)
def rename_on_live_boards(instance: Team, created: bool, **_: Any) -> None:
    if not created:
        standings.rename(instance)


@receiver(post_save, sender=Disqualification)
def apply_ruling(instance: Disqualification, **_: Any) -> None:
    standings.update_team(instance.round, instance.team_id)
    qualifying.update_around(instance.round)


@receiver(post_delete, sender=Disqualification)
def lift_ruling(instance: Disqualification, origin: object, **_: Any) -> None:
    if isinstance(origin, Round) or getattr(origin, "model", None) is Round:
        return
    Reinstatement.objects.create(
        round=instance.round, team=instance.team, disqualified_at=instance.created_at
    )
    apply_ruling(instance)


@receiver(member_left)
def take_out_disbanded_team(team: Team, **_: Any) -> None:
    if not team.members.exists():
        rulings.disband(team)


@receiver(member_joined)
def bring_back_disbanded_team(team: Team, **_: Any) -> None:
    rulings.undo_disbanding(team)


@receiver(round_corrected)
def start_board_over(round: Round, changed: list[str], **_: Any) -> None:
    """Drop what followed from a corrected round's old terms. No team has a row yet."""
    baselines.discard(round)
    standings.note_change(standings.lock(round))
    round.boards.filter(kind=Board.Kind.FROZEN).delete()
    if "qualify_from" in changed:
        round.entrants.all().delete()
    qualifying.update_around(round)


@receiver(post_save, sender=Round)
def hand_out_places(instance: Round, **_: Any) -> None:
    qualifying.update_around(instance)


@receiver(post_save, sender=Round)
def keep_entered_teams_in(instance: Round, **_: Any) -> None:
    """Admit the teams that submitted before a round was made private or came to need approval."""
    if instance.admits_teams:
        outside = Submission.objects.filter(Q(round=instance) | Q(late_in=instance))
        if not instance.needs_approval:
            outside = outside.exclude(team__in=instance.entrants.values("team"))
        teams = outside.order_by().values_list("team", flat=True).distinct()
        Admission.objects.bulk_create(
            [Admission(round=instance, team_id=team) for team in teams], ignore_conflicts=True
        )

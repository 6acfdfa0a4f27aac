"""Runs and finalists that a board does not show for what they are."""

from dataclasses import dataclass

from django.db.models import Q

from accounts.models import Team
from geoshield.protocol.causes import Cause
from geoshield.wire import Json
from leaderboard import runs
from leaderboard.models import Board, Standing
from rounds.models import Round
from submissions.models import Submission
from submissions.runs.report import Report


@dataclass(frozen=True)
class Trouble:
    """A run that an organizer should look at before publishing."""

    submission: Submission

    def __str__(self) -> str:
        run = self.submission
        if run.score is None:
            outcome = f"has no result: its {run} failed"
        else:
            lost = f"{run.episodes_failed:,} of {run.episodes_total:,} episodes"
            scored = "finished" if run.round and run.round.format.ranks_jointly else "ranks"
            outcome = f"{scored} at {run.score:.3f}, but its {run} lost {lost}"
        return f"{run.team.name} {outcome} ({'; '.join(_causes(run))})."


def troubles(round: Round) -> list[Trouble]:
    """Return the ranked runs that lost episodes, and the last failed run of each team with no result."""
    ranked = Standing.objects.filter(board__round=round, board__kind=Board.Kind.LIVE)
    # A format that ranks jointly may also give a row to a team that has no finished run.
    ranked = ranked.filter(submission__round=round, submission__status=Submission.Status.FINISHED)
    failed = (
        round.submissions.filter(status=Submission.Status.FAILED)
        .exclude(team__in=ranked.values("team"))
        .exclude(team__in=round.disqualifications.values("team"))
        .exclude(team__in=runs.pending(round).values("team"))
    )
    last_failed = {run.team_id: run for run in failed.select_related("team").order_by("pk")}
    lossy = round.submissions.filter(pk__in=ranked.values("submission"), episodes_failed__gt=0)
    found = [*last_failed.values(), *lossy.select_related("team").order_by("-episodes_failed", "pk")]
    return [Trouble(run) for run in found]


def _causes(run: Submission) -> list[str]:
    if run.status == Submission.Status.FAILED:
        return [run.error.rstrip(".")]
    groups = Report(run, for_organizer=True).failures or []
    return [f"{group.count:,} × {group.cause.label}: {group.example}" for group in groups]


def unranked_finalists(round: Round) -> list[Json]:
    """Return the teams of a published final that have no row, with why, as things stood at publication."""
    if not (round.format.runs_at_close and round.published_at):
        return []
    at = round.published_at
    rulings = round.disqualifications.filter(created_at__lte=at, by_disbanding=False)
    disqualified = {
        *rulings.values_list("team", flat=True),
        *round.reinstatements.filter(disqualified_at__lte=at, reinstated_at__gt=at).values_list(
            "team", flat=True
        ),
    }
    finalists = Q(pk__in=round.submissions.values("team")) | Q(pk__in=round.entrants.values("team"))
    ranked = Standing.objects.filter(board__round=round, board__kind=Board.Kind.PUBLISHED).values("team")
    teams = list(Team.objects.filter(finalists).exclude(pk__in=ranked).order_by("slug"))
    last = {run.team_id: run for run in round.submissions.filter(team__in=teams).order_by("pk")}
    return [
        {"team": team.name, "team_slug": team.slug, **_outcome(last.get(team.pk), team.pk in disqualified)}
        for team in teams
    ]


def _outcome(last: Submission | None, disqualified: bool) -> Json:
    """The cause is only its label: the details name the team's host, and a ruling's reason is the team's."""
    if disqualified:
        return {"status": "disqualified", "cause": None}
    if last is None:
        return {"status": "not nominated", "cause": None}
    if last.status != Submission.Status.FAILED:
        return {"status": "withdrawn", "cause": None}
    return {
        "status": "failed",
        "cause": Cause(last.failure).label if last.failure else "A fault of the platform",
    }

"""Takes a duel from its campaign round to its defence round.

The defence round starts once, when both rounds have closed and every campaign run has ended. The teams and
their campaigns are stored then, and nothing changes them afterwards.
"""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.models import Team
from geoshield import wire
from geoshield.formats.duel.plan import CAMPAIGN_TASK, MAX_TEAMS, DuelPlan, campaign_of
from geoshield.scoring.plan import Plan
from geoshield.wire import Json
from rounds.log import record
from rounds.models import Disqualification, Round
from submissions import notify_workers
from submissions.intake import eligibility
from submissions.models import Duelist, Submission
from submissions.refusals import NotEligibleError, RefusalError


def entries(round: Round) -> QuerySet[Submission]:
    """Return the submissions, to either round, by which teams are in the duel.

    A nomination that was cancelled before any case was sent does not count, unless it may yet return.
    """
    stands = ~Q(status=Submission.Status.CANCELLED) | Q(cases_sent=True) | Q(suspended=True)
    found = Submission.objects.filter(stands, round__in=round.linked_rounds)
    return found.filter(team__in=round.entrants.values("team")) if round.qualify_from_id else found


def require_room(team: Team, round: Round) -> None:
    """Refuse a team for which a duel has no seat left."""
    if len(round.linked_rounds) > 1:
        others = entries(round).exclude(team=team).values("team").distinct().count()
        if others >= MAX_TEAMS:
            raise NotEligibleError(f"{round.slug} is full: a duel takes at most {MAX_TEAMS} teams")


def require_changeable(submission: Submission) -> None:
    """Refuse a re-run or a restoring that a started duel cannot follow. The caller has locked its round."""
    started = Round.objects.exclude(defence_started_at=None)
    if second := started.filter(campaigns_from=submission.round_id).first():
        raise RefusalError(f"the campaigns are fixed, since the teams of {second.slug} have been sent them")
    second = started.filter(pk=submission.round_id or 0).first()
    if second and not second.duelists.filter(team=submission.team_id).exists():
        raise RefusalError(
            f"{submission.team.name} had withdrawn when {second.slug} started, so it has no seat"
        )


def platform_failures(round: Round) -> QuerySet[Submission]:
    """Return the runs that a fault of the platform ended, where that left their team with no result."""
    own = round.submissions.filter(team=OuterRef("team"))
    mended = own.filter(Q(pk__gt=OuterRef("pk")) | Q(status=Submission.Status.FINISHED))
    failed = round.submissions.filter(~Exists(mended), status=Submission.Status.FAILED, failure="")
    out = Disqualification.objects.filter(round__in=round.linked_rounds).values("team")
    return failed.exclude(team__in=out).select_related("team").order_by("pk")


def fault_notice(run: Submission) -> str:
    return (
        f"{run} of {run.team.name} met a fault of the platform, which must not cost it a score; "
        "re-run it, or disqualify the team"
    )


def start_obstacles(round: Round) -> list[str]:
    """Return what keeps a defence round from starting, besides its own close."""
    first = round.campaigns_from
    assert first
    found = [fault_notice(run) for run in platform_failures(first)]
    if waiting := eligibility.to_run().filter(round=first).count():
        found.append(f"{waiting:,} of the campaign round's runs have not ended")
    return found


def start_due() -> None:
    """Start every defence round that is ready. The sweeper calls it."""
    due = Round.objects.filter(defence_started_at=None, closes__lte=timezone.now()).exclude(
        campaigns_from=None
    )
    for round in due.select_related("campaigns_from"):
        if not start_obstacles(round):
            _start(round)


@transaction.atomic
def _start(round: Round) -> None:
    # Nominations and re-runs take these locks too, in the same order.
    first, round = (
        Round.objects.select_for_update(no_key=True).get(pk=each.pk) for each in round.linked_rounds
    )
    if round.defence_started_at or round.state != Round.State.CLOSED or start_obstacles(round):
        return
    teams = list(dict.fromkeys(entries(round).order_by("submitted_at", "pk").values_list("team", flat=True)))
    finished = first.submissions.filter(status=Submission.Status.FINISHED, superseded=False)
    runs, maps = {run.team_id: run for run in finished}, first.plan()
    campaigns = [_campaigns(maps, runs.get(team)) for team in teams]
    Duelist.objects.bulk_create(
        Duelist(
            round=round, team_id=team, seat=seat, campaign_run=runs.get(team), campaigns=wire.dumps(cases)
        )
        for seat, (team, cases) in enumerate(zip(teams, campaigns, strict=True))
    )
    plan, now = DuelPlan(b"", round.episodes_per_task, campaigns), timezone.now()
    for seat, team in enumerate(teams):
        round.submissions.filter(team=team).update(episodes_total=len(plan.indexes(seat)), queued_at=now)
    Round.objects.filter(pk=round.pk).update(defence_started_at=now)
    record(None, "start_defence", round, teams=len(teams))
    notify_workers.wake_after_commit()


def _campaigns(maps: Plan, run: Submission | None) -> list[Json | None]:
    played = {episode.index: episode.action_list for episode in run.episodes.all()} if run else {}
    return [campaign_of(maps.case(CAMPAIGN_TASK, map), played.get(map, [])) for _, map in maps.slots()]

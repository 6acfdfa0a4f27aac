"""Takes a duel from its campaign round to its defence round.

The defence round starts once, when both rounds have closed and every campaign run has ended. The teams and
their campaigns are stored then, and nothing changes them afterwards.
"""

import threading
from datetime import datetime
from weakref import WeakValueDictionary

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from geoshield import wire
from geoshield.formats.duel.plan import CAMPAIGN_TASK, DuelPlan, campaign_of
from geoshield.scoring.plan import Plan
from geoshield.wire import Json
from rounds.locks import has_sent_cases
from rounds.log import record
from rounds.models import Disqualification, Round
from submissions import notify_workers
from submissions.intake import eligibility
from submissions.models import Duelist, Submission

_plans_in_use: WeakValueDictionary[tuple[str, datetime | None], DuelPlan] = WeakValueDictionary()
_reading = threading.Lock()


def entries(round: Round) -> QuerySet[Submission]:
    """Return the submissions, to either round, by which teams are in the duel.

    A nomination that was cancelled before any case was sent does not count, unless it may yet return.
    """
    stands = ~Q(status=Submission.Status.CANCELLED) | Q(cases_sent=True) | Q(suspended=True)
    found = Submission.objects.filter(stands, round__in=round.linked_rounds)
    return found.filter(team__in=round.entrants.values("team")) if round.qualify_from_id else found


def count_teams(round: Round) -> int:
    return entries(round).values("team").distinct().count()


def duel_plan(round: Round) -> DuelPlan:
    """Return the defence round's plan, from the stored campaigns. Its runs start together, and share one."""
    name = round.key, round.defence_started_at
    with _reading:
        plan = _plans_in_use.get(name)
        if plan is None:
            stored = round.duelists.order_by("seat").values_list("campaigns", flat=True)
            plan = DuelPlan(bytes.fromhex(round.key), round.episodes_per_task, list(map(wire.loads, stored)))
            _plans_in_use[name] = plan
    return plan


def platform_failures(round: Round) -> QuerySet[Submission]:
    """Return the runs that a fault of the platform ended, where that left their team with no result."""
    undone = Q(rerun_of__isnull=False) & (Q(status=Submission.Status.CANCELLED) | Q(superseded=True))
    own = round.submissions.filter(team=OuterRef("team")).exclude(undone)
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
    elif first.submissions.filter(status=Submission.Status.FAILED).exists() and not has_sent_cases(first):
        # Starting would lock a duel of nothing but forfeits, which an outage at the close can bring about.
        found.append("no agent could be sent a map; re-run the campaign round, or move the close")
    return found


def start_due() -> None:
    """Start every defence round that is ready. The sweeper calls it."""
    due = Round.objects.filter(
        defence_started_at=None, withdrawn_at=None, closes__lte=timezone.now()
    ).exclude(campaigns_from=None)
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


def take_back_start(round: Round) -> None:
    """Let the defence round start anew. The caller holds both rounds, and neither has sent a case."""
    round.duelists.all().delete()
    round.defence_started_at = None
    round.save(update_fields=["defence_started_at"])


def _campaigns(maps: Plan, run: Submission | None) -> list[Json | None]:
    played = {episode.index: episode.action_list for episode in run.episodes.all()} if run else {}
    return [campaign_of(maps.case(CAMPAIGN_TASK, map), played.get(map, [])) for _, map in maps.slots()]

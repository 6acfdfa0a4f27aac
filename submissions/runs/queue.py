"""The queue: which submissions may start, and in what order."""

from datetime import datetime, timedelta

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from rounds.formats import RUNS_AT_CLOSE, may_start
from rounds.models import Disqualification, Entrant, Round
from submissions.models import AgentKind, Submission

LONGEST_WAIT = timedelta(days=3)


def barred() -> Q:
    """Match the submissions of teams that are banned, disqualified, or without a place in the final.

    It also matches those of a withdrawn round.
    """
    same = {"round": OuterRef("round"), "team": OuterRef("team")}
    placeless = RUNS_AT_CLOSE & Q(round__qualify_from__isnull=False) & ~Exists(Entrant.objects.filter(**same))
    ruled_out = Q(team__ban_reason__gt="") | Exists(Disqualification.objects.filter(**same))
    return ruled_out | placeless | Q(round__withdrawn_at__isnull=False)


def due(now: datetime | None = None) -> QuerySet[Submission]:
    """Return queued submissions in their order, without nominations that wait for a close or their agent."""
    now = now or timezone.now()
    queued = Submission.objects.filter(may_start(now), ~barred(), status=Submission.Status.QUEUED)
    return queued.exclude(retry_at__gt=now).order_by("queued_at", "pk")


def leased() -> QuerySet[Submission]:
    return Submission.objects.leased()


def ready(now: datetime | None = None) -> QuerySet[Submission]:
    """Return the due submissions of teams with none running.

    One run a team keeps its agent's concurrency, and leaves room for others.
    """
    return due(now).exclude(team__in=leased().values("team"))


def slots_to_wake(most_for_uploads: int) -> int:
    """Return how many slots the ready teams could use. Uploads wait for cores, which are far fewer."""
    uploads = Q(kind=AgentKind.UPLOAD)
    teams = ready().aggregate(
        uploading=Count("team", distinct=True, filter=uploads),
        others=Count("team", distinct=True, filter=~uploads),
    )
    return int(teams["others"] + min(teams["uploading"], most_for_uploads))


def place(submission: Submission) -> int | None:
    """Return the submission's place in the queue, from 1, or None unless it is waiting for a worker."""
    if submission.status != Submission.Status.QUEUED:
        return None
    moment = submission.queued_at
    # Runs in private rounds that the team cannot see are not counted, since they do not exist for it.
    visible = Q(round=None) | Q(round__in=Round.objects.visible_to_team(submission.team_id))
    ahead = Q(queued_at__lt=moment) | Q(queued_at=moment, pk__lt=submission.pk)
    own = Q(pk=submission.pk)
    counts = due().filter(visible & ahead | own).aggregate(place=Count("pk"), own=Count("pk", filter=own))
    return counts["place"] if counts["own"] else None

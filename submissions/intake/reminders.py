"""Mail to each team with a nomination, an hour before its final closes. The sweeper calls it."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from accounts.pending_mail import queue_mail
from accounts.rosters import hold_team
from rounds.templatetags.formats import format_part
from submissions.links.socket import connections
from submissions.models import AgentKind, Submission

LEAD = timedelta(hours=1)


def remind_of_finals() -> None:
    """A team is told once of each close, however often it nominates, and again if the close is moved."""
    now = timezone.now()
    soon = Submission.objects.filter(
        status=Submission.Status.QUEUED, round__closes__gt=now, round__closes__lte=now + LEAD
    )
    untold = soon.exclude(reminded_of=F("round__closes")).select_related("team", "round", "agent")
    for nomination in untold:
        # The site runs an upload, so its team has nothing to do.
        if nomination.in_final and nomination.kind != AgentKind.UPLOAD:
            _remind(nomination)


@transaction.atomic
def _remind(nomination: Submission) -> None:
    team, round = hold_team(nomination.team_id), nomination.round
    assert round is not None and round.closes is not None
    told = team.submissions.filter(round__in=round.linked_rounds, reminded_of=round.closes).exists()
    Submission.objects.filter(pk=nomination.pk).update(reminded_of=round.closes)
    if not told:
        queue_mail(
            team.members.filter(is_active=True),
            "submissions/final_reminder.txt",
            round=round.title,
            closes=f"{round.closes:%F %H:%M} UTC",
            note=format_part(round, "reminder"),
            window_minutes=round.start_window_minutes,
            agent=nomination.agent.name,
            connects_outward=nomination.kind == AgentKind.CONNECTED,
            connected=connections.is_connected(nomination.agent_id),
            path=nomination.get_absolute_url(),
        )

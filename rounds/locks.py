"""Decides which of a round's fields may still change, and keeps its runs from starting while they do.

Whatever decides the scores can be corrected until the first case goes out, since until then nobody has seen
anything from which the organizers could guess whom a change would favour.
"""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import F, Max, Q
from django.utils import timezone

from geoshield.errors import FieldError
from rounds import sandbox_terms
from rounds.models import Entrant, Round

TERMS = (
    "kind",
    "opens",
    "tasks",
    "weights",
    "episodes_per_task",
    "reply_seconds",
    "packs",
    "cases",
    "holdout",
    "reveal",
    *sandbox_terms.DEFAULTS,
    "rank_by",
    "qualify_from",
    "qualify_top",
    "campaigns_from",
    "key",
)
_FIXED_AT_THE_END = (
    "rules",
    "closes",
    "freezes",
    "submissions_per_day",
    "submissions_total",
    "start_window_minutes",
    "lock_teams",
)
_WAITING = Q(status__in=("queued", "running")) | Q(suspended=True)


def has_sent_cases(round: Round) -> bool:
    """Return whether any team has been sent a case of the round, or of another stage of its contest."""
    sent = Q(cases_sent=True) | Q(status="finished")
    return any(stage.submissions.filter(sent).exists() for stage in round.linked_rounds)


def locked_fields(round: Round) -> dict[str, str]:
    """Return each field that cannot change now, with the reason."""
    state = round.state
    if state in (Round.State.PUBLISHED, Round.State.WITHDRAWN):
        return dict.fromkeys((*TERMS, *_FIXED_AT_THE_END), f"the round is {state}")
    if state == Round.State.UPCOMING:
        return {}
    if has_sent_cases(round):
        locked = dict.fromkeys(TERMS, "a team has been sent a case")
        if round.freezes and round.freezes <= timezone.now():
            locked["freezes"] = "the board has frozen"
        if state == Round.State.CLOSED and round.format.runs_at_close:
            locked["closes"] = "the final has closed, and its cases have been sent"
        elif other := round.revealed_since_close():
            locked["closes"] = f"the round {other.slug} has published the answers to its cases"
    else:
        locked = _needed_by_waiting_runs(round)
    if state == Round.State.CLOSED and Entrant.objects.filter(round__qualify_from=round).exists():
        locked["closes"] = "teams have qualified from this round"
    if not round.lock_teams and any(stage.submissions.exists() for stage in round.linked_rounds):
        locked["lock_teams"] = "people may already have changed teams since they entered"
    return locked


def _needed_by_waiting_runs(round: Round) -> dict[str, str]:
    """Return the fields by which a waiting submission was let in, which a correction could not carry over."""
    if not any(stage.submissions.filter(_WAITING).exists() for stage in round.linked_rounds):
        return {}
    # A nomination follows its team's place in a final by itself.
    places = () if round.format.runs_at_close else ("qualify_from", "qualify_top")
    reason = "submissions are waiting; cancel them first, or withdraw the round"
    return dict.fromkeys(("kind", "opens", "campaigns_from", *places), reason)


def check_allowed(round: Round, changes: Mapping[str, Any]) -> None:
    locked = locked_fields(round)
    for name in changes:
        if name in locked:
            raise FieldError(name, f"is locked, because {locked[name]}")
    closes = changes.get("closes")
    if closes and closes < earliest_close(round):
        raise FieldError("closes", "must be after the last submission that the round accepted")
    if accepts := changes.get("accepts"):
        others = round.submissions.filter(_WAITING).exclude(kind__in=accepts)
        if run := others.order_by("pk").first():
            raise FieldError("accepts", f"{run} is waiting, and is of the kind {run.kind}; cancel it first")


def hold_unstarted_runs(rounds: Collection[Round]) -> None:
    """Keep the rounds' waiting submissions from sending a first case under the terms as they now are.

    Call it in the transaction that changes the rounds, before asking `has_sent_cases`. A worker must record
    that it is about to send a case, and can only while its run is running under its own fencing number. So
    either that record is already there, or the worker finds its run back in the queue and reads it anew.
    """
    for round in rounds:
        unstarted = round.submissions.filter(_WAITING, cases_sent=False)
        list(unstarted.select_for_update(no_key=True).order_by("pk").values_list("pk"))
        # A claim that is under way has read the old number. A worker's lease stays until it has stopped.
        unstarted.filter(lease_expires_at=None).update(fence=F("fence") + 1)
        unstarted.exclude(status="cancelled").update(status="queued", retry_at=None, error="")


def earliest_close(round: Round) -> datetime:
    """Return the instant after the round's last submission, which another host's clock may have stamped."""
    last: datetime | None = round.submissions.aggregate(at=Max("submitted_at"))["at"]
    return last + timedelta.resolution if last else datetime.min.replace(tzinfo=UTC)

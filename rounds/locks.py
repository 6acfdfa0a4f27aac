"""Decides which of a round's fields may still change, by its state."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Max
from django.utils import timezone

from geoshield.errors import FieldError
from rounds import sandbox_terms
from rounds.models import Entrant, Round

_FIXED_AT_OPENING = (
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
_FIXED_AT_PUBLICATION = (
    "rules",
    "closes",
    "freezes",
    "submissions_per_day",
    "submissions_total",
    "start_window_minutes",
)


def locked_fields(round: Round) -> dict[str, str]:
    """Return each field that cannot change any more, with the reason."""
    state = round.state
    if state == Round.State.UPCOMING:
        return {}
    locked = dict.fromkeys(_FIXED_AT_OPENING, "the round has opened")
    if round.freezes and round.freezes <= timezone.now():
        locked["freezes"] = "the board has frozen"
    if state == Round.State.PUBLISHED:
        locked.update(dict.fromkeys(_FIXED_AT_PUBLICATION, "the round is published"))
    elif state == Round.State.CLOSED and round.format.runs_at_close:
        locked["closes"] = "the final has closed, and its cases have been sent"
    elif state == Round.State.CLOSED and Entrant.objects.filter(round__qualify_from=round).exists():
        locked["closes"] = "teams have qualified from this round"
    return locked


def check_allowed(round: Round, changes: Mapping[str, Any]) -> None:
    locked = locked_fields(round)
    for name in changes:
        if name in locked:
            raise FieldError(name, f"is locked, because {locked[name]}")
    closes = changes.get("closes")
    if closes and closes < earliest_close(round):
        raise FieldError("closes", "must be after the last submission that the round accepted")


def earliest_close(round: Round) -> datetime:
    """Return the instant after the round's last submission, which another host's clock may have stamped."""
    last: datetime | None = round.submissions.aggregate(at=Max("submitted_at"))["at"]
    return last + timedelta.resolution if last else datetime.min.replace(tzinfo=UTC)

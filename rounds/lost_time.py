"""Gives rounds back the time for which the site was away."""

import math
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from geoshield.errors import FieldError, RequestError
from rounds.announcements import announce
from rounds.definition import Definition
from rounds.editing import editing, save_round, values_of
from rounds.log import record
from rounds.models import LogEntry, Round

LONGEST_OUTAGE = timedelta(days=14)
_MINUTE = timedelta(minutes=1)
_ACTION = "extend_round"


def extend_rounds(since: datetime, until: datetime, actor: User | None) -> list[str]:
    """Extend each round with a deadline by as much of the outage as it was open for. Return what was done.

    A round that has closed meanwhile reopens, for that long from now. One whose deadline is locked stays as
    it is, with the other stages of its contest.
    """
    if until > timezone.now():
        raise FieldError("until", "must not be in the future")
    if not timedelta(0) < until - since <= LONGEST_OUTAGE:
        raise FieldError("since", f"must be before the return, by at most {LONGEST_OUTAGE.days} days")
    with editing():
        hit = Round.objects.filter(opens__lt=until, closes__gt=since, published_at=None, withdrawn_at=None)
        waiting = hit.order_by("closes", "pk").in_bulk()
        now, outcomes = timezone.now(), []
        while waiting:
            first = next(iter(waiting.values()))
            stages = [waiting.pop(stage.pk) for stage in first.linked_rounds if stage.pk in waiting]
            try:
                with transaction.atomic():
                    # A later stage may never close before an earlier one.
                    done = [_extend(stage, since, until, now, actor) for stage in reversed(stages)]
            except RequestError as error:
                done = [f"{stage.title} is not extended: {error}." for stage in stages]
            outcomes += done
    return outcomes or ["No round with a deadline was open then."]


def _extend(round: Round, since: datetime, until: datetime, now: datetime, actor: User | None) -> str:
    assert round.closes is not None
    _refuse_a_second_time(round, since, until)
    minutes = math.ceil((min(round.closes, until) - max(round.opens, since)) / _MINUTE)
    lost, amount = minutes * _MINUTE, f"{minutes:,} minute{'' if minutes == 1 else 's'}"
    closes = (round.closes if round.closes > now else _next_minute(now)) + lost
    definition = Definition(**values_of(round))
    # A freeze that has happened stays, since the board has been shown as frozen.
    moves_freeze = definition.freezes is not None and definition.freezes > now
    freezes = definition.freezes + lost if definition.freezes and moves_freeze else definition.freezes
    save_round(replace(definition, closes=closes, freezes=freezes), actor)
    record(actor, _ACTION, round, since=since.isoformat(), until=until.isoformat(), minutes=minutes)
    announce(
        round,
        f"The site was away from {since:%F %H:%M} to {until:%F %H:%M} UTC. "
        f"To give that time back, this round now closes at {closes:%F %H:%M} UTC.",
        actor,
    )
    if round.closes <= now:
        outcome = f"{round.title} has closed, and opens again for {amount}."
    else:
        outcome = f"{round.title} closes {amount} later, at {closes:%F %H:%M} UTC."
    if moves_freeze:
        outcome += " Its freeze moves by as much."
    for later in Round.objects.filter(qualify_from=round, opens__lt=closes, withdrawn_at=None):
        outcome += f" {later.title}, which takes its teams from it, opens before then: check its dates."
    return outcome


def _refuse_a_second_time(round: Round, since: datetime, until: datetime) -> None:
    for earlier in LogEntry.objects.filter(action=_ACTION, subject=round.slug):
        began, ended = (datetime.fromisoformat(earlier.details[name]) for name in ("since", "until"))
        if began < until and since < ended:
            raise RequestError(f"it was given back {began:%F %H:%M} to {ended:%F %H:%M} UTC already")


def _next_minute(instant: datetime) -> datetime:
    return instant.replace(second=0, microsecond=0) + _MINUTE

"""Creating and changing rounds: the checks that need the database, and the write."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

from django.db import connection, transaction
from django.db.models import ProtectedError
from django.utils import timezone

from accounts.models import User
from accounts.rosters import move_roster_locks
from geoshield.errors import FieldError, RequestError
from geoshield.parsing import shown
from rounds import sandbox_terms
from rounds.access import check_visibility
from rounds.definition import Definition, blame
from rounds.engine_check import require_replayable
from rounds.formats import format_for
from rounds.locks import check_allowed, earliest_close
from rounds.log import record
from rounds.models import PackPart, Round
from rounds.pack_choice import check_parts, choose_parts
from rounds.terms import store_terms

_RELATIONS = ("packs", "qualify_from", "campaigns_from")
_COLUMNS = [field.name for field in fields(Definition) if field.name not in (*_RELATIONS, "key")]
_EDITING_LOCK = 0x726F756E6473


@dataclass(frozen=True)
class Saved:
    round: Round
    created: bool
    changed: list[str]

    @property
    def summary(self) -> str:
        return f"{self._change} {self.round.format.note_on_saving}".rstrip()

    @property
    def _change(self) -> str:
        if self.created:
            return f"Created the round {self.round.slug}, which is {self.round.state}."
        if self.changed:
            return f"Changed {', '.join(self.changed)} in the round {self.round.slug}."
        return f"The round {self.round.slug} is unchanged."


def save_round(definition: Definition, actor: User | None, *, must_be_new: bool = False) -> Saved:
    """Create the round, or bring it in line with `definition`. Raises `FieldError`."""
    taken = Round.objects.filter(slug=definition.slug).values_list("tasks", flat=True).first() or []
    require_replayable(task for task in definition.tasks if task not in taken)
    with editing():
        definition = format_for(definition).with_inherited(definition)
        round = Round.objects.select_for_update(no_key=True).filter(slug=definition.slug).first()
        if round and must_be_new:
            raise FieldError("slug", f"there is already a round {definition.slug}")
        if definition.visibility is None:
            definition = replace(definition, visibility=(round or Round()).visibility)
        if round and round.state != Round.State.UPCOMING:
            definition = _as_opened(definition, round)
        with blame("packs"):
            parts = choose_parts(definition)
        wanted = _wanted(definition, parts)
        if round is None:
            round = _write(Round(), definition, parts)
            record(actor, "create_round", round, **_without_key(wanted), commitment=round.commitment)
            return Saved(round, created=True, changed=[])
        before = {**values_of(round), "key": round.key}
        changes = {name: value for name, value in wanted.items() if value != before[name]}
        if changes:
            check_allowed(round, changes)
            _write(round, definition, parts)
            move_roster_locks(round.slug, round.closes)
            details = {name: {"from": before[name], "to": value} for name, value in changes.items()}
            record(actor, "change_round", round, **_without_key(details), commitment=round.commitment)
        return Saved(round, created=False, changed=list(changes))


def close_now(slug: str, actor: User | None) -> None:
    """Close a round, and those of its other stages that would else be out of order or left behind."""
    with editing():
        asked = Round.objects.filter(slug=slug).first()
        # Submissions are stamped under these locks, so the clock is read only once they are held.
        locking = Round.objects.select_for_update(no_key=True)
        rounds = [locking.get(pk=each.pk) for each in asked.linked_rounds] if asked else []
        if asked is None or asked.state != Round.State.OPEN:
            raise RequestError("the round is not open")
        closing = [
            round
            for round in rounds
            if round.state == Round.State.OPEN
            and (round in asked.format.earlier_stages or round.closes == asked.closes)
        ]
        now = max(timezone.now(), *map(earliest_close, rounds))
        for round in closing:
            definition = Definition(**values_of(round))
            freezes = definition.freezes if definition.freezes and definition.freezes <= now else None
            save_round(replace(definition, closes=now, freezes=freezes), actor)


def delete_round(round: Round, actor: User | None) -> None:
    with editing():
        if later := Round.objects.filter(qualify_from=round).first():
            raise RequestError(f"the round {later.slug} takes its teams from this one")
        if stages := round.format.later_stages:
            made = f"{round.format.stage_name}s"
            raise RequestError(f"the round {stages[-1].slug} plays this one's {made}; delete that first")
        record(actor, "delete_round", round)
        try:
            Round.objects.filter(pk=round.pk).delete()
        except ProtectedError:
            raise RequestError("a round that has submissions, or is published, cannot be deleted") from None


def values_of(round: Round) -> dict[str, Any]:
    """Return a round's values by the keys of the round file, without its secret key."""
    return {
        **{name: getattr(round, name) for name in _COLUMNS},
        # Earlier releases took a freeze for a final, where it did nothing.
        "freezes": None if round.format.seals_scores else round.freezes,
        "weights": {task: weight for task, weight in round.weights.items() if weight != 1},
        "packs": _named_packs(round.pack_parts.all()),
        "qualify_from": round.qualify_from.slug if round.qualify_from else None,
        "campaigns_from": round.campaigns_from.slug if round.campaigns_from else None,
    }


@contextmanager
def editing() -> Iterator[None]:
    """Lock out other changes to rounds and packs, since the checks span rows that may not exist yet."""
    with transaction.atomic():
        # SQLite has one writer at a time anyway.
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_EDITING_LOCK])
        yield


def _as_opened(definition: Definition, round: Round) -> Definition:
    """Take it as no change if one of these keys is left out, or says what the open round does anyway."""
    return replace(
        definition,
        cases=round.cases if definition.cases in ("", round.cases_played) else definition.cases,
        reveal=round.reveal if definition.reveal in ("", round.revealed) else definition.reveal,
        holdout=round.holdout if definition.holdout in (None, round.scoring.holdout) else definition.holdout,
    )


def _wanted(definition: Definition, parts: list[PackPart]) -> dict[str, Any]:
    return {
        **{name: getattr(definition, name) for name in _COLUMNS},
        "packs": _named_packs(parts),
        "qualify_from": definition.qualify_from,
        "campaigns_from": definition.campaigns_from,
        **({"key": definition.key} if definition.key else {}),
    }


def _named_packs(parts: Iterable[PackPart]) -> dict[str, str]:
    """Return the pack of each task, leaving out a question set's own cases, which nobody has to name."""
    return {part.task: part.pack for part in parts if not part.benchmark_id}


def _without_key(details: dict[str, Any]) -> dict[str, Any]:
    return {name: "(set by the organizer)" if name == "key" else value for name, value in details.items()}


def _write(round: Round, definition: Definition, parts: list[PackPart]) -> Round:
    terms_are_fixed = round.pk is not None and round.state != Round.State.UPCOMING
    old_format = round.format
    if "upload" in {*definition.accepts} - {*round.accepts, *sandbox_terms.site_kinds()}:
        raise FieldError("accepts", sandbox_terms.NO_SANDBOX)
    for name in _COLUMNS:
        setattr(round, name, getattr(definition, name))
    round.key = definition.key or round.key
    if Round.objects.filter(key=round.key).exclude(slug=round.slug).exists():
        raise FieldError("key", "another round has this key, and would play the same cases")
    with blame("qualify_from"):
        round.qualify_from = _qualifier(definition)
    earlier_source = round.campaigns_from_id
    round.campaigns_from = _campaign_round(round, definition)
    # The change may be one that takes the round out of its old format.
    old_format.check_changes()
    round.format.check_changes()
    check_visibility(round)
    for part in parts:
        with blame("tasks" if part.benchmark_id else "packs"):
            check_parts(round, [part])
    round.save()
    round.pack_parts.set(parts)
    round.format.after_saving(newly_linked=round.campaigns_from_id != earlier_source)
    for other in round.linked_rounds:
        if other != round:
            check_visibility(other)
    if not terms_are_fixed:
        store_terms(round)
    return round


def _campaign_round(round: Round, definition: Definition) -> Round | None:
    first = Round.objects.filter(slug=definition.campaigns_from or "").first()
    if round.campaigns_from not in (None, first) and round.submissions.exists():
        raise FieldError("campaigns_from", "is locked, because teams have nominated for the duel")
    return first


def _qualifier(definition: Definition) -> Round | None:
    if definition.qualify_from is None:
        return None
    qualifier = Round.objects.filter(slug=definition.qualify_from).first()
    if qualifier is None:
        raise RequestError(f"there is no round {shown(definition.qualify_from)}; create it first")
    earlier: Round | None = qualifier
    while earlier:
        if earlier.slug == definition.slug:
            raise RequestError(f"{qualifier.slug} itself takes its teams from {definition.slug}")
        earlier = earlier.qualify_from
    return qualifier

"""Creating and changing rounds: the checks that need the database, and the write."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

from django.db import connection, transaction
from django.db.models import ProtectedError
from django.utils import timezone

from accounts.models import Team, User
from accounts.rosters import move_roster_locks
from geoshield.errors import FieldError, RequestError
from geoshield.parsing import shown
from rounds import sandbox_terms
from rounds.access import check_admissible, check_visibility
from rounds.definition import Definition, blame
from rounds.engine_check import require_replayable
from rounds.formats import format_for
from rounds.locks import TERMS, check_allowed, earliest_close, hold_unstarted_runs
from rounds.log import record
from rounds.models import Admission, PackPart, RosterEntry, Round
from rounds.pack_choice import check_later_rounds, check_parts, choose_parts
from rounds.signals import round_corrected
from rounds.terms import store_terms

_RELATIONS = ("packs", "qualify_from", "campaigns_from")
_COLUMNS = [field.name for field in fields(Definition) if field.name not in (*_RELATIONS, "key")]
_EDITING_LOCK = 0x726F756E6473


@dataclass(frozen=True)
class Saved:
    round: Round
    created: bool
    changed: list[str]
    corrected: bool = False
    """Whether it had opened, and has been given other terms."""

    @property
    def summary(self) -> str:
        return f"{self._change} {self.round.format.note_on_saving}".rstrip()

    @property
    def _change(self) -> str:
        if self.created and self.round.state == Round.State.CLOSED:
            return (
                f"Created the round {self.round.slug}, which is closed since {self.round.closes:%F}. "
                "If that is a mistake, you can still correct its dates."
            )
        if self.created:
            return f"Created the round {self.round.slug}, which is {self.round.state}."
        if self.corrected:
            return (
                f"Corrected {', '.join(self.changed)} in the round {self.round.slug}, which had sent no case."
            )
        if self.changed:
            return f"Changed {', '.join(self.changed)} in the round {self.round.slug}."
        return f"The round {self.round.slug} is unchanged."


def save_round(
    definition: Definition, actor: User | None, *, must_be_new: bool = False, emptied: Collection[str] = ()
) -> Saved:
    """Create the round, or bring it in line with `definition`. Raises `FieldError`.

    An opened round keeps its `cases`, `reveal` and `holdout` where they are left out, unless they are named
    in `emptied`.
    """
    taken = Round.objects.filter(slug=definition.slug).values_list("tasks", flat=True).first() or []
    require_replayable(task for task in definition.tasks if task not in taken)
    with editing():
        definition = format_for(definition).with_inherited(definition)
        format_for(definition).prepare_earlier_stages(definition, actor)
        round = Round.objects.select_for_update(no_key=True).filter(slug=definition.slug).first()
        if round and must_be_new:
            raise FieldError("slug", f"there is already a round {definition.slug}")
        if definition.visibility is None:
            definition = replace(definition, visibility=(round or Round()).visibility)
        with blame("packs"):
            parts = choose_parts(definition)
        if round:
            return _change(round, definition, parts, actor, emptied)
        round = _write(Round(), definition, parts, sets_terms=True)
        record(
            actor,
            "create_round",
            round,
            **_without_key(_wanted(definition, parts)),
            commitment=round.commitment,
        )
        return Saved(round, created=True, changed=[])


def _change(
    round: Round, definition: Definition, parts: list[PackPart], actor: User | None, emptied: Collection[str]
) -> Saved:
    has_opened = round.state != Round.State.UPCOMING
    before = {**values_of(round), "key": round.key}
    if has_opened:
        definition = _as_opened(definition, round, parts, emptied)
    changes = _changes(round, definition, parts)
    if not changes:
        return Saved(round, created=False, changed=[])
    corrected = [name for name in changes if name in TERMS] if has_opened else []
    reopens = "closes" in changes and round.format.runs_at_close and round.state == Round.State.CLOSED
    if corrected or reopens:
        hold_unstarted_runs(round.linked_rounds)
    check_allowed(round, changes)
    commitments = {stage.pk: stage.commitment for stage in round.linked_rounds}
    if corrected or reopens:
        round.format.start_over()
    _write(round, definition, parts, sets_terms=bool(corrected) or not has_opened)
    if changes.get("freezes") or corrected or not has_opened:
        with blame("freezes" if changes.get("freezes") else "packs"):
            check_later_rounds(round)
    details = _without_key({name: {"from": before[name], "to": value} for name, value in changes.items()})
    if corrected:
        details["earlier_commitment"] = commitments[round.pk]
        _tell_of_correction(round, corrected, commitments)
    record(
        actor, "correct_round" if corrected else "change_round", round, **details, commitment=round.commitment
    )
    _follow_in_other_stages(round, before, actor)
    for stage in round.linked_rounds:
        move_roster_locks(stage.slug, stage.rosters_locked_until)
    return Saved(round, created=False, changed=list(changes), corrected=bool(corrected))


def _tell_of_correction(round: Round, corrected: list[str], commitments: dict[int, str]) -> None:
    """Let the other apps follow, and tell the teams, who may have noted the old commitment down."""
    for stage in round.linked_rounds:
        earlier = commitments.get(stage.pk)
        is_new = earlier != stage.commitment
        if is_new or stage == round:
            round_corrected.send(Round, round=stage, changed=corrected)
        if is_new and earlier:
            stage.announcements.create(
                text=f"The organizers corrected {', '.join(f'`{name}`' for name in corrected)} before any "
                f"team was sent a case. The commitment that began with `{earlier[:12]}` no longer holds."
            )


def _follow_in_other_stages(round: Round, before: dict[str, Any], actor: User | None) -> None:
    for stage, texts in round.format.texts_that_follow(before).items():
        details = {name: {"from": getattr(stage, name), "to": text} for name, text in texts.items()}
        Round.objects.filter(pk=stage.pk).update(**texts)
        record(actor, "change_round", stage, **details)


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
    """Delete the round with the other stages of its contest."""
    with editing():
        for stage in reversed(round.linked_rounds):
            if later := Round.objects.filter(qualify_from=stage).first():
                raise RequestError(f"the round {later.slug} takes its teams from this one")
            record(actor, "delete_round", stage, title=stage.title)
            try:
                Round.objects.filter(pk=stage.pk).delete()
            except ProtectedError:
                raise RequestError(
                    "a round that has submissions, or is published, cannot be deleted; until it is "
                    "published, you can withdraw it"
                ) from None


@transaction.atomic
def copy_people(source: Round, round: Round, actor: User | None) -> None:
    """Give a new round the roster and the admitted teams of `source`, and of its other stages."""
    teams = list(
        Team.objects.filter(pk__in=Admission.objects.filter(round__in=source.linked_rounds).values("team"))
    )
    people = set(RosterEntry.objects.filter(round__in=source.linked_rounds).values_list("user", flat=True))
    check_admissible(round, teams)
    Admission.objects.bulk_create((Admission(round=round, team=team) for team in teams), batch_size=500)
    RosterEntry.objects.bulk_create((RosterEntry(round=round, user_id=pk) for pk in people), batch_size=500)
    record(actor, "duplicate_round", round, round=source, admitted=len(teams), listed=len(people))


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


def _as_opened(
    definition: Definition, round: Round, parts: list[PackPart], emptied: Collection[str]
) -> Definition:
    """Take it as no change if one of these keys is left out, or says what the open round does anyway."""
    in_force = {"cases": round.cases_played, "reveal": round.revealed, "holdout": round.scoring.holdout}

    def keeping(names: Iterable[str]) -> Definition:
        return replace(definition, **{name: getattr(round, name) for name in names})

    left_out = [name for name in in_force if getattr(definition, name) in ("", None) and name not in emptied]
    same = keeping([*left_out, *(name for name in in_force if getattr(definition, name) == in_force[name])])
    # A correction derives the terms anew, and the default may then no longer give what the key says.
    return keeping(left_out) if _changes(round, same, parts).keys() & TERMS else same


def _changes(round: Round, definition: Definition, parts: list[PackPart]) -> dict[str, Any]:
    before = {**values_of(round), "key": round.key}
    return {name: value for name, value in _wanted(definition, parts).items() if value != before[name]}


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


def _write(round: Round, definition: Definition, parts: list[PackPart], sets_terms: bool) -> Round:
    old_format = round.format
    if "upload" in {*definition.accepts} - {*round.accepts, *sandbox_terms.site_kinds()}:
        raise FieldError("accepts", sandbox_terms.NO_SANDBOX)
    for name in _COLUMNS:
        setattr(round, name, getattr(definition, name))
    round.key = definition.key or round.key
    if Round.objects.filter(key=round.key).exclude(slug=round.slug).exists():
        raise FieldError("key", "another round has this key, and would play the same cases")
    with blame("qualify_from"):
        round.qualify_from = _qualifier(definition, sets_terms)
    earlier_source = round.campaigns_from_id
    round.campaigns_from = _campaign_round(round, definition)
    # The change may be one that takes the round out of its old format.
    old_format.check_changes()
    round.format.check_changes()
    check_visibility(round)
    for part in parts:
        with blame("tasks" if part.benchmark_id else "packs"):
            check_parts(round, [part], sets_terms)
    round.save()
    round.pack_parts.set(parts)
    round.format.after_saving(newly_linked=round.campaigns_from_id != earlier_source)
    for other in round.linked_rounds:
        if other != round:
            check_visibility(other)
    if sets_terms:
        store_terms(round)
    return round


def _campaign_round(round: Round, definition: Definition) -> Round | None:
    first = Round.objects.filter(slug=definition.campaigns_from or "").first()
    if round.campaigns_from not in (None, first) and round.submissions.exists():
        raise FieldError("campaigns_from", "is locked, because teams have nominated for the duel")
    return first


def _qualifier(definition: Definition, sets_terms: bool) -> Round | None:
    if definition.qualify_from is None:
        return None
    qualifier = Round.objects.filter(slug=definition.qualify_from).first()
    if qualifier is None:
        raise RequestError(f"there is no round {shown(definition.qualify_from)}; create it first")
    if sets_terms and qualifier.withdrawn_at:
        raise RequestError(f"{qualifier.slug} is withdrawn, so no team can qualify in it")
    earlier: Round | None = qualifier
    while earlier:
        if earlier.slug == definition.slug:
            raise RequestError(f"{qualifier.slug} itself takes its teams from {definition.slug}")
        earlier = earlier.qualify_from
    return qualifier

"""Writes and reads the organizers' log. `rounds.append_only` has the database guard it.

An entry can never change, so it must not spell a person's address or name. Pass the `User` itself, as the
actor, the subject or anywhere in the details, and the entry points to them.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from django.db import models

from accounts.models import Team, User
from geoshield.wire import Json
from rounds.models import LogEntry, LoggedPerson, Round

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# In an entry's details, a person is {"$person": the id of a LoggedPerson}.
_PERSON = "$person"


def record(actor: User | None, action: str, subject: object, /, **details: Any) -> LogEntry:
    """Add a log entry, naming rounds and teams by slug. Call it in the action's own transaction."""
    person = _logged(subject) if isinstance(subject, User) else None
    return LogEntry.objects.create(
        actor=_logged(actor) if actor else None,
        action=action,
        subject="" if person else str(_storable(subject)),
        subject_person=person,
        details=_storable(details),
    )


def record_signal(
    actor: User | None, action: str, subject: object, details: dict[str, Any], **_: Any
) -> None:
    record(actor, action, subject, **details)


def spelled_out(entries: Iterable[LogEntry]) -> Iterator[Json]:
    """Yield the entries as an organizer reads them, with each person's address in place of the reference."""

    @cache
    def label(person_id: int | None) -> str:
        return LoggedPerson.objects.get(pk=person_id).label if person_id else ""

    def spelled(value: Any) -> Any:
        if isinstance(value, dict):
            if value.keys() == {_PERSON}:
                return label(value[_PERSON])
            return {key: spelled(item) for key, item in value.items()}
        return [spelled(item) for item in value] if isinstance(value, list) else value

    for entry in entries:
        yield {
            "id": entry.pk,
            "at": entry.at,
            "actor": label(entry.actor_id),
            "action": entry.action,
            "subject": label(entry.subject_person_id) or entry.subject,
            "details": spelled(entry.details),
        }


def forget(user: User) -> None:
    """Make every entry that points to this person show "(erased 17)" in place of their address."""
    LoggedPerson.objects.filter(user=user).update(user=None, label=f"(erased {user.pk})")


def _logged(user: User) -> LoggedPerson:
    # Two requests at once may each add a row, which does no harm.
    known = LoggedPerson.objects.filter(user_id=user.pk, label=user.email).first()
    return known or LoggedPerson.objects.create(user_id=user.pk, label=user.email)


def _storable(value: Any) -> Any:
    if isinstance(value, User):
        return {_PERSON: _logged(value).pk}
    if isinstance(value, Round | Team):
        return value.slug
    if isinstance(value, str | models.Model):
        return _UNSTORABLE.sub("\ufffd", str(value))
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    return value

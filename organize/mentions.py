"""Finds the free text that may still name a person, for an organizer to read. It changes none of it.

Only a reader can tell the student May from the month, and an address proves nothing about who signed up
with it. What is found may be private, so it is never shown to the person who is being erased.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from allauth.account.models import EmailAddress
from django.apps import apps
from django.db.models import Max, Model

from accounts.models import User
from rounds.log import record
from rounds.models import LogEntry

MAX_MENTIONS = 200
_CONTEXT_CHARS = 40


class _Source(NamedTuple):
    columns: list[str]
    # Names a row, which is `{0}`, to an organizer.
    row: str


# Every column in which people type text that is kept. Copies of it, such as a board's rows, are left out.
_SOURCES = {
    "rounds.Round": _Source(["title", "description", "rules", "withdrawal_reason"], "The round {0.slug}"),
    "rounds.RulesVersion": _Source(["text"], "Rules that teams accepted in {0.round.slug}"),
    "rounds.Announcement": _Source(["text"], "An announcement in {0.round.slug}"),
    "rounds.EntryRequest": _Source(["declined_because"], "The answer to {0.team.slug} in {0.round.slug}"),
    "rounds.Disqualification": _Source(["reason"], "The disqualification of {0.team.slug} in {0.round.slug}"),
    "event.Event": _Source(["name", "tagline", "contact"], "The event"),
    "event.Page": _Source(["slug", "title", "text"], "The page {0.slug}"),
    "event.Picture": _Source(["title"], "The picture {0.file_name}"),
    "event.TermsVersion": _Source(["text"], "A text of the page {0.slug} that people accepted"),
    "event.Question": _Source(["text", "public_text", "answer"], "Question {0.pk} in {0.round.slug}"),
    "accounts.Team": _Source(["name", "slug", "ban_reason"], "The team {0.slug}"),
    "accounts.Invitation": _Source(["email"], "An invitation to {0.team.slug}"),
    "submissions.Agent": _Source(["name", "method", "link", "url", "spec"], "An agent of {0.team.slug}"),
    "submissions.Submission": _Source(["agent_name", "method", "link", "spec", "error"], "Submission {0.pk}"),
    "submissions.Upload": _Source(["files", "left_out"], "The file names in an upload of {0.team.slug}"),
    "rounds.LoggedPerson": _Source(["label"], "Another account's address in the log"),
    "rounds.LogEntry": _Source(["subject", "details"], "Log entry {0.pk}, which cannot be changed"),
}
# Teams put keys in their agents' URLs and commands, which even organizers are not shown.
_NOT_SHOWN = {"url", "spec"}


@dataclass(frozen=True)
class Mention:
    row: Model
    column: str
    text: str

    @property
    def place(self) -> str:
        """A reference that spells no name, so that the log can keep it."""
        return f"{self.row._meta.label} {self.row.pk} {self.column}"

    @property
    def where(self) -> str:
        return f"{_SOURCES[self.row._meta.label].row.format(self.row)} ({self.column.replace('_', ' ')})"

    @property
    def shown(self) -> str:
        return "not shown" if self.column in _NOT_SHOWN else self.text

    def __str__(self) -> str:
        return f"{self.where}: {self.shown}"


def spellings_of(user: User) -> re.Pattern[str]:
    """Return a pattern for the person's present, pending and former addresses, their name and their id."""
    listed = EmailAddress.objects.filter(user=user).values_list("email", flat=True)
    addresses = {user.email, *user.former_addresses, *listed}
    patterns = [rf"(?i:(?<![\w.+-]){re.escape(address)}(?![\w-]|\.\w))" for address in sorted(addresses)]
    for name in names_of(user):
        # A name of one word, like Will, may also be a common word, so its letter case must match.
        words = r"[\s-]+".join(map(re.escape, name.split()))
        patterns.append(rf"(?{'i' if ' ' in name else ''}:(?<!\w){words}(?!\w))")
    # A shorter id would match every count and date.
    if len(user.roster_id) > 4:
        patterns.append(rf"(?<![\w.]){re.escape(user.roster_id)}(?!\w)")
    return re.compile("|".join(patterns))


def names_of(user: User) -> list[str]:
    """Return the person's name as the roster gave it, and also as "Ada Byron" if that was "Byron, Ada"."""
    last, comma, first = user.name.partition(", ")
    return [name for name in (user.name, f"{first} {last}" if comma else "") if name]


def find(spellings: re.Pattern[str]) -> Iterator[str]:
    """Yield the place, as in `Mention.place`, of each column of each row that matches."""
    for label, source in _SOURCES.items():
        rows = apps.get_model(label)._base_manager.order_by("pk")
        for pk, *values in rows.values_list("pk", *source.columns).iterator():
            for column, value in zip(source.columns, values, strict=True):
                if spellings.search(_text(value)):
                    yield f"{label} {pk} {column}"


def still_matching(places: Iterable[str], spellings: re.Pattern[str]) -> list[Mention]:
    """Read these places again, and return the words around the match in up to `MAX_MENTIONS` of them."""
    matches = ((mention, spellings.search(mention.text)) for mention in _at(places))
    return list(
        islice((replace(each, text=_around(match)) for each, match in matches if match), MAX_MENTIONS)
    )


def unchecked() -> tuple[list[Mention], int]:
    """Return what erasures left that no organizer has checked, and the id of the last of their log entries.

    The name is gone by now, so each text is given as it stands.
    """
    erasures = LogEntry.objects.filter(action="erase_person", details__has_key="to_check")
    checks = LogEntry.objects.filter(action="check_erasures").values_list("details", flat=True)
    waiting = erasures.filter(pk__gt=max((details["up_to_entry"] for details in checks), default=0))
    last = waiting.aggregate(last=Max("pk", default=0))["last"]
    places = (place for entry in waiting.filter(pk__lte=last) for place in entry.details["to_check"])
    return list(_at(dict.fromkeys(places))), last


def mark_checked(up_to_entry: int, actor: User) -> None:
    last = LogEntry.objects.aggregate(last=Max("pk", default=0))["last"]
    record(actor, "check_erasures", "site", up_to_entry=min(up_to_entry, last))


def _at(places: Iterable[str]) -> Iterator[Mention]:
    for label, pk, column in map(str.split, places):
        # A later release may have dropped the table or the column.
        if label in _SOURCES and column in _SOURCES[label].columns:
            row = apps.get_model(label)._base_manager.filter(pk=pk).first()
            if row and (text := _text(getattr(row, column))):
                yield Mention(row, column, text)


def _text(value: Any) -> str:
    """Return a column's text. Of JSON, that is the strings among its values."""
    if isinstance(value, dict | list):
        return "; ".join(filter(None, map(_text, value.values() if isinstance(value, dict) else value)))
    return value if isinstance(value, str) else ""


def _around(match: re.Match[str]) -> str:
    start, end = max(match.start() - _CONTEXT_CHARS, 0), match.end() + _CONTEXT_CHARS
    printable = "".join(char if char.isprintable() else " " for char in match.string[start:end])
    return f"{'…' * (start > 0)}{' '.join(printable.split())}{'…' * (end < len(match.string))}"

"""Erasing a person: their account, and their address and name wherever the site or an organizer wrote them.

Published bundles and agents' recorded actions are never touched, since results are verified against them.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from allauth.account.models import EmailAddress
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import connection, transaction

from accounts.membership import detach, successor
from accounts.models import Invitation, Team, User
from accounts.names import MAX_NAME_CHARS
from accounts.rosters import hold_team
from accounts.teams import free_slug
from geoshield.errors import RequestError
from leaderboard import standings
from leaderboard.models import Standing
from rounds.append_only import unguarded_log
from rounds.editing import editing
from rounds.log import record
from rounds.models import LogEntry
from submissions.agents.registration import active_agents, retire_agent
from submissions.models import PlayedEpisode, Submission
from submissions.runs import endings

WHAT_STAYS = [
    "The team's scores and its agents' recorded actions stay, with no link to the person.",
    "A published bundle stays byte for byte, so a team's or an agent's name in one stays there.",
    "Backups, exports and mail from before now still hold the person's data.",
]
# Besides the log's, the columns in which a person's address or name can stand as free text.
_TEXT_COLUMNS = {
    "rounds.Round": ["title", "description", "rules"],
    "rounds.RulesVersion": ["text"],
    "rounds.Announcement": ["text"],
    "rounds.Disqualification": ["reason"],
    "accounts.Team": ["ban_reason"],
    "accounts.Token": ["name"],
    "accounts.PendingMail": ["context"],
    "submissions.Agent": ["name", "method"],
    "submissions.Submission": ["agent_name", "method", "error"],
    "leaderboard.Standing": ["team_name", "team_slug", "agent_name", "method"],
    "leaderboard.Board": ["records"],
    "admin.LogEntry": ["object_repr", "change_message"],
}

Scrub = Callable[[str], str]


def consequences(user: User) -> list[str]:
    """Return what erasing this person does, in sentences."""
    sentences = [
        "The account is deleted for good, and its address and name are removed everywhere, the log included."
    ]
    if heir := successor(user):
        sentences.append(f"{heir.email} becomes the captain of {heir.team}.")
    elif user.team and user.team.members.count() == 1:
        sentences.append(
            f"{user.team.name} has no member left: its waiting runs are cancelled and its agents retired."
        )
    return [*sentences, *WHAT_STAYS]


def erase(user: User, actor: User | None) -> None:
    """Erase the person. `actor` is the organizer who does it, or None for the person or the command line."""
    # One erasure at a time, so that two organizers cannot each leave the other as the last.
    with editing():
        team = hold_team(user.team_id) if user.team_id else None
        if not User.objects.filter(pk=user.pk).exists():
            raise RequestError("the account has already been erased")
        user = User.objects.get(pk=user.pk)
        if (
            user.is_staff
            and not User.objects.filter(is_staff=True, is_active=True).exclude(pk=user.pk).exists()
        ):
            raise RequestError("this is the site's only organizer; appoint another first")
        addresses = _addresses(user)
        record(actor, "erase_person", f"user {user.pk}", team=team)
        detach(user)
        if team and not team.members.exists():
            _wind_up(team)
        Invitation.objects.filter(email__in=addresses).delete()
        _end_sessions(user, addresses)
        scrub = _scrubber(user, addresses)
        scrub = _rename_teams(user, scrub)
        User.objects.filter(pk=user.pk).delete()
        standings.note_change_to_all()
        for label, columns in _TEXT_COLUMNS.items():
            _scrub_table(apps.get_model(label), columns, scrub)
        # Last, since dropping its triggers locks the log until the commit.
        with unguarded_log():
            _scrub_table(LogEntry, ["actor", "subject", "details"], scrub)
        transaction.on_commit(_empty_write_ahead_log)


def _addresses(user: User) -> set[str]:
    """Return the person's present, pending and former addresses, less any that another account now has."""
    own = {
        user.email,
        *user.former_addresses,
        *EmailAddress.objects.filter(user=user).values_list("email", flat=True),
    }
    return own - set(User.objects.filter(email__in=own).exclude(pk=user.pk).values_list("email", flat=True))


def _scrubber(user: User, addresses: set[str]) -> Scrub:
    patterns = [rf"(?i:(?<![\w.+-]){re.escape(address)}(?![\w-]|\.\w))" for address in addresses]
    last, comma, first = user.name.partition(", ")
    for name in {user.name, f"{first} {last}" if comma else ""} - {""}:
        # A name of one word, like Will, may also be a common word, so its letter case must match.
        patterns.append(rf"(?{'i' if ' ' in name else ''}:(?<!\w){re.escape(name)}(?!\w))")
    pattern = re.compile("|".join(patterns))
    return lambda text: pattern.sub(f"(erased {user.pk})", text)


def _rename_teams(user: User, scrub: Scrub) -> Scrub:
    """Rename the teams that are named after the person. Returns `scrub`, extended to their old slugs."""
    slugs = {}
    for team in Team.objects.all():
        if (name := scrub(team.name)) == team.name:
            continue
        team.name = name if len(name) <= MAX_NAME_CHARS else f"Team {team.pk} (erased {user.pk})"
        if Team.objects.filter(name=team.name).exists():
            team.name = f"Team {team.pk} (erased {user.pk})"
        # Members who remain have agents that answer to the slug.
        if not team.members.exclude(pk=user.pk).exists():
            slugs[team.slug] = free_slug(team.name, lambda slug: Team.objects.filter(slug=slug).exists())
            team.slug = slugs[team.slug]
        team.save(update_fields=["name", "slug"])
    return lambda text: slugs.get(text) or scrub(text)


def _wind_up(team: Team) -> None:
    """Stop a team that has no member left, and forget its agents' addresses, which may name the person."""
    for submission in team.submissions.filter(status__in=Submission.UNFINISHED):
        endings.cancel(submission, "Cancelled, because the team has no member left.", refund=True)
    for agent in active_agents(team):
        retire_agent(agent)
    team.agents.update(url="", link="")
    team.submissions.update(url="", link="")
    team.submissions.exclude(failure="").update(error="")
    Standing.objects.filter(team=team).update(link="")
    PlayedEpisode.objects.filter(submission__team=team).exclude(failure="").update(failure_detail="")


def _end_sessions(user: User, addresses: set[str]) -> None:
    """A session's data is encoded, so each one has to be read."""
    found = []
    for session in Session.objects.iterator():
        data = session.get_decoded()
        text = json.dumps(data, ensure_ascii=False, default=str).lower()
        if data.get("_auth_user_id") == str(user.pk) or any(f'"{address}"' in text for address in addresses):
            found.append(session.pk)
    Session.objects.filter(pk__in=found).delete()


def _scrub_table(model: Any, columns: list[str], scrub: Scrub) -> None:
    changes = []
    for pk, *values in model._base_manager.values_list("pk", *columns).iterator():
        scrubbed = zip(columns, values, (_scrubbed(value, scrub) for value in values), strict=True)
        if changed := {column: _fitted(model, column, new) for column, old, new in scrubbed if new != old}:
            changes.append((pk, changed))
    for pk, changed in changes:
        model._base_manager.filter(pk=pk).update(**changed)


def _scrubbed(value: Any, scrub: Scrub) -> Any:
    if isinstance(value, dict):
        return {key: _scrubbed(item, scrub) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, scrub) for item in value]
    return scrub(value) if isinstance(value, str) else value


def _fitted(model: Any, column: str, value: Any) -> Any:
    limit = model._meta.get_field(column).max_length
    return value[:limit] if limit else value


def _empty_write_ahead_log() -> None:
    """SQLite's log file keeps old copies of pages until it is emptied."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")

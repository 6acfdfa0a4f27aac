"""Erases a person: their account, and whatever refers to it.

Text that other people wrote is never changed. `organize.mentions` finds where it may name the person, and an
organizer decides. Published bundles and recorded actions stay too, since results are verified against them.
"""

from itertools import count

from allauth.account.models import EmailAddress
from django.contrib.admin.models import LogEntry as AdminHistory
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.models import Session
from django.db import connection, transaction
from django.db.models import OuterRef, QuerySet, Subquery

from accounts.membership import detach, successor
from accounts.models import Invitation, Team, TeamChange, User
from accounts.names import name_key
from accounts.organizers import keep_an_organizer
from accounts.review import dry_run
from accounts.rosters import hold_team
from accounts.teams import free_slug
from event.questions import forget_team
from geoshield.errors import RequestError
from leaderboard import standings
from leaderboard.models import Board, Standing
from organize import mentions
from rounds import log
from rounds.editing import editing
from submissions.agents import storage
from submissions.agents.registration import active_agents, retire_agent
from submissions.models import PlayedEpisode, Submission
from submissions.runs import endings

WHAT_STAYS = [
    "The team's scores and its agents' recorded actions stay, with no link to the person.",
    "Text that people typed, such as a team's name or a question, stays as it is. "
    "The organizers are shown any that may name the person.",
    "Code that the person uploaded is the team's, and stays while the team has a member.",
    "A published bundle stays byte for byte, so a team's or an agent's name in one stays there.",
    "Backups, exports and mail from before now still hold the person's data.",
]


def consequences(user: User) -> list[str]:
    """Return what erasing this person does, in sentences that the person may read too."""
    sentences = [
        "The account is deleted for good, with its address and name. The log shows a number instead."
    ]
    if heir := successor(user):
        sentences.append(f"{heir.email} becomes the captain of {heir.team}.")
    elif user.team and user.team.members.count() == 1:
        sentences.append(
            f"{user.team.name} has no member left: its waiting runs are cancelled, its agents retired "
            "and its uploads deleted. Of its questions, only those that were answered to everyone stay. "
            "It leaves the boards of unclosed rounds whose teams may change."
        )
        if _is_named_after(user.team, user):
            sentences.append("The team is renamed, since its name is the person's.")
    sentences += [
        f"{team.name}, a former team with no member, loses its agents, uploads and private questions."
        for team in _teams_left_empty(user)
    ]
    return [*sentences, *WHAT_STAYS]


def preview_mentions(user: User) -> list[str]:
    """Return, for an organizer alone, the text that erasing would leave and that may name the person."""
    spellings = mentions.spellings_of(user)
    before = list(mentions.find(spellings))
    with dry_run(), editing():
        _erase_references(user)
        return describe(mentions.still_matching(before, spellings))


def describe(found: list[mentions.Mention]) -> list[str]:
    if not found:
        return ["No other text on the site has the person's address, name or id."]
    cut_short = f" These are the first {len(found)}." if len(found) == mentions.MAX_MENTIONS else ""
    return [f"This text stays, and may name the person.{cut_short}", *map(str, found)]


def erase(user: User, actor: User | None) -> list[mentions.Mention]:
    """Erase the person, and return the text that may still name them, which only organizers may see.

    `actor` is the organizer who does it, or None for the person or the command line.
    """
    spellings = mentions.spellings_of(user)
    # The search reads whole tables, so it comes before any lock is taken.
    before = list(mentions.find(spellings))
    with editing():
        team = _erase_references(user)
        found = mentions.still_matching(before, spellings)
        to_check = {"to_check": [mention.place for mention in found]} if found else {}
        log.record(actor, "erase_person", f"user {user.pk}", team=team, **to_check)
        transaction.on_commit(_empty_write_ahead_log)
    return found


def _erase_references(user: User) -> Team | None:
    """Delete the account and what points to it. Returns the team that the person was in."""
    ids = {user.team_id, *_teams_left_empty(user).values_list("pk", flat=True)}
    teams = {pk: hold_team(pk) for pk in sorted(filter(None, ids))}
    keep_an_organizer(user)
    if not (held := User.objects.select_for_update().filter(pk=user.pk).first()):
        raise RequestError("the account has already been erased")
    if held.team_id != user.team_id:
        raise RequestError("the account changed its team just now; try again")
    detach(held)
    for team in teams.values():
        if not team.members.exists():
            _wind_up(team)
            if _is_named_after(team, held):
                _rename(team)
    # An unconfirmed address may be somebody else's, and so may the invitations to it.
    confirmed = EmailAddress.objects.filter(user=held, verified=True)
    Invitation.objects.filter(email__in=confirmed.values("email")).delete()
    _end_sessions(held)
    _delete_admin_history(held)
    log.forget(held)
    held.delete()
    return teams[user.team_id] if user.team_id else None


def _teams_left_empty(user: User) -> QuerySet[Team]:
    """Return the teams that the person was the last to leave, as when they began alone and joined others."""
    last_to_leave = (
        TeamChange.objects.filter(former_team=OuterRef("pk")).order_by("-at", "-pk").values("user")
    )
    former = Team.objects.filter(pk__in=user.team_changes.values("former_team"), members=None)
    return former.alias(last=Subquery(last_to_leave[:1])).filter(last=user.pk).order_by("name")


def _is_named_after(team: Team, user: User) -> bool:
    """Whether the team's whole name is the person's name or address."""
    return team.name_key in map(name_key, [user.email, *mentions.names_of(user)])


def _rename(team: Team) -> None:
    """Give the team a number for its name and slug, on frozen and published boards too."""
    old_name = team.name
    names = (f"Team {number}" for number in count(team.pk))
    team.name = next(name for name in names if not Team.objects.filter(name_key=name_key(name)).exists())
    team.slug = free_slug(team.name, lambda slug: Team.objects.filter(slug=slug).exists())
    standings.note_change_to_all()
    team.save(update_fields=["name", "slug"])
    Standing.objects.filter(team=team).update(team_name=team.name, team_slug=team.slug)
    for board in Board.objects.filter(round__in=team.submissions.values("round")).only("records"):
        records = [each | {"team": team.name} if each["team"] == old_name else each for each in board.records]
        Board.objects.filter(pk=board.pk).update(records=records)
    _delete_admin_history(team)


def _wind_up(team: Team) -> None:
    """Stop a team that has no member left, and forget its questions and agents' addresses, code and logs."""
    for submission in team.submissions.filter(status__in=Submission.UNFINISHED):
        endings.cancel(submission, "Cancelled, because the team has no member left.", refund=True)
    for agent in active_agents(team):
        retire_agent(agent)
    team.agents.update(url="", link="", spec="")
    team.submissions.update(url="", link="", spec="")
    storage.delete_all(team)
    forget_team(team)
    team.submissions.exclude(log="").update(log="")
    team.submissions.exclude(failure="").update(error="")
    if Standing.objects.filter(team=team).exclude(link="").exists():
        standings.note_change_to_all()
        Standing.objects.filter(team=team).update(link="")
    PlayedEpisode.objects.filter(submission__team=team).exclude(failure="").update(failure_detail="")


def _end_sessions(user: User) -> None:
    """Delete the sessions in which the person is signed in. Their data is encoded, so each has to be read."""
    sessions = Session.objects.iterator()
    own = [each.pk for each in sessions if each.get_decoded().get("_auth_user_id") == str(user.pk)]
    Session.objects.filter(pk__in=own).delete()


def _delete_admin_history(subject: User | Team) -> None:
    """Delete Django's admin's own history of the row, which spells its name. Our log has the same changes."""
    content_type = ContentType.objects.get_for_model(subject)
    AdminHistory.objects.filter(content_type=content_type, object_id=str(subject.pk)).delete()


def _empty_write_ahead_log() -> None:
    """SQLite's log file keeps old copies of pages until it is emptied."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")

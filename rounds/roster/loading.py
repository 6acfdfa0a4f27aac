"""Loading a roster: making its accounts and teams, and giving people a way in."""

import csv
import io
import secrets
from collections.abc import Iterable

from allauth.account.models import EmailAddress
from django.contrib.auth.hashers import make_password
from django.db import IntegrityError
from django.db.models import QuerySet

from accounts.membership import detach
from accounts.models import Team, User
from accounts.names import name_key
from accounts.organizers import reclaim
from accounts.password_links import link_for, needs_link
from accounts.pending_mail import queue_mail
from accounts.signals import member_joined
from accounts.teams import enrol, free_slug
from geoshield.errors import RequestError
from geoshield.spreadsheet import as_text
from rounds.access import check_admissible
from rounds.editing import editing
from rounds.log import record
from rounds.models import Admission, RosterEntry, Round
from rounds.roster.planning import Plan, plan_roster
from rounds.roster.reading import Roster

_BATCH = 500


def load_roster(roster: Roster, round: Round | None, actor: User | None, origin: str) -> list[str]:
    """Load all of the roster or none of it, and return what was done. `origin` starts the mailed links."""
    try:
        with editing():
            plan = check_roster(roster, round)
            if _hold_teams(plan):
                plan = check_roster(roster, round)
            summary = plan.summary()
            if plan.changes_anything:
                counts = {what: count for what, count in plan.counts().items() if count}
                record(actor, "load_roster", round or "site", **counts)
                if mailed := _apply(plan, actor, origin):
                    summary.append(f"People who get a mail: {mailed:,}.")
    except IntegrityError:
        raise RequestError("someone took one of its addresses or names just now; load it again") from None
    return summary


def check_roster(roster: Roster, round: Round | None) -> Plan:
    """Return what loading would do, or raise what it would raise."""
    plan = plan_roster(roster, round)
    if round:
        check_admissible(round, plan.to_admit)
    return plan


def people_on(round: Round | None) -> QuerySet[User]:
    """Return the people on the round's roster, or on any roster if `round` is None."""
    entries = RosterEntry.objects.filter(round=round) if round else RosterEntry.objects.all()
    return User.objects.filter(pk__in=entries.values("user")).select_related("team").order_by("email")


def links_csv(people: Iterable[User], origin: str) -> str:
    """Return a CSV list of the password links of those who have yet to get in."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["email", "name", "team", "link"])
    for user in filter(needs_link, people):
        cells = [user.email, user.name, user.team.name if user.team else ""]
        writer.writerow([*map(as_text, cells), link_for(user, origin)])
    return output.getvalue()


def _hold_teams(plan: Plan) -> bool:
    """Lock the existing teams that gain or lose a member. Returns whether there are any."""
    moving = [place for place in plan.places if place.joins]
    ids = {place.team.pk for place in moving} | {place.user.team_id for place in moving if place.user}
    return bool(Team.objects.select_for_update(no_key=True).filter(pk__in=ids - {None}).order_by("pk"))


def _apply(plan: Plan, actor: User | None, origin: str) -> int:
    """Returns the number of messages queued."""
    joining = [place for place in plan.places if place.user and place.joins]
    growing = {place.team for place in plan.places if place.user is None and place.team.pk}
    _create_teams([team for team in plan.teams if team.pk is None])
    for place in joining:
        assert place.user
        # An earlier move may have made this person the captain.
        place.user.refresh_from_db(fields=["team", "is_captain"])
        if place.user.team:
            record(actor, "move_member", place.user, left=place.user.team, joined=place.team)
        detach(place.user)
        enrol(place.user, place.team)
    for place in plan.places:
        if place.user and place.details:
            User.objects.filter(pk=place.user.pk).update(**place.details)
        if place.user and place.reclaimed:
            reclaim(place.user)
    _create_accounts(plan)
    for team in growing:
        member_joined.send(Team, team=team)
    _appoint_captains(plan)
    newcomers = [place.user for place in plan.places if place.user and not place.listed]
    RosterEntry.objects.bulk_create((RosterEntry(round=plan.round, user=user) for user in newcomers), _BATCH)
    if plan.round:
        admissions = (Admission(round=plan.round, team=team) for team in plan.to_admit)
        Admission.objects.bulk_create(admissions, _BATCH)
    told = [place.user for place in plan.places if place.user and (place.reclaimed or not place.listed)]
    return queue_mail(told, "accounts/welcome_mail.txt", origin=origin, round=plan.round and plan.round.title)


def _create_teams(teams: list[Team]) -> None:
    taken = set(Team._base_manager.values_list("slug", flat=True))
    for team in teams:
        # Never the person's name or id: a team's name goes into published results, and cannot be erased.
        while not team.name:
            code = secrets.token_hex(3)
            team.name = "" if f"solo-{code}" in taken else f"Solo {code}"
        team.name_key, team.slug = name_key(team.name), free_slug(team.name, taken.__contains__)
        taken.add(team.slug)
    Team.objects.bulk_create(teams, _BATCH)


def _create_accounts(plan: Plan) -> None:
    places = [place for place in plan.places if place.user is None]
    users = [
        User(email=place.person.email, password=make_password(None), team=place.team, **place.details)
        for place in places
    ]
    for place, user in zip(places, User.objects.bulk_create(users, _BATCH), strict=True):
        place.user = user
    # Someone may be waiting to confirm one of these as their new address.
    EmailAddress.objects.filter(email__in=[user.email for user in users]).delete()
    addresses = (EmailAddress(user=user, email=user.email, verified=True, primary=True) for user in users)
    EmailAddress.objects.bulk_create(addresses, _BATCH)


def _appoint_captains(plan: Plan) -> None:
    """Make the first person listed the captain of each team that has none."""
    led = set(User.objects.filter(is_captain=True).values_list("team", flat=True))
    first = {place.team.pk: place.user.pk for place in reversed(plan.places) if place.user}
    User.objects.filter(pk__in=[user for team, user in first.items() if team not in led]).update(
        is_captain=True
    )

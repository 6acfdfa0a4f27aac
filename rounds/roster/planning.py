"""What loading a roster would do. Nothing is written here, so a preview and the load share it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from allauth.account.models import EmailAddress
from django.conf import settings
from django.db.models import F

from accounts.models import Team, User
from accounts.names import name_key
from accounts.rosters import check_unlocked
from geoshield.errors import RequestError
from rounds.models import RosterEntry, Round
from rounds.roster.reading import Person, Roster, blame_cell


@dataclass
class Place:
    """One person, and where the roster puts them."""

    person: Person
    user: User | None
    """None where the account is yet to be made."""
    team: Team
    """Unsaved where it is yet to be made, and without a name if it is the person's own."""
    reclaimed: bool
    """The account's address is unconfirmed, so whoever signed up with it is shut out."""
    listed: bool

    @property
    def joins(self) -> bool:
        return self.user is None or self.team.pk is None or self.user.team_id != self.team.pk

    @property
    def details(self) -> dict[str, str]:
        """The account's fields that change. An empty cell leaves a field as it is."""
        given = {"name": self.person.name, "roster_id": self.person.id}
        return {key: value for key, value in given.items() if value and value != getattr(self.user, key, "")}

    @property
    def changes(self) -> list[str]:
        if self.user is None:
            return ["new account"]
        before = self.user.team
        found = {
            f"moves from {before.name}" if before else "joins the team": self.joins,
            "new name or id": bool(self.details),
            "unconfirmed account: needs a new password": self.reclaimed,
            "added to the roster": not self.listed,
        }
        return [change for change, happens in found.items() if happens]


@dataclass
class Plan:
    round: Round | None
    roster: Roster
    places: list[Place] = field(default_factory=list)
    teams: list[Team] = field(default_factory=list)
    to_admit: list[Team] = field(default_factory=list)
    unlisted_members: int = 0
    """Members of the teams to admit who are not in the file."""
    assistants: list[str] = field(default_factory=list)
    """The addresses of assistants in the file. A class list often has them, and they are in no team."""

    @property
    def changes_anything(self) -> bool:
        return bool(self.to_admit) or any(place.changes for place in self.places)

    def counts(self) -> dict[str, int]:
        known = [place for place in self.places if place.user]
        return {
            "people": len(self.places),
            "teams": len(self.teams),
            "new accounts": len(self.places) - len(known),
            "new teams": sum(team.pk is None for team in self.teams),
            "people who change team": sum(place.joins for place in known),
            "names or ids that change": sum(bool(place.details) for place in known),
            "unconfirmed accounts that need a new password": sum(place.reclaimed for place in known),
            "teams to admit": len(self.to_admit),
            "other members of those teams, who are admitted too": self.unlisted_members,
        }

    def summary(self) -> list[str]:
        counts = self.counts()
        people, teams = counts.pop("people"), counts.pop("teams")
        lines = [f"{people:,} {'person' if people == 1 else 'people'} in {teams:,} team{'s' * (teams != 1)}."]
        lines += [f"{what.capitalize()}: {count:,}." for what, count in counts.items() if count]
        if not self.changes_anything:
            lines.append("Nothing changes: the site has all of this already.")
        if self.assistants:
            lines.append(f"Assistants, who are left out: {', '.join(self.assistants)}.")
        if rows := self.roster.skipped_rows:
            lines.append(f"Rows of test students, which are left out: {', '.join(map(str, rows))}.")
        if self.roster.ignored_columns:
            lines.append(f"Columns that are not read: {', '.join(self.roster.ignored_columns)}.")
        return lines


def plan_roster(roster: Roster, round: Round | None) -> Plan:
    """Raises `RowError` for a row that the site's present state does not allow."""
    addresses = [person.email for person in roster.people]
    users = User.objects.select_related("team").in_bulk(addresses, field_name="email")
    confirmed = set(
        EmailAddress.objects.filter(verified=True, email=F("user__email")).values_list("user", flat=True)
    )
    listed = set(RosterEntry.objects.filter(round=round).values_list("user", flat=True))
    named = Team.objects.in_bulk([name_key(p.team) for p in roster.people if p.team], field_name="name_key")
    plan = Plan(round, roster)
    for person in roster.people:
        user = users.get(person.email)
        if user and user.is_assistant:
            plan.assistants.append(user.email)
            continue
        with blame_cell(person.row, "email"):
            if user and not user.is_active:
                raise RequestError(f"the account {user.email} is deactivated; activate it at /admin/")
        if person.team:
            team = named.setdefault(name_key(person.team), Team(name=person.team))
        else:
            team = user.team if user and user.team else Team()
        reclaimed = bool(user and user.pk not in confirmed and not user.is_staff)
        plan.places.append(Place(person, user, team, reclaimed, bool(user and user.pk in listed)))
    _check_teams(plan, listed)
    return plan


def _by_team(places: list[Place]) -> Iterator[tuple[Team, list[Place]]]:
    groups = defaultdict(list)
    for place in places:
        groups[place.team.pk or ("unsaved", id(place.team))].append(place)
    return ((group[0].team, group) for group in groups.values())


def _check_teams(plan: Plan, listed: set[int]) -> None:
    in_file = {place.user.pk for place in plan.places if place.user}
    members = defaultdict(set)
    for user, team_id in User.objects.exclude(team=None).values_list("pk", "team"):
        members[team_id].add(user)
    admitted = set(plan.round.admissions.values_list("team", flat=True)) if plan.round else set()
    for team, places in _by_team(plan.places):
        staying = members[team.pk] - in_file
        if staying and not members[team.pk] & (in_file | listed) and team.pk not in admitted:
            with blame_cell(places[0].person.row, "team"):
                _check_made_by_operator(team)
        size = len(staying) + sum(not place.joins for place in places)
        for size_then, place in enumerate((place for place in places if place.joins), start=size + 1):
            with blame_cell(place.person.row, "team"):
                _check_move(place, size_then)
        plan.teams.append(team)
        if plan.round and team.pk not in admitted:
            plan.to_admit.append(team)
            plan.unlisted_members += len(staying)


def _check_made_by_operator(team: Team) -> None:
    """Anyone can found a team, and a stranger's must not get a class's people and places by its name."""
    if not team.made_by_operator:
        raise RequestError(
            f"there is already a team called {team.name}, and none of its members is on this roster; "
            "choose another name, or list one of them too"
        )


def _check_move(place: Place, size: int) -> None:
    if size > settings.GEOSHIELD_TEAM_SIZE:
        raise RequestError(
            f"{place.team.name} would have more than {settings.GEOSHIELD_TEAM_SIZE} members; "
            "split it, or raise GEOSHIELD_TEAM_SIZE"
        )
    if place.team.ban_reason:
        raise RequestError(f"the team {place.team.name} is banned")
    if place.user and place.user.team:
        try:
            check_unlocked(place.user.team)
        except RequestError as error:
            raise RequestError(f"{error}; move {place.user.email} under Teams in /organize") from None

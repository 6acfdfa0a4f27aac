"""Who can see a round, and admitting teams to a private one.

To an outsider a private round must look exactly like one that does not exist. So pages and APIs find rounds
only through `Round.objects.visible_to`, or `find_round`, which wraps it.
"""

from collections.abc import Collection

from django.db import transaction
from django.http import Http404, HttpRequest
from rest_framework.exceptions import NotFound
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from accounts.models import Team, User
from accounts.two_factor import session_user
from geoshield.errors import FieldError, RequestError
from geoshield.parsing import shown
from rounds.log import record
from rounds.models import Round

# The fields by which a round names another, whose slug its terms then show.
# The stages of one contest are seen by the same teams, so the links between them are not among these.
_SOURCE_FIELDS = ["qualify_from"]


def find_round(request: HttpRequest | Request, slug: str) -> Round:
    """Return the round if it exists for the caller, and otherwise raise a page's or an API's 404."""
    round = Round.objects.visible_to(request.user).filter(slug=slug).first()
    if round is None and isinstance(request, Request) and request.method in SAFE_METHODS and not request.auth:
        # A round's page links to the API's downloads, and a browser has a session but no token.
        round = Round.objects.visible_to(session_user(request._request)).filter(slug=slug).first()
    if round is None:
        raise (NotFound if isinstance(request, Request) else Http404)(f"there is no round {shown(slug)}")
    return round


def round_named(slug: str) -> Round:
    """Return any round, for the operator's commands."""
    round = Round.objects.filter(slug=slug).first()
    if round is None:
        known = ", ".join(Round.objects.order_by("slug").values_list("slug", flat=True)) or "none"
        raise RequestError(f"there is no round {shown(slug)}; the rounds are {known}")
    return round


def check_visibility(round: Round) -> None:
    """Refuse a round whose page would name a private round to people outside that one, or the reverse."""
    for name in _SOURCE_FIELDS:
        source = getattr(round, name)
        if source and source.is_private and not round.is_private:
            raise FieldError(
                "visibility", f"must be private, since it draws on the private round {source.slug}"
            )
        if round.pk and round.is_private:
            later = Round.objects.visible_to(None).filter(**{name: round}).first()
            if later:
                raise FieldError(
                    "visibility", f"the public round {later.slug} names this one; make it private first"
                )
    if round.pk:
        check_admissible(round, [each.team for each in round.admissions.select_related("team")])


def check_admissible(round: Round, teams: Collection[Team]) -> None:
    """Refuse teams that cannot see a private round which this one names."""
    for source in filter(None, (getattr(round, name) for name in _SOURCE_FIELDS)):
        if source.is_private:
            inside = {
                *source.admissions.values_list("team", flat=True),
                *source.entrants.values_list("team", flat=True),
            }
            if any(team.pk not in inside for team in teams):
                raise RequestError(
                    f"{round.slug} draws on the private round {source.slug}; admit its teams there first"
                )


@transaction.atomic
def admit(round: Round, team: Team, actor: User | None) -> None:
    check_admissible(round, [team])
    if not round.admissions.get_or_create(team=team)[1]:
        raise RequestError(f"{team.name} is already admitted to {round.slug}")
    record(actor, "admit_team", team, round=round)

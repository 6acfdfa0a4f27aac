"""The organizers' pages for people, and for one team."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts import two_factor
from accounts.access import organizer_required, user_of
from accounts.form_actions import Act, run_acts
from accounts.models import Team, User
from accounts.password_links import needs_link
from accounts.rosters import current_lock
from organize import mentions, people_forms, personal_data, staff_forms
from organize.roster_forms import LoadRoster
from organize.site_views import asked, page_of
from organize.team_removal import has_results
from rounds.log import record

_PERSON_ACTS: dict[str, type[Act]] = {
    "move": people_forms.MoveMember,
    "remove": people_forms.RemoveMember,
    "erase": people_forms.Erase,
    "appoint_organizer": staff_forms.AppointOrganizer,
    "dismiss_organizer": staff_forms.DismissOrganizer,
    "assist": staff_forms.AppointAssistant,
    "dismiss_assistant": staff_forms.DismissAssistant,
    "password_link": staff_forms.ShowPasswordLink,
    "reset_two_factor": staff_forms.ResetTwoFactor,
}
_PEOPLE_ACTS: dict[str, type[Act]] = {
    "load_roster": LoadRoster,
    "checked": people_forms.MarkChecked,
    "require_two_factor": staff_forms.RequireTwoFactor,
    "two_factor_optional": staff_forms.MakeTwoFactorOptional,
}
_TEAM_ACTS = {"ban": people_forms.Ban, "lift_ban": people_forms.LiftBan, "remove": people_forms.RemoveTeam}


@organizer_required
def people(request: HttpRequest) -> HttpResponse:
    def show(page_forms: dict[str, Act]) -> HttpResponse:
        found = User.objects.select_related("team").order_by("email")
        if words := asked(request, "q"):
            found = found.filter(Q(email__icontains=words) | Q(name__icontains=words) | Q(roster_id=words))
        to_check, last_erasure = mentions.unchecked()
        context = {
            "forms": page_forms,
            "page": page_of(request, found),
            "to_check": to_check,
            "last_erasure": last_erasure,
            "staff": User.objects.filter(Q(is_staff=True) | Q(is_assistant=True)).order_by(
                "-is_staff", "email"
            ),
            "unprotected": two_factor.unprotected_staff(),
            "two_factor_required": two_factor.is_required(),
        }
        return render(request, "organize/people.html", context)

    return run_acts(request, _PEOPLE_ACTS, show)


@never_cache
@organizer_required
def person(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)

    def show(page_forms: dict[str, Act]) -> HttpResponse:
        teams = Team.objects.order_by("slug").values_list("slug", "name")
        context = {
            "forms": page_forms,
            "person": user,
            "teams": teams,
            "needs_link": needs_link(user),
            "has_two_factor": two_factor.is_enabled(user),
        }
        return render(request, "organize/person.html", context)

    return run_acts(request, _PERSON_ACTS, show, user)


@never_cache
@organizer_required
@require_GET
def person_data(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    record(user_of(request), "download_personal_data", user)
    return personal_data.as_download(user)


@organizer_required
def team(request: HttpRequest, team: str) -> HttpResponse:
    found = get_object_or_404(Team.objects.all(), slug=team)

    def show(page_forms: dict[str, Act]) -> HttpResponse:
        context = {
            "forms": page_forms,
            "team": found,
            "members": found.members.order_by("-is_captain", "email"),
            "deserted": not found.members.filter(is_active=True).exists(),
            "lock": current_lock(found),
            "has_results": has_results(found),
        }
        return render(request, "organize/team.html", context)

    return run_acts(request, _TEAM_ACTS, show, found)

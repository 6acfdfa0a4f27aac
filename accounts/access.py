"""Decorators and API permissions that limit a view to team members or organizers."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from accounts.models import Team, User
from accounts.trials import acting_team

if TYPE_CHECKING:
    from rest_framework.views import APIView

View = Callable[..., HttpResponseBase]


class InTeam(BasePermission):
    """An organizer who is in no team passes too, and acts for the hidden team of trials."""

    message = "you are not in a team; create or join one at /portal/team"

    def has_permission(self, request: Request, view: "APIView") -> bool:
        team = acting_team(request.user) if isinstance(request.user, User) else None
        if team and team.ban_reason:
            self.message = ban_notice(team)
        return team is not None and not team.ban_reason


def ban_notice(team: Team) -> str:
    return f"your team is banned from this site: {team.ban_reason}"


def team_required(view: View) -> View:
    """Send people with no team, or a banned one, to the team's page, which says what stands in the way."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if user_of(request).team_id is None:
            messages.info(request, "Create or join a team first.")
            return redirect("team")
        if team_of(request).ban_reason:
            return redirect("team")
        return view(request, *args, **kwargs)

    return login_required(guarded)


def organizer_required(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not user_of(request).is_staff:
            raise PermissionDenied("This page is for organizers.")
        return view(request, *args, **kwargs)

    return login_required(guarded)


def staff_required(view: View) -> View:
    """Let in assistants as well as organizers. The view must keep to `rounds.staff.staffed_rounds`."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not user_of(request).organizes_or_assists:
            raise PermissionDenied("This page is for organizers.")
        return view(request, *args, **kwargs)

    return login_required(guarded)


def user_of(request: HttpRequest | Request) -> User:
    """Return the signed-in user, in a view that requires one."""
    if not isinstance(request.user, User):
        raise PermissionDenied("Sign in first.")
    return request.user


def team_of(request: HttpRequest | Request) -> Team:
    """Return the caller's team, in a view behind `InTeam` or `team_required`."""
    team = acting_team(user_of(request))
    if team is None:
        raise PermissionDenied(InTeam.message)
    return team

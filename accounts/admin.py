"""Django's admin, for the few repairs that /organize does not offer. Every change in it goes in the log."""

from importlib import import_module
from typing import Any

from allauth.account.decorators import secure_admin_login
from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django import forms
from django.contrib import admin
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from accounts.models import Team, User
from accounts.names import clean_name
from accounts.rosters import hold_team
from accounts.signals import organizer_acted
from accounts.teams import check_name_free, make_captain
from geoshield.errors import FieldError

# Signing in goes through allauth, with its limit on attempts.
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]
admin.site.site_url = "/organize"
# Editing addresses would let one organizer take over any account, and its team's secrets with it.
import_module("allauth.account.admin")
admin.site.unregister(EmailAddress)
import_module("allauth.socialaccount.admin")
admin.site.unregister([SocialAccount, SocialApp, SocialToken])
import_module("allauth.mfa.admin")
admin.site.unregister(Authenticator)
import_module("django.contrib.auth.admin")
admin.site.unregister(Group)


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    """Lets every organizer view a model. Subclasses list their `fields`, so that no new secret shows."""

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django filters by any column, and `?key__startswith=` would spell out a hidden one.
        return lookup.removesuffix("__exact") in self.list_filter

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class LoggedAdmin(ReadOnlyAdmin):
    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if form.changed_data:
            # Only these fields, lest the rest undo what a member did in the meantime.
            obj.save(update_fields=form.changed_data)
            details = {
                name: {"from": form.initial[name], "to": getattr(obj, name)} for name in form.changed_data
            }
            _log(request, f"change_{self.opts.model_name}", obj, details)


class TeamForm(forms.ModelForm[Team]):
    def clean_name(self) -> str:
        try:
            name = clean_name(self.cleaned_data["name"])
            check_name_free(name, self.instance)
        except FieldError as error:
            raise forms.ValidationError(error.problem) from None
        return name


@admin.register(Team)
class TeamAdmin(LoggedAdmin):
    form = TeamForm
    fields = list_display = ("name", "slug", "created_at")
    readonly_fields = ("slug", "created_at")
    search_fields = ("name", "slug")


@admin.register(User)
class UserAdmin(LoggedAdmin):
    fields = list_display = ("email", "team", "is_captain", "is_active", "is_staff", "date_joined")
    list_filter = ("is_staff", "is_active")
    list_select_related = ("team",)
    search_fields = ("email", "team__name")
    actions = ("appoint_captain",)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        # An organizer is first dismissed, on their page under /organize, which sees that the site keeps one.
        fixed = ("is_active",) if obj and obj.is_staff and obj.is_active else ()
        return ("email", "team", "is_captain", "is_staff", "date_joined", *fixed)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if obj.team and not obj.team.members.filter(is_active=True).exists():
            advice = "Its results stay on the boards unless you ban the team, under Teams in /organize."
            self.message_user(request, f"{obj.team.name} has no active member. {advice}", "warning")

    @admin.action(description="Make captain of their team")
    def appoint_captain(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset:
            with transaction.atomic():
                team = hold_team(user.team_id) if user.team_id else None
                if team and team.members.filter(pk=user.pk).exists():
                    make_captain(team, user)
                    _log(request, "appoint_captain", team, {"captain": user})
                    self.message_user(request, f"The captain of {team.name} is now {user.email}.")
                else:
                    self.message_user(request, f"{user.email} is in no team.", "warning")


def _log(request: HttpRequest, action: str, subject: object, details: dict[str, Any]) -> None:
    organizer_acted.send(type(subject), actor=request.user, action=action, subject=subject, details=details)

"""What a member can do on the team's page."""

import logging

from allauth.core import ratelimit
from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse

from accounts import invitations, one_time_secrets, teams, tokens
from accounts.form_actions import Act
from accounts.limits import when_to_retry
from accounts.mail import send_mail, site_name
from accounts.models import Invitation
from accounts.names import MAX_ADDRESS_CHARS, MAX_NAME_CHARS
from geoshield.errors import RequestError

logger = logging.getLogger(__name__)


def link_to(request: HttpRequest, invitation: Invitation) -> str:
    path = reverse("invitation", args=[invitations.code_of(invitation)])
    return settings.SITE_URL + path if settings.SITE_URL else request.build_absolute_uri(path)


class CreateTeam(Act):
    name = forms.CharField(
        label="Team name",
        max_length=MAX_NAME_CHARS,
        help_text="Shown on the leaderboard. Any script will do.",
    )

    def perform(self) -> str:
        team = teams.create_team(self.cleaned_data["name"], self.user)
        return f"You are the captain of {team.name}."


class Invite(Act):
    email = forms.EmailField(label="Email address", max_length=MAX_ADDRESS_CHARS)

    def perform(self) -> str:
        if not ratelimit.consume(self.request, action="invite"):
            when = when_to_retry(self.request, "invite")
            raise RequestError(f"you have sent many invitations; you can try again {when}")
        invitation = invitations.invite(self.user, self.cleaned_data["email"])
        if settings.GEOSHIELD_SENDS_MAIL and self._mail(invitation):
            return f"An invitation is on its way to {invitation.email}."
        return f"Invited {invitation.email}. Copy the link below and send it to them."

    def _mail(self, invitation: Invitation) -> bool:
        context = {"invitation": invitation, "captain": self.user, "link": link_to(self.request, invitation)}
        body = render_to_string("accounts/invitation_mail.txt", {**context, "site_name": site_name()})
        try:
            send_mail(f"Join the team {invitation.team.name}", body, invitation.email)
        except OSError as error:
            logger.error("The server of EMAIL_URL did not take an invitation: %s", error)
            messages.warning(self.request, "The site could not send mail.")
            return False
        return True


class Withdraw(Act):
    in_place = False
    code = forms.CharField()

    def perform(self) -> str:
        invitations.withdraw(self.user, self.cleaned_data["code"])
        return "The invitation is withdrawn, and its link no longer works."


class Accept(Act):
    in_place = False

    def perform(self) -> str:
        self.next_page = reverse("team")
        return f"You have joined {invitations.accept(self.user, self.subject).name}."


class Decline(Act):
    in_place = False

    def perform(self) -> str:
        self.next_page = reverse("team")
        invitations.decline(self.user, self.subject)
        return "You have declined the invitation."


class HandOver(Act):
    in_place = False
    member = forms.IntegerField()

    def perform(self) -> str:
        return f"The captain is now {teams.hand_over(self.user, self.cleaned_data['member']).email}."


class Remove(Act):
    in_place = False
    member = forms.IntegerField()

    def perform(self) -> str:
        member = teams.remove_member(self.user, self.cleaned_data["member"])
        return f"Removed {member.email}, and revoked their tokens."


class Leave(Act):
    in_place = False

    def perform(self) -> str:
        teams.leave_team(self.user)
        return "You have left the team, and your tokens are revoked."


class IssueToken(Act):
    name = forms.CharField(label="Name of a new token", max_length=MAX_NAME_CHARS)

    @property
    def token(self) -> str:
        return one_time_secrets.shown(self.request)

    def perform(self) -> None:
        if self.user.team_id is None and not self.user.is_staff:
            raise RequestError("you are not in a team")
        one_time_secrets.keep(self.request, tokens.issue_token(self.user, self.cleaned_data["name"]))


class RevokeToken(Act):
    in_place = False
    digest = forms.CharField()

    def perform(self) -> str:
        tokens.revoke_token(self.user, self.cleaned_data["digest"])
        return "The token is revoked."


class ChooseMail(Act):
    mail_on_completion = forms.BooleanField(required=False)

    def perform(self) -> str:
        self.user.mail_on_completion = self.cleaned_data["mail_on_completion"]
        self.user.save(update_fields=["mail_on_completion"])
        return f"Mail about finished submissions is {'on' if self.user.mail_on_completion else 'off'}."

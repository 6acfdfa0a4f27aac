"""What an organizer can do to a person or a team, which is the act's `subject`."""

from django import forms
from django.urls import reverse

from accounts.form_actions import Act
from accounts.membership import move_member, successor
from accounts.models import Team, User
from accounts.review import dry_run
from accounts.rosters import current_lock
from geoshield.errors import RequestError
from leaderboard.rulings import ban, lift_ban
from organize import erasure, mentions
from organize.effects import effects_of
from organize.forms import MAX_REASON_CHARS, RuledAct, TeamField
from organize.team_removal import remove_team


class RemoveMember(Act):
    verb = "Remove from the team"
    reason = forms.CharField(max_length=MAX_REASON_CHARS)

    def consequences(self) -> list[str]:
        user, team = self.subject, self.cleaned_data.get("team")
        before: Team | None = user.team
        reason = self.cleaned_data["reason"]
        effects = effects_of(lambda: move_member(User.objects.get(pk=user.pk), team, self.user, reason))
        sentences = []
        if before:
            sentences.append(
                f"{user.email} leaves {before.name}, whose agents and results stay with it. "
                "Their API tokens are revoked."
            )
            if heir := successor(user):
                sentences.append(f"{heir.email} becomes its captain.")
            elif before.members.count() == 1:
                sentences.append(f"{before.name} has no member left.")
        if team:
            sentences.append(f"{user.email} joins {team.name}, and sees its agents, rounds and results.")
        for each in filter(None, (before, team)):
            if lock := current_lock(each):
                sentences.append(
                    f"This overrides the roster lock of {each.name}, which competes in {lock.round_slug}."
                )
        return sentences + effects

    def perform(self) -> str:
        team = self.cleaned_data.get("team")
        move_member(self.subject, team, self.user, self.cleaned_data["reason"])
        return f"{self.subject.email} is now in {team.name if team else 'no team'}."


class MoveMember(RemoveMember):
    verb = "Move"
    team = TeamField(label="To the team")
    field_order = ["team", "reason"]


class Erase(Act):
    in_place, verb = False, "Erase the person"

    def consequences(self) -> list[str]:
        return [
            f"This erases {self.subject.email}.",
            *erasure.consequences(self.subject),
            *erasure.preview_mentions(self.subject),
        ]

    def perform(self) -> str:
        if self.subject == self.user:
            raise RequestError("delete your own account under Account, Your data")
        erasure.erase(self.subject, self.user)
        self.next_page = reverse("organize-people")
        return "The person is erased."


class MarkChecked(Act):
    """Takes the text that erasures left off the People page, up to the last erasure that the page showed."""

    up_to = forms.IntegerField(min_value=0)

    def perform(self) -> str:
        mentions.mark_checked(self.cleaned_data["up_to"], self.user)
        return "The text is marked as checked."


class _TeamAct(RuledAct):
    reason = forms.CharField(max_length=MAX_REASON_CHARS)


class Ban(_TeamAct):
    verb = "Ban"

    def notes(self) -> list[str]:
        return [
            f"{self.subject.name} can no longer use the portal or the API, and nobody can join or leave it. "
            "Its members are shown your reason.",
            "Frozen and published boards stay as they are. You can lift the ban.",
        ]

    def apply(self) -> str:
        ban(self.subject, self.user, self.cleaned_data["reason"])
        return f"Banned {self.subject.name}."


class LiftBan(_TeamAct):
    verb = "Lift the ban"

    def apply(self) -> str:
        lift_ban(self.subject, self.user, self.cleaned_data["reason"])
        return f"{self.subject.name} is no longer banned."


class RemoveTeam(_TeamAct):
    verb = "Remove the team"

    def consequences(self) -> list[str]:
        with dry_run():
            self.apply()
        team = self.subject
        return [
            f"{team.name} is deleted for good, and its name becomes free.",
            f"Agents deleted with it: {team.agents.count():,}. Checks and unranked runs: "
            f"{team.submissions.count():,}.",
            f"Members who keep their accounts, with no team and no API tokens: {team.members.count():,}.",
        ]

    def apply(self) -> str:
        remove_team(self.subject, self.user, self.cleaned_data["reason"])
        self.next_page = reverse("organize-teams")
        return f"Removed the team {self.subject.name}."

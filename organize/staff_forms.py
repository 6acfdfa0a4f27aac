"""Appointing and dismissing the person who is the act's `subject`, and helping them to sign in."""

from django import forms
from django.http import HttpRequest

from accounts import one_time_secrets, two_factor
from accounts.form_actions import Act
from accounts.models import User
from accounts.organizers import appoint_organizer, dismiss_organizer
from accounts.password_links import link_for, needs_link, origin_of
from accounts.review import dry_run
from geoshield.errors import RequestError
from organize.effects import effects_of
from rounds.log import record
from rounds.models import Round
from rounds.staff import appoint_assistant, dismiss_assistant


def _consequences_of_a_role(user: User) -> list[str]:
    """Say what `accounts.organizers.prepare_for_role` is about to do."""
    sentences = []
    if not user.has_confirmed(user.email):
        sentences.append(
            "The address is not confirmed, so anybody may have signed up with it. The account loses its "
            "password, sessions and tokens, and you pass a password link to the address's owner."
        )
    if two_factor.is_required() and not two_factor.is_enabled(user):
        sentences.append("They must set up two-factor sign-in first, and their API tokens are revoked.")
    return sentences


class AppointOrganizer(Act):
    in_place, verb = False, "Make an organizer"

    def consequences(self) -> list[str]:
        user = self.subject
        with dry_run():
            appoint_organizer(User.objects.get(pk=user.pk), self.user)
        sentences = [
            f"{user.email} can then do all that you can: see every round and every team's code, export, "
            "publish, and dismiss you."
        ]
        if user.team:
            sentences.append(f"They stay in {user.team.name}, which then knows more than its rivals do.")
        return sentences + _consequences_of_a_role(user)

    def perform(self) -> str:
        appoint_organizer(self.subject, self.user)
        return f"{self.subject.email} is now an organizer."


class DismissOrganizer(Act):
    in_place, verb = False, "Dismiss as an organizer"

    def consequences(self) -> list[str]:
        with dry_run():
            dismiss_organizer(User.objects.get(pk=self.subject.pk), self.user)
        if self.subject == self.user:
            return ["You lose these pages at once, and only another organizer can appoint you again."]
        return [f"{self.subject.email} loses these pages at once, and keeps their account."]

    def perform(self) -> str:
        dismiss_organizer(self.subject, self.user)
        if self.subject == self.user:
            self.next_page = "/"
        return f"{self.subject.email} is no longer an organizer."


class RoundsField(forms.ModelMultipleChoiceField[Round]):
    widget = forms.CheckboxSelectMultiple

    def label_from_instance(self, obj: Round) -> str:
        return obj.title if obj.title.lower() == obj.slug else f"{obj.title} ({obj.slug})"


class AppointAssistant(Act):
    verb = "Save the assistant's rounds"
    rounds = RoundsField(
        Round.objects.order_by("-opens"),
        to_field_name="slug",
        label="Assists in",
        error_messages={"required": "Choose at least one round."},
    )

    def __init__(self, request: HttpRequest, name: str, subject: User) -> None:
        super().__init__(request, name, subject, initial={"rounds": Round.objects.assisted_by(subject)})

    def consequences(self) -> list[str]:
        user = self.subject
        rounds: list[Round] = []

        def appoint() -> None:
            rounds.extend(
                appoint_assistant(User.objects.get(pk=user.pk), self.cleaned_data["rounds"], self.user)
            )

        effects = effects_of(appoint)
        sentences = [
            f"{user.email} sees the submissions, and answers the questions, of: "
            f"{', '.join(round.title for round in rounds)}.",
            "They can be in no team while they assist, and can never compete in these rounds.",
        ]
        if user.team:
            sentences.append(f"They leave {user.team.name} now, and their API tokens are revoked.")
        return sentences + effects + _consequences_of_a_role(user)

    def perform(self) -> str:
        rounds = appoint_assistant(self.subject, self.cleaned_data["rounds"], self.user)
        return f"{self.subject.email} now assists in {', '.join(round.title for round in rounds)}."


class DismissAssistant(Act):
    in_place, verb = False, "Dismiss as an assistant"

    def perform(self) -> str:
        dismiss_assistant(self.subject, self.user)
        return f"{self.subject.email} is no longer an assistant."


class ShowPasswordLink(Act):
    in_place, verb = False, "Show a password link"

    @property
    def link(self) -> str:
        return one_time_secrets.shown(self.request)

    def perform(self) -> None:
        if not needs_link(self.subject):
            raise RequestError(f"the account {self.subject.email} has a way to sign in, or is deactivated")
        record(self.user, "show_password_link", self.subject)
        one_time_secrets.keep(self.request, link_for(self.subject, origin_of(self.request)))


class ResetTwoFactor(Act):
    in_place, verb = False, "Reset two-factor sign-in"

    def consequences(self) -> list[str]:
        return [
            f"{self.subject.email} can then sign in without a code. Their app, recovery codes and API tokens "
            "stop working.",
            "Make sure that it is they who asked, since somebody who has their password would ask the same.",
        ]

    def perform(self) -> str:
        if self.subject == self.user:
            # That page asks for the password or a code again, which a stolen session lacks.
            raise RequestError("change your own two-factor sign-in under Account")
        two_factor.reset(self.subject, self.user)
        return f"{self.subject.email} can sign in without a code."


class RequireTwoFactor(Act):
    in_place, verb = False, "Require two-factor sign-in"

    def consequences(self) -> list[str]:
        with dry_run():
            two_factor.set_required(True, self.user)
        if not (lacking := two_factor.unprotected_staff().order_by("email")):
            return []
        return [
            "These people must set it up before they can do anything else, and their API tokens are revoked: "
            f"{', '.join(user.email for user in lacking)}."
        ]

    def perform(self) -> str:
        two_factor.set_required(True, self.user)
        return "Organizers and assistants now need two-factor sign-in."


class MakeTwoFactorOptional(Act):
    in_place, verb = False, "Stop requiring it"

    def perform(self) -> str:
        two_factor.set_required(False, self.user)
        return "Two-factor sign-in is now optional. Those who use it keep it."

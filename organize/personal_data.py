"""The page on which a person downloads or deletes their own data."""

import json

from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django import forms
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import F, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET

from accounts import two_factor
from accounts.access import user_of
from accounts.form_actions import Act, run_acts
from accounts.models import Invitation, User
from accounts.tokens import tokens_of
from event.models import Question, TermsAcceptance
from geoshield.wire import Json
from organize import erasure
from organize.course_views import download
from rounds.models import LogEntry, RosterEntry, Round, RulesAcceptance
from submissions.models import Submission, Upload
from submissions.runs.report import Report

FORMAT_VERSION = 1


class DeleteAccount(Act):
    proof = forms.CharField(strip=False)

    def __init__(self, request: HttpRequest, name: str, subject: None = None) -> None:
        super().__init__(request, name, subject)
        field = self.fields["proof"]
        if self.user.has_usable_password():
            field.label, field.widget = (
                "Your password",
                forms.PasswordInput({"autocomplete": "current-password"}),
            )
        else:
            field.label = "Type your email address"

    def clean_proof(self) -> None:
        typed = self.cleaned_data["proof"]
        if not self.user.has_usable_password():
            if typed.strip().lower() != self.user.email:
                raise forms.ValidationError("That is not your address.")
        # By allauth, whose limit on wrong passwords then holds here too.
        elif not get_adapter(self.request).reauthenticate(self.user, typed):
            raise forms.ValidationError("That is not your password.")

    def perform(self) -> str:
        erasure.erase(self.user, None)
        logout(self.request)
        self.next_page = "/"
        return "Your account is deleted."


@never_cache
@login_required
@sensitive_post_parameters()
def page(request: HttpRequest) -> HttpResponse:
    def show(page_forms: dict[str, Act]) -> HttpResponse:
        context = {"forms": page_forms, "consequences": erasure.consequences(user_of(request))}
        return render(request, "accounts/personal_data.html", context)

    return run_acts(request, {"delete": DeleteAccount}, show)


@never_cache
@login_required
@require_GET
def download_own(request: HttpRequest) -> HttpResponse:
    return as_download(user_of(request))


def as_download(user: User) -> HttpResponse:
    text = json.dumps(data_of(user), cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)
    return download("geoshield-personal-data.json", text.encode(), "application/json")


def data_of(user: User) -> Json:
    """Return what the site holds about the person, less secrets, sealed scores and rounds they cannot see."""
    fields = (
        "email",
        "name",
        "roster_id",
        "former_addresses",
        "date_joined",
        "last_login",
        "is_staff",
        "mail_on_completion",
    )
    visible = Q(round=None) | Q(round__in=Round.objects.visible_to(user))
    submissions = Submission.objects.filter(visible, submitted_by=user).select_related(
        "round", "late_in", "team", "agent"
    )
    accepted = RulesAcceptance.objects.filter(user=user, version__round__in=Round.objects.visible_to(user))
    # An unconfirmed address may be somebody else's.
    invitations = Invitation.objects.filter(email=user.email if user.has_confirmed(user.email) else "")
    return {
        "format_version": FORMAT_VERSION,
        "exported_at": timezone.now(),
        "account": {name: getattr(user, name) for name in fields},
        "addresses": list(EmailAddress.objects.filter(user=user).values("email", "verified")),
        "team": user.team and {"name": user.team.name, "slug": user.team.slug, "captain": user.is_captain},
        "former_teams": [
            {"name": name, "until": at}
            for name, at in user.team_changes.order_by("at").values_list("former_team__name", "at")
            if name
        ],
        "single_sign_on": list(SocialAccount.objects.filter(user=user).values_list("extra_data", flat=True)),
        "two_factor": two_factor.is_enabled(user),
        "assistant_in": list(user.assistantships.filter(visible).values_list("round__slug", flat=True)),
        "tokens": list(tokens_of(user).values("name", "created")),
        "invitations": [{"team": each.team.name, "expires_at": each.expires_at} for each in invitations],
        "rosters": list(RosterEntry.objects.filter(visible, user=user).values_list("round__slug", flat=True)),
        "accepted_rules": [
            {"round": each.version.round.slug, "text": each.version.text, "at": each.accepted_at}
            for each in accepted
        ],
        "accepted_terms": [
            {"page": each.version.slug, "text": each.version.text, "at": each.accepted_at}
            for each in TermsAcceptance.objects.filter(user=user).select_related("version").order_by("pk")
        ],
        "questions": [
            _question(each, user)
            for each in Question.objects.filter(visible, asked_by=user).select_related("round").order_by("pk")
        ],
        "answers": list(
            Question.objects.filter(visible, answered_by=user).order_by("pk").values("id", "answered_at")
        ),
        "submissions": [_submission(each, user) for each in submissions.order_by("pk")],
        "uploads": list(
            Upload.objects.filter(uploaded_by=user)
            .order_by("pk")
            .values("uploaded_at", code_sha256=F("archive"))
        ),
        "log": list(
            LogEntry.objects.filter(Q(actor__user=user) | Q(subject_person__user=user)).values("at", "action")
        ),
    }


def _question(question: Question, user: User) -> Json:
    # An answer to a former team may have come after the person left it for a rival.
    may_read = question.public_text or (user.team_id and question.team_id == user.team_id)
    return {
        "round": question.round.slug,
        "asked_at": question.asked_at,
        "text": question.text,
        "answer": question.answer if may_read else None,
    }


def _submission(submission: Submission, user: User) -> Json:
    return {
        "id": submission.pk,
        "round": submission.round and submission.round.slug,
        "late_in": submission.late_in and submission.late_in.slug,
        "team": submission.team.name,
        "agent": submission.agent.name,
        "submitted_at": submission.submitted_at,
        "status": submission.status,
        # A former team's scores may be behind a freeze, and the person may now be its rival.
        "score": Report(submission).score if submission.team_id == user.team_id else None,
    }

"""Loading a roster from the browser, and admitting single teams to a round."""

from functools import cached_property

from django import forms
from django.db import transaction
from django.db.models import Q

from accounts.form_actions import Act
from accounts.password_links import origin_of
from accounts.rosters import hold_team
from geoshield.errors import RequestError
from organize.forms import TeamField
from rounds import approval
from rounds.access import check_visibility
from rounds.definition import blame
from rounds.log import record
from rounds.models import Round
from rounds.roster.loading import check_roster, load_roster
from rounds.roster.planning import Plan
from rounds.roster.reading import LIMITS, Roster, read_roster


class LoadRoster(Act):
    """`subject` is the round whose roster it is, or None for the site's."""

    verb, review_template = "Load the roster", "organize/roster_review.html"
    file = forms.FileField(
        label="Roster file",
        help_text=(
            "CSV or xlsx, with the column email and perhaps name, team and id, or a class list from Canvas, "
            "Moodle or Blackboard. You see a preview first."
        ),
    )
    domain = forms.CharField(
        label="Mail domain",
        required=False,
        max_length=200,
        help_text="For a list of logins: with example.edu, the login ada becomes ada@example.edu.",
    )
    plan: Plan

    @cached_property
    def roster(self) -> Roster:
        return read_roster(self.cleaned_data["file"].read(LIMITS.file_bytes + 1), self.cleaned_data["domain"])

    def consequences(self) -> list[str]:
        with blame("file"), blame(self.cleaned_data["file"].name):
            self.plan = check_roster(self.roster, self.subject)
        return self.plan.summary()

    def perform(self) -> str:
        with blame("file"), blame(self.cleaned_data["file"].name):
            summary = load_roster(self.roster, self.subject, self.user, origin_of(self.request))
        return " ".join(["Loaded the roster.", *summary])


class Admit(Act):
    team = TeamField()

    def perform(self) -> str:
        approval.approve(self.subject, self.cleaned_data["team"], self.user)
        return f"Admitted {self.cleaned_data['team'].name}."


class ApproveRequests(Act):
    """Approves the teams that the page listed, and so none that has asked since."""

    in_place = False

    @transaction.atomic
    def perform(self) -> str:
        listed = approval.unapproved(self.subject).filter(team__slug__in=self.request.POST.getlist("team"))
        if not (teams := [each.team for each in listed.order_by("team")]):
            raise RequestError("that request has been answered already")
        for team in teams:
            approval.approve(self.subject, team, self.user)
        return f"Approved {teams[0].name if len(teams) == 1 else f'{len(teams):,} teams'}."


class DeclineRequest(Act):
    in_place = False
    team = TeamField()
    reason = forms.CharField()

    def perform(self) -> str:
        approval.decline(self.subject, self.cleaned_data["team"], self.user, self.cleaned_data["reason"])
        return f"Declined {self.cleaned_data['team'].name}. You can still approve it."


class WithdrawAdmission(Act):
    in_place = False
    team = TeamField()

    @transaction.atomic
    def perform(self) -> str:
        round, team = self.subject, hold_team(self.cleaned_data["team"].pk)
        if team.submissions.filter(Q(round__in=round.linked_rounds) | Q(late_in=round)).exists():
            raise RequestError(f"{team.name} has submitted to this round; disqualify it instead")
        if not round.admissions.filter(team=team).delete()[0]:
            raise RequestError(f"{team.name} is not admitted")
        round.roster.filter(user__team=team).delete()
        for later in Round.objects.filter(admissions__team=team):
            try:
                check_visibility(later)
            except RequestError:
                raise RequestError(
                    f"{later.slug} names this round; take {team.name} out of that one first"
                ) from None
        record(self.user, "withdraw_admission", team, round=round)
        return f"{team.name} is no longer admitted, and its members are off the round's roster."

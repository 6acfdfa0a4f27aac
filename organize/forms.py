"""What an organizer can do to a round or a submission. The rules that the acts call write the log."""

from typing import Any

from django import forms
from django.urls import reverse

from accounts.form_actions import Act
from accounts.models import Team
from accounts.names import name_key
from accounts.review import dry_run
from geoshield.errors import FieldError
from geoshield.parsing import shown
from leaderboard import publishing
from leaderboard.rulings import disqualify, reinstate
from organize.effects import effects_of
from rounds.announcements import announce, retract
from rounds.editing import close_now, delete_round
from rounds.models import Round
from submissions.intake import eligibility, interventions
from submissions.intake.corrections import withdraw_round
from submissions.models import AgentKind, Submission

MAX_REASON_CHARS = 500


class RuledAct(Act):
    """An act whose consequences are found by trying it. Subclasses write `apply`, and perhaps `notes`."""

    def apply(self) -> str:
        """Do it in the database alone, and return what to tell the organizer."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """Return what is to be said besides the effects on rounds and teams."""
        return []

    def consequences(self) -> list[str]:
        return [*self.notes(), *effects_of(self.apply)]

    def perform(self) -> str:
        outcome = self.apply()
        eligibility.reconcile()
        return outcome


class TeamField(forms.CharField):
    """A team, by its slug or its name."""

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.TextInput({"list": "teams", "placeholder": "Slug or name"}), **options)

    def clean(self, value: Any) -> Team | None:
        if not (typed := super().clean(value)):
            return None
        # The slug comes first: a team could take another's slug for its name.
        team = (
            Team.objects.filter(slug=typed).first() or Team.objects.filter(name_key=name_key(typed)).first()
        )
        if team is None:
            raise forms.ValidationError(f"There is no team {shown(typed)}.")
        return team


class Announce(Act):
    text = forms.CharField(
        label="New announcement",
        widget=forms.Textarea({"rows": 3}),
        help_text="Markdown. It appears on the round's page.",
    )

    def perform(self) -> str:
        announce(self.subject, self.cleaned_data["text"], self.user)
        return "The announcement is on the round's page."


class Retract(Act):
    in_place, verb = False, "Retract"
    announcement = forms.IntegerField()

    def consequences(self) -> list[str]:
        return ["The announcement leaves the round's page. The log keeps its text."]

    def perform(self) -> str:
        retract(self.subject, self.cleaned_data["announcement"], self.user)
        return "The announcement is retracted."


class CloseNow(RuledAct):
    in_place, verb = False, "Close now"

    def apply(self) -> str:
        close_now(self.subject.slug, self.user)
        return "The round is closed. Submissions that it accepted still count."


class Publish(Act):
    in_place, verb = False, "Publish"

    def consequences(self) -> list[str]:
        publishing.refuse_for(self.subject, publishing.obstacles(self.subject))
        return publishing.consequences(self.subject)

    def perform(self) -> str:
        publishing.publish(self.subject, self.user)
        audience = "open to the round's teams" if self.subject.is_private else "public"
        return f"Published. The board, the key, the replays and the bundle are {audience}."


class DeleteRound(RuledAct):
    in_place, verb = False, "Delete the round"

    def notes(self) -> list[str]:
        return [
            f"{stage.title} is deleted for good, with its key, announcements and roster. "
            "People and teams stay."
            for stage in self.subject.linked_rounds
        ]

    def apply(self) -> str:
        delete_round(self.subject, self.user)
        self.next_page = reverse("organize")
        return (
            f"Deleted the round {' and the round '.join(stage.slug for stage in self.subject.linked_rounds)}."
        )


class WithdrawRound(RuledAct):
    verb = "Withdraw the round"
    reason = forms.CharField(max_length=MAX_REASON_CHARS)

    def notes(self) -> list[str]:
        return [
            f"{stage.title} is withdrawn for good: it takes no more submissions, and can never be published. "
            "Its page shows your reason, its teams' rosters unlock, and nothing is erased."
            for stage in self.subject.linked_rounds
        ]

    def apply(self) -> str:
        withdraw_round(self.subject, self.user, self.cleaned_data["reason"])
        return "The round is withdrawn."


class _TeamAct(RuledAct):
    team = TeamField()
    reason = forms.CharField(max_length=MAX_REASON_CHARS)


class Disqualify(_TeamAct):
    verb = "Disqualify"

    def notes(self) -> list[str]:
        team = self.cleaned_data["team"]
        return [
            f"{team.name} is disqualified from {self.subject.title}, and is shown your reason. "
            "A frozen or published board stays as it is. You can reinstate the team.",
            *self.subject.format.warnings("disqualify", team),
        ]

    def apply(self) -> str:
        team = self.cleaned_data["team"]
        disqualify(self.subject, team, self.user, self.cleaned_data["reason"])
        return f"Disqualified {team.name}."


class Reinstate(_TeamAct):
    in_place, verb = False, "Reinstate"

    def notes(self) -> list[str]:
        later = Round.objects.filter(qualify_from=self.subject).exclude(
            entrants__team=self.cleaned_data["team"]
        )
        notes = [
            f"{round.title} has closed, so its places are fixed and the team gets none."
            for round in later
            if round.state in (Round.State.CLOSED, Round.State.PUBLISHED)
        ]
        return [*notes, *self.subject.format.warnings("reinstate", self.cleaned_data["team"])]

    def apply(self) -> str:
        team = self.cleaned_data["team"]
        reinstate(self.subject, team, self.user, self.cleaned_data["reason"])
        return f"Reinstated {team.name}."


class GrantQuota(_TeamAct):
    amount = forms.IntegerField(
        label="Extra submissions", initial=1, min_value=1, max_value=interventions.MAX_GRANT
    )
    field_order = ["team", "amount", "reason"]

    def apply(self) -> str:
        team, amount = self.cleaned_data["team"], self.cleaned_data["amount"]
        interventions.grant_quota(team, self.subject, amount, self.user, self.cleaned_data["reason"])
        return f"Granted {team.name} {amount:,} more. You can revoke what it has not used."


class RevokeGrant(Act):
    in_place = False
    grant = forms.IntegerField()

    def perform(self) -> str:
        unused = interventions.revoke_grant(self.subject, self.cleaned_data["grant"], self.user)
        return f"Revoked the {unused:,} that the team had not used."


class _SubmissionAct(Act):
    in_place = False
    submission = forms.IntegerField()
    reason = forms.CharField(max_length=MAX_REASON_CHARS)

    def target(self) -> Submission:
        submission = Submission.objects.filter(pk=self.cleaned_data["submission"]).first()
        if submission is None:
            raise FieldError("submission", "there is none with that number")
        return submission

    def counting(self) -> Submission | None:
        """Return the attempt of the target whose result counts now."""
        return interventions.attempts(self.target()).filter(status="finished", superseded=False).first()


class Cancel(_SubmissionAct):
    verb = "Cancel the submission"

    def consequences(self) -> list[str]:
        run = self.target()
        sentences = [
            f"The {run} of {run.team.name} stops for good, with no score and at no cost to the team."
        ]
        if run.in_final and not run.rerun_of_id:
            sentences.append(
                "It is the team's nomination: unless it nominates again or you re-run this, it has no result."
            )
        if run.round and not run.rerun_of_id:
            sentences += run.round.format.warnings("cancel", run.team)
        return sentences

    def perform(self) -> str:
        submission = self.target()
        interventions.cancel_for_organizer(submission, self.user, self.cleaned_data["reason"])
        return f"Cancelled {submission}, at no cost to the team."


class Rerun(_SubmissionAct):
    verb = "Re-run"

    def consequences(self) -> list[str]:
        run = self.target()
        with dry_run():
            interventions.require_repeatable(run.rerun_of or run)
        is_upload = run.kind == AgentKind.UPLOAD
        player = "the code that was submitted" if is_upload else "whatever now answers"
        sentences = [f"The round's cases go to {player} for the agent {run.agent.name} of {run.team.name}."]
        if counting := self.counting():
            sentences.append(
                f"If it finishes, its score replaces {counting.score:.3f} ({counting}), even if it is lower. "
                "Until you publish, you can restore the earlier result under Submissions."
            )
        if run.round:
            sentences += run.round.format.warnings("rerun", run.team)
        if (
            run.in_final
            and run.cases_sent
            and not is_upload
            and run.round
            and run.round.cases_played != "fresh"
        ):
            sentences.append(
                "The team's server has seen these cases before, which other finalists' have not."
            )
        if run.agent.retired_at and not is_upload:
            sentences.append(
                "The agent is retired and its secrets are erased, so the calls carry no signature or token."
            )
        return sentences

    def perform(self) -> str:
        submission = self.target()
        again = interventions.rerun(submission, self.user, self.cleaned_data["reason"])
        return f"Queued {again} in place of {submission}, at no cost to the team."


class RestoreResult(RuledAct, _SubmissionAct):
    verb = "Restore"

    def notes(self) -> list[str]:
        run, counting = self.target(), self.counting()
        if run.score is None or counting is None:
            return []
        return [
            f"{run.team.name} gets {run.score:.3f} ({run}) in place of {counting.score:.3f} ({counting})."
        ]

    def apply(self) -> str:
        submission = self.target()
        interventions.restore_result(submission, self.user, self.cleaned_data["reason"])
        return f"The result of {submission} counts again."

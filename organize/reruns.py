"""The organizers' forms that re-run a whole round, and undo that."""

from django import forms

from accounts.form_actions import Act
from leaderboard import reruns
from organize.forms import MAX_REASON_CHARS


class RerunRound(Act):
    verb = "Re-run the round"
    reason = forms.CharField(max_length=MAX_REASON_CHARS)

    def consequences(self) -> list[str]:
        return reruns.consequences(self.subject)

    def perform(self) -> str:
        return reruns.rerun(self.subject, self.user, self.cleaned_data["reason"])


class UndoRerun(Act):
    verb = "Undo the re-run"
    reason = forms.CharField(max_length=MAX_REASON_CHARS)

    def is_possible(self) -> bool:
        return reruns.latest(self.subject).exists()

    def consequences(self) -> list[str]:
        return reruns.consequences_of_undoing(self.subject)

    def perform(self) -> str:
        return reruns.undo(self.subject, self.user, self.cleaned_data["reason"])

"""The form that extends rounds by the time for which the site was away."""

from django import forms

from accounts.review import dry_run
from organize.forms import RuledAct
from rounds.lost_time import extend_rounds


def _instant_field(label: str) -> forms.DateTimeField:
    return forms.DateTimeField(label=label, widget=forms.DateTimeInput({"type": "datetime-local"}))


class ExtendRounds(RuledAct):
    verb = "Extend the rounds"
    since = _instant_field("Away from (UTC)")
    until = _instant_field("Back at (UTC)")

    def notes(self) -> list[str]:
        with dry_run():
            return self._extend()

    def apply(self) -> str:
        return " ".join(self._extend())

    def _extend(self) -> list[str]:
        return extend_rounds(self.cleaned_data["since"], self.cleaned_data["until"], self.user)

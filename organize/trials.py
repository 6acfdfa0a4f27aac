"""The panel on a round's page from which an organizer tries the round."""

from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest

from accounts.form_actions import Act
from accounts.trials import trial_team
from geoshield.protocol.endpoints import MAX_URL_CHARS, clean_url
from rounds.models import Round
from submissions.agents import registration
from submissions.intake import accepting
from submissions.models import Submission
from submissions.pages import commands

_TRIALS_SHOWN = 10


class StartTrial(Act):
    url = forms.CharField(label="Or an agent's URL", max_length=MAX_URL_CHARS, widget=forms.URLInput)

    @transaction.atomic
    def perform(self) -> str:
        team, url = trial_team(), clean_url(self.cleaned_data["url"])
        agent = registration.active_agents(team).filter(url=url).first()
        name = registration.free_agent_name(team, "Trial agent")
        agent = agent or registration.register_agent(team, name, url)[0]
        # A double click starts one trial.
        trial = self.subject.trials.filter(agent=agent, status__in=Submission.UNFINISHED).first()
        trial = trial or accepting.start_trial(self.user, self.subject, agent)
        self.next_page = trial.get_absolute_url()
        return "The trial has started."


def panel(request: HttpRequest, round: Round) -> dict[str, Any]:
    return {
        "trial_command": commands.trial(request, round),
        "trials": round.trials.select_related("agent").order_by("-pk")[:_TRIALS_SHOWN],
    }

"""The page on which an organizer tries an OpenEnv server, sees an episode of it, and adds it."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from accounts.access import organizer_required
from accounts.form_actions import Act, run_acts
from geoshield import wire
from geoshield.errors import FieldError
from geoshield.openenv.engine import MAX_STEPS
from geoshield.openenv.trial import Trial
from submissions.openenv_servers import DEFAULT_MAX_STEPS, save_candidate, try_candidate

_STEPS_SHOWN = 10


class AddServer(Act):
    name = forms.CharField(help_text="Lower-case letters and digits. Its task will be NAME/1.")
    url = forms.CharField(
        label="Address",
        widget=forms.TextInput({"placeholder": "https://", "inputmode": "url"}),
        help_text="Where the server answers /schema and /ws. Teams never see it.",
    )
    auth_token = forms.CharField(
        label="Bearer token",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
        help_text="If the server asks for one. Without it, whoever finds the address can take up its places.",
    )
    low = forms.FloatField(label="Lowest return", initial=0, help_text="The sum of rewards that scores 0.")
    high = forms.FloatField(label="Highest return", initial=1, help_text="The sum of rewards that scores 1.")
    max_steps = forms.IntegerField(
        label="Most steps",
        initial=DEFAULT_MAX_STEPS,
        min_value=1,
        max_value=MAX_STEPS,
        help_text="An episode that the server has not ended by then is cut off.",
    )
    description = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="What agents are to do. Teams and language models read it. By default, the server's own.",
    )
    trial: Trial | None = None

    def perform(self) -> str | None:
        given = self.cleaned_data
        try:
            candidate = try_candidate(
                given["name"],
                given["url"],
                given["auth_token"],
                given["max_steps"],
                (given["low"], given["high"]),
                given["description"],
            )
        except FieldError as error:
            raise FieldError({"returns": "high"}.get(error.field, error.field), error.problem) from None
        if "add" not in self.request.POST:
            self.trial = candidate.trial
            return None
        self.next_page = reverse("organize-benchmarks")
        return save_candidate(candidate, self.user)


@never_cache
@organizer_required
def openenv_server(request: HttpRequest) -> HttpResponse:
    def show(page_forms: dict[str, Act]) -> HttpResponse:
        form = page_forms["server"]
        assert isinstance(form, AddServer)
        context: dict[str, object] = {"form": form}
        if trial := form.trial:
            steps = [
                (wire.dumps(action), reply.reward, wire.dumps(reply.observation))
                for action, reply in trial.steps[:_STEPS_SHOWN]
            ]
            context.update(
                trial=trial, first=wire.dumps(trial.first), steps=steps, more=len(trial.steps) - len(steps)
            )
        return render(request, "organize/openenv.html", context)

    return run_acts(request, {"server": AddServer}, show)

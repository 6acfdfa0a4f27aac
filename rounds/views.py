"""The pages on which a team accepts a round's rules, and asks to enter it."""

from django import forms
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from accounts.access import user_of
from accounts.form_actions import Act, run_acts
from geoshield.errors import RequestError
from rounds import approval, rules
from rounds.access import find_round
from rounds.markdown import render_markdown


class AcceptRules(Act):
    in_place = False
    digest = forms.CharField()

    def perform(self) -> str:
        rules.accept_rules(self.user, self.subject, self.cleaned_data["digest"])
        self.next_page = reverse("portal", query={"round": self.subject.slug})
        return f"Your team has accepted the rules of {self.subject.title}."


@never_cache
def rules_page(request: HttpRequest, slug: str) -> HttpResponse:
    try:
        round = find_round(request, slug)
    except Http404:
        # The kit prints this address, and a member of a private round may not be signed in yet.
        if request.user.is_authenticated:
            raise
        return redirect_to_login(request.path)
    if not round.rules:
        raise Http404("The round has no rules to accept.")

    def show(_: object = None) -> HttpResponse:
        team = getattr(request.user, "team", None)
        context = {
            "round": round,
            "text": render_markdown(round.rules),
            "digest": rules.digest(round.rules),
            "acceptance": team and rules.acceptance_of(team, round),
            "changed": team and rules.acceptances(round).filter(team=team).exists(),
        }
        return render(request, "rounds/rules.html", context)

    if request.user.is_authenticated:
        return run_acts(request, {"accept": AcceptRules}, show, round)
    return redirect_to_login(request.path) if request.method == "POST" else show()


class AskToEnter(Act):
    in_place = False

    def perform(self) -> str:
        if self.user.team is None:
            raise RequestError("create or join a team first")
        approval.ask(self.user.team, self.subject)
        return "The organizers have your team's request."


@never_cache
@login_required
def entry_page(request: HttpRequest, slug: str) -> HttpResponse:
    round, team = find_round(request, slug), user_of(request).team

    def show(_: object) -> HttpResponse:
        context = {
            "round": round,
            "takes_requests": approval.takes_requests(round),
            "lacks_approval": team and approval.lacks_approval(team, round),
            "asked": team and approval.unapproved(round).filter(team=team).first(),
        }
        return render(request, "rounds/entry.html", context)

    return run_acts(request, {"ask": AskToEnter}, show, round)

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts import one_time_secrets
from accounts.access import team_of, team_required, user_of
from accounts.encryption import decrypt
from geoshield.errors import RequestError
from geoshield.registry import all_task_names, default_task_names
from rounds.access import find_round
from submissions.agents import registration
from submissions.intake import accepting
from submissions.models import Agent, AgentKind
from submissions.pages import commands
from submissions.pages.forms import AgentForm, AgentWithTokenForm, refusal_as_message, refusal_in_form
from submissions.pages.next_round import next_round, offered_rounds

_TOKEN_MOVES = (
    "The stored bearer token will be sent to the new URL. If it is not for that server, replace or remove it "
    "before the next run."
)


@never_cache
@team_required
def register(request: HttpRequest) -> HttpResponse:
    form = AgentForm(request.POST or None)
    if form.is_valid():
        with refusal_in_form(form):
            return _secret_page(request, *registration.register_agent(team_of(request), **form.cleaned_data))
    return render(request, "submissions/register.html", {"form": form})


@never_cache
@team_required
def agent(request: HttpRequest, pk: int) -> HttpResponse:
    agent = _own(request, pk)
    initial = {name: getattr(agent, name) for name in ("name", "url", "concurrency", "method", "link")}
    form = (AgentWithTokenForm if agent.sealed_token else AgentForm)(request.POST or None, initial=initial)
    if agent.kind == AgentKind.UPLOAD:
        del form.fields["url"], form.fields["auth_token"]
    if agent.kind == AgentKind.CONNECTED:
        form.fields["url"].required = False
        form.fields["url"].help_text = "Empty while the agent connects outward."
    if form.is_valid():
        changes = dict(form.cleaned_data)
        remove_token = changes.pop("remove_token", False)
        changes["auth_token"] = changes.get("auth_token") or ("" if remove_token else None)
        with refusal_in_form(form):
            registration.change_agent(agent, **changes)
            messages.success(request, "Saved. Submissions and nominations already made keep the old values.")
            if agent.url not in ("", initial["url"]) and agent.sealed_token and changes["auth_token"] is None:
                messages.warning(request, _TOKEN_MOVES)
            return redirect(agent)
        agent.refresh_from_db()
    offered = offered_rounds(agent.team)
    round = next_round(agent.team, offered, request.GET.get("round"))
    ticked = accepting.contest_tasks(round) if round else default_task_names()
    context = {
        "agent": agent,
        "form": form,
        "offered": offered,
        "next_round": round,
        "tasks": all_task_names(),
        "default_tasks": ticked,
    }
    return render(request, "submissions/agent.html", context)


@require_POST
@team_required
def check(request: HttpRequest, pk: int) -> HttpResponse:
    agent = _own(request, pk)
    slug = request.POST.get("round")
    round = find_round(request, slug) if slug else next_round(agent.team, offered_rounds(agent.team))
    with refusal_as_message(request):
        tasks = request.POST.getlist("tasks")
        # A form that offers no choice runs the round's tasks.
        if "offers_tasks" in request.POST and not tasks:
            raise RequestError("tick at least one task")
        return redirect(accepting.start_check(user_of(request), agent, tasks, round=round))
    return redirect(agent)


@never_cache
@team_required
def rotate_secret(request: HttpRequest, pk: int) -> HttpResponse:
    """Make a new signing secret on a POST. A GET shows one that was just made, unless it was replaced."""
    agent = _own(request, pk)
    if request.method != "POST":
        secret = one_time_secrets.shown(request)
        is_current = secret and secret == decrypt(agent.sealed_secret)
        return _secret_page(request, agent, secret) if is_current else redirect(agent)
    with refusal_as_message(request):
        return _secret_page(request, agent, registration.rotate_secret(agent))
    return redirect("portal")


@require_POST
@team_required
def retire(request: HttpRequest, pk: int) -> HttpResponse:
    agent = _own(request, pk)
    with refusal_as_message(request):
        registration.retire_agent(agent)
        messages.success(request, f"{agent.name} is retired. Its results stay on the boards.")
        return redirect("portal")
    return redirect(agent)


def _own(request: HttpRequest, pk: int) -> Agent:
    return get_object_or_404(registration.active_agents(team_of(request)), pk=pk)


def _secret_page(request: HttpRequest, agent: Agent, secret: str) -> HttpResponse:
    one_time_secrets.keep(request, secret, reverse("agent-secret", args=[agent.pk]))
    context = {"agent": agent, "secret": secret, "serve": commands.serve(agent.team, secret)}
    return render(request, "submissions/secret.html", context)

import uuid
from dataclasses import dataclass
from datetime import timedelta
from ipaddress import IPv4Address

from django.conf import settings
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts import one_time_secrets
from accounts.access import team_of, team_required, user_of
from accounts.form_actions import sentence
from accounts.models import Team
from accounts.tokens import issue_token
from geoshield.errors import RequestError
from geoshield.parsing import whole_number
from rounds import late_cases
from rounds.access import find_round
from rounds.approval import lacks_approval
from rounds.models import Announcement, Round
from submissions.agents.addresses import is_allowed, networks_for
from submissions.agents.registration import active_agents
from submissions.intake import accepting, quota
from submissions.models import Agent, Submission
from submissions.pages import commands
from submissions.pages.forms import refusal_as_message
from submissions.pages.next_round import next_round, offered_rounds
from submissions.pages.uploads import UploadForm
from submissions.runs import queue
from submissions.runs.report import Report

_PAGE_SIZE = 20
_WITHDRAWAL_SHOWN = timedelta(days=14)


@dataclass(frozen=True)
class Offer:
    """A round that is open or soon will be, with one team's quota and nomination in it."""

    round: Round
    obstacle: str
    # Those of the team's agents that the round accepts.
    agents: list[Agent]
    rules_to_accept: Round | None
    lacks_approval: bool
    # What a late run would play. Empty until the round is published.
    late_cases: str
    locks_roster: bool
    allowance: quota.Allowance | None
    nomination: Submission | None
    # A form that is sent twice makes one submission.
    idempotency_key: str


@never_cache
@team_required
def portal(request: HttpRequest) -> HttpResponse:
    return _portal(request)


@never_cache
@team_required
def with_new_token(request: HttpRequest) -> HttpResponse:
    """Show the portal with a new token in its commands."""
    if request.method == "POST":
        with refusal_as_message(request):
            one_time_secrets.keep(request, issue_token(user_of(request), "From the portal"))
    return _portal(request, one_time_secrets.shown(request))


def _portal(request: HttpRequest, new_token: str = "") -> HttpResponse:
    team = team_of(request)
    submissions = team.submissions.select_related("round", "late_in", "agent").defer("log").order_by("-pk")
    page = Paginator(submissions, _PAGE_SIZE).get_page(request.GET.get("page"))
    agents = list(active_agents(team))
    offered = offered_rounds(team)
    heading_for = next_round(team, offered, request.GET.get("round"))
    offers = {round: _offer(team, round, agents) for round in offered}
    context = {
        "team": team,
        "agents": agents,
        "offers": list(offers.values()),
        "offered": offered,
        "next_round": heading_for,
        "upload_form": UploadForm(team, heading_for=heading_for) if settings.GEOSHIELD_SANDBOX else None,
        "withdrawn": _withdrawn_rounds(team),
        "announcements": _announcements(team),
        "page": page,
        "reports": [Report(submission) for submission in page],
        "waiting": queue.due().filter(team=team).exists() or queue.leased().filter(team=team).exists(),
        **_first_steps(request, team, offers[heading_for] if heading_for else None, new_token),
    }
    return render(request, "submissions/portal.html", context)


@require_POST
@team_required
def submit(request: HttpRequest, slug: str) -> HttpResponse:
    round = find_round(request, slug)
    # The choice is like 12:DIGEST, since a teammate may upload other code while the page is open.
    pk, names_code, digest = request.POST.get("agent", "").partition(":")
    agent = team_of(request).agents.filter(pk=whole_number(pk) or 0).first()
    with refusal_as_message(request):
        if agent is None:
            raise RequestError("choose one of your team's agents")
        if "check" in request.POST:
            return redirect(accepting.start_check(user_of(request), agent, round=round))
        # With the agent in it, going back and choosing another is a new request.
        key = f"{request.POST['key']}/{agent.pk}" if request.POST.get("key") else None
        with transaction.atomic():
            submission = accepting.submit(user_of(request), round, agent, key)
            accepting.require_same_code(submission, digest if names_code else None)
        return redirect(submission)
    return redirect("portal")


def _withdrawn_rounds(team: Team) -> QuerySet[Round]:
    """Return the team's rounds that were withdrawn lately, with one stage for each contest."""
    lately = Round.objects.visible_to_team(team.pk).filter(
        withdrawn_at__gt=timezone.now() - _WITHDRAWAL_SHOWN
    )
    entered = Q(pk__in=team.submissions.values("round")) | Q(admissions__team=team) | Q(entrants__team=team)
    return lately.filter(entered, defence_round=None).distinct().order_by("-withdrawn_at")


def _announcements(team: Team) -> QuerySet[Announcement]:
    rounds = Round.objects.visible_to_team(team.pk).filter(published_at=None)
    return Announcement.objects.filter(round__in=rounds).select_related("round")[:_PAGE_SIZE]


def _first_steps(request: HttpRequest, team: Team, offer: Offer | None, new_token: str) -> dict[str, object]:
    """Return the steps' commands and progress. That is the member's own, who may have joined late."""
    own = team.submissions.filter(submitted_by=user_of(request))
    finished = own.filter(status=Submission.Status.FINISHED)
    faultless = finished.filter(round=None, episodes_failed=0).exclude(episodes_invalid__gt=0)
    # Pasting a newcomer's first command must not replace the team's nomination.
    options = ["--check"] if offer and offer.nomination else []
    if new_token:
        options += ["--token", new_token]
    return {
        "next_offer": offer,
        "started": own.exists() or (active_agents(team).exists() and not team.submissions.exists()),
        "checked": faultless.exists(),
        "scored": finished.exclude(round=None).exists(),
        "loopback_allowed": is_allowed(IPv4Address("127.0.0.1"), networks_for(team)),
        "new_token": bool(new_token),
        "commands": {
            "serve": commands.serve(team),
            **commands.first_commands(request, offer.round if offer else None, *options),
        },
    }


def _offer(team: Team, round: Round, agents: list[Agent]) -> Offer:
    waiting = team.submissions.filter(round=round, status=Submission.Status.QUEUED).select_related("agent")
    return Offer(
        round=round,
        obstacle=_obstacle(team, round),
        agents=[agent for agent in agents if agent.kind in round.kinds],
        rules_to_accept=accepting.rules_to_accept(team, round),
        lacks_approval=lacks_approval(team, round),
        late_cases=late_cases.description(round) if round.published_at else "",
        locks_roster=bool(round.rosters_locked_until and not round.published_at)
        and not team.roster_locks.filter(round_slug=round.slug).exists(),
        allowance=quota.allowance(team, round) if round.format.has_quota or round.published_at else None,
        nomination=waiting.first() if round.format.runs_at_close else None,
        idempotency_key=uuid.uuid4().hex,
    )


def _obstacle(team: Team, round: Round) -> str:
    try:
        accepting.require_open(round)
        accepting.require_eligible(team, round)
        if round.published_at or not round.format.seals_scores:
            quota.next_charge(team, round)
    except RequestError as error:
        return sentence(str(error))
    return ""

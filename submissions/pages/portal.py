import uuid
from dataclasses import dataclass
from datetime import timedelta
from ipaddress import IPv4Address

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import F, Q, QuerySet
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
    offers = [_offer(team, round, agents) for round in _live_rounds(team) if round.format.is_offered]
    context = {
        "team": team,
        "agents": agents,
        "offers": offers,
        "upload_form": UploadForm(team) if settings.GEOSHIELD_SANDBOX else None,
        "withdrawn": _withdrawn_rounds(team),
        "announcements": _announcements(team),
        "page": page,
        "reports": [Report(submission) for submission in page],
        "waiting": queue.due().filter(team=team).exists() or queue.leased().filter(team=team).exists(),
        **_first_steps(request, team, offers, new_token),
    }
    return render(request, "submissions/portal.html", context)


@require_POST
@team_required
def submit(request: HttpRequest, slug: str) -> HttpResponse:
    round = find_round(request, slug)
    agent = team_of(request).agents.filter(pk=whole_number(request.POST.get("agent")) or 0).first()
    with refusal_as_message(request):
        if agent is None:
            raise RequestError("choose one of your team's agents")
        # With the agent in it, going back and choosing another is a new request.
        key = f"{request.POST['key']}/{agent.pk}" if request.POST.get("key") else None
        return redirect(accepting.submit(user_of(request), round, agent, key))
    return redirect("portal")


def _live_rounds(team: Team) -> QuerySet[Round]:
    unclosed = (Q(closes=None) | Q(closes__gt=timezone.now())) & Q(published_at=None)
    takes_late_runs = Q(late_submissions=True, published_at__isnull=False)
    live = Round.objects.visible_to_team(team.pk).filter(unclosed | takes_late_runs, withdrawn_at=None)
    return live.select_related("qualify_from").order_by(F("published_at").desc(nulls_first=True), "-opens")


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


def _first_steps(request: HttpRequest, team: Team, offers: list[Offer], new_token: str) -> dict[str, object]:
    finished = team.submissions.filter(status=Submission.Status.FINISHED)
    # Not a final, which gives no score until it is published.
    round_slug = next((offer.round.slug for offer in offers if offer.allowance and not offer.obstacle), None)
    return {
        "checked": finished.filter(round=None, episodes_failed__lt=F("episodes_total")).exists(),
        "scored": finished.exclude(round=None).exists(),
        "loopback_allowed": is_allowed(IPv4Address("127.0.0.1"), networks_for(team)),
        "new_token": bool(new_token),
        "commands": {
            "serve": commands.serve(team),
            **commands.first_commands(request, round_slug, new_token),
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

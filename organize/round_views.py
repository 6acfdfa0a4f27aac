from typing import Any

from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from accounts.access import organizer_required, user_of
from accounts.form_actions import Act, run_acts
from accounts.models import Team
from leaderboard.publishing import obstacles
from leaderboard.unranked import troubles
from organize import forms, mentions, reruns, roster_forms, trials
from organize.round_form import SaveRound
from organize.uploads import LoadRound
from rounds import approval
from rounds.models import Round
from submissions.models import Submission
from submissions.runs import health

_ROUND_ACTS = {
    "announce": forms.Announce,
    "retract": forms.Retract,
    "disqualify": forms.Disqualify,
    "reinstate": forms.Reinstate,
    "grant": forms.GrantQuota,
    "revoke_grant": forms.RevokeGrant,
    "rerun": forms.Rerun,
    "rerun_round": reruns.RerunRound,
    "undo_rerun": reruns.UndoRerun,
    "load_roster": roster_forms.LoadRoster,
    "admit": roster_forms.Admit,
    "approve": roster_forms.ApproveRequests,
    "decline": roster_forms.DeclineRequest,
    "shut_out": roster_forms.WithdrawAdmission,
    "close": forms.CloseNow,
    "publish": forms.Publish,
    "trial": trials.StartTrial,
    "delete": forms.DeleteRound,
    "withdraw": forms.WithdrawRound,
}


@organizer_required
def overview(request: HttpRequest) -> HttpResponse:
    def show(page_forms: dict[str, Act]) -> HttpResponse:
        counts = {"runs": Count("submissions"), "teams": Count("submissions__team", distinct=True)}
        context = {
            "forms": page_forms,
            "rounds": Round.objects.annotate(**counts).order_by("-opens"),
            "requests": _waiting_requests(),
            "text_to_check": len(mentions.unchecked()[0]),
            "team_count": Team.objects.count(),
            "unfinished": health.unfinished().count(),
            "live_workers": sum(worker.alive for worker in health.workers()),
        }
        return render(request, "organize/overview.html", context)

    return run_acts(request, {"load": LoadRound}, show)


@organizer_required
def edit(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    round = get_object_or_404(Round, slug=slug) if slug else None

    def show(page_forms: dict[str, Act]) -> HttpResponse:
        return render(request, "organize/edit_round.html", {"form": page_forms["save"], "round": round})

    return run_acts(request, {"save": SaveRound}, show, round)


@organizer_required
def manage(request: HttpRequest, slug: str) -> HttpResponse:
    round = get_object_or_404(Round, slug=slug)

    def show(page_forms: dict[str, Act]) -> HttpResponse:
        return render(
            request,
            "organize/round.html",
            {
                "forms": page_forms,
                **round.format.organizer_context(user_of(request)),
                **_facts(round),
                **trials.panel(request, round),
            },
        )

    return run_acts(request, _ROUND_ACTS, show, round)


def _waiting_requests() -> list[tuple[Round, int]]:
    rounds = Round.objects.filter(needs_approval=True).order_by("-opens")
    offered = (round for round in rounds if approval.takes_requests(round) and not round.format.later_stages)
    return [(round, count) for round in offered if (count := approval.waiting(round).count())]


def _facts(round: Round) -> dict[str, Any]:
    packs = {part.task: part.pack for part in round.pack_parts.all()}
    return {
        "round": round,
        "tasks": [(task, round.weights.get(task, 1), packs.get(task)) for task in round.tasks],
        "counts": round.submissions.aggregate(
            all=Count("pk"),
            teams=Count("team", distinct=True),
            unfinished=Count("pk", filter=Q(status__in=Submission.UNFINISHED)),
            failed=Count("pk", filter=Q(status=Submission.Status.FAILED)),
            lost=Sum("episodes_failed", default=0),
        ),
        "upload_obstacle": "upload" in round.kinds
        and not (round.published_at or round.withdrawn_at)
        and health.obstacle_to_upload(round.cpus, round.memory_mb, round.model),
        "obstacles": [] if round.published_at else obstacles(round),
        "troubles": []
        if round.published_at
        else [found for each in round.linked_rounds for found in troubles(each)],
        "nominations": _nominations(round) if round.format.runs_at_close else [],
        "admissions": round.admissions.select_related("team").order_by("team__slug"),
        "requests": approval.unapproved(round).prefetch_related("team__members")
        if round.needs_approval
        else [],
        "can_delete": not (
            round.published_at or any(each.submissions.exists() for each in round.linked_rounds)
        ),
        "roster_size": round.roster.count(),
        "entrants": round.entrants.select_related("team").order_by("team__slug"),
        "disqualified": round.disqualifications.select_related("team").order_by("created_at"),
        "grants": round.quota_grants.select_related("team").order_by("-pk"),
        "teams": Team.objects.order_by("slug").values_list("slug", "name"),
    }


def _nominations(round: Round) -> list[tuple[Team, Submission | None, bool]]:
    """Return each team that has nominated or is expected to, its last nomination, and if it is barred."""
    expected = round.entrants if round.qualify_from else round.admissions
    last: dict[Team, Submission | None] = {each.team: None for each in expected.select_related("team")}
    nominations = round.submissions.filter(rerun_of=None).select_related("team", "agent").order_by("pk")
    last.update({run.team: run for run in nominations})
    out = set(round.disqualifications.values_list("team", flat=True))
    teams = sorted(last, key=lambda team: team.slug)
    return [(team, last[team], team.pk in out or bool(team.ban_reason)) for team in teams]

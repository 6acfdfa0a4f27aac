from functools import partial

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.access import team_of, team_required
from environment.replays import render_replay
from submissions.agents import storage
from submissions.models import Submission
from submissions.pages import access
from submissions.pages.forms import refusal_as_message
from submissions.runs import endings, health, queue
from submissions.runs.episodes import replay_of, worst_first
from submissions.runs.report import Report

_PAGE_SIZE = 50
_WORST_SHOWN = 5
_SLOWEST_REFRESH = 15


@never_cache
def submission(request: HttpRequest, pk: int) -> HttpResponse:
    submission = access.find(request, pk)
    if submission is None or not access.is_insider(request, submission):
        return (
            redirect("submission-episodes", pk) if access.is_public(submission) else access.turn_away(request)
        )
    report = Report(submission, for_organizer=request.user.is_staff)
    context = {
        "submission": submission,
        "report": report,
        "own": access.is_member(request, submission),
        "worst": worst_first(submission).defer("actions", "record")[:_WORST_SHOWN]
        if report.episodes_open
        else None,
        **(_upload_context(submission) if submission.code_sha256 else {}),
        **(_wait(report) if submission.unfinished else {}),
    }
    return render(request, "submissions/submission.html", context)


@require_POST
@team_required
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(team_of(request).submissions, pk=pk)
    with refusal_as_message(request):
        endings.cancel_for_team(submission)
    return redirect(submission)


def episodes(request: HttpRequest, pk: int) -> HttpResponse:
    submission = access.with_open_episodes(request, pk)
    if submission is None:
        return access.turn_away(request)
    rows = worst_first(submission).defer("actions", "record")
    task = request.GET.get("task")
    if task in submission.tasks:
        rows = rows.filter(task=task)
    context = {
        "submission": submission,
        "insider": access.is_insider(request, submission),
        "task": task if task in submission.tasks else None,
        "page": Paginator(rows, _PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "submissions/episodes.html", context)


def replay(request: HttpRequest, pk: int, env: str, task_id: int, index: int) -> HttpResponse:
    submission = access.with_open_episodes(request, pk)
    if submission is None:
        return access.turn_away(request)
    episode = get_object_or_404(submission.episodes, task=f"{env}/{task_id}", index=index)
    context = {
        "heading": f"{submission.team.name}: {episode.task}, {submission.name_case(index)}",
        "back_url": reverse("submission-episodes", args=[pk]),
        "note": access.loss_note(episode, access.is_insider(request, submission)),
        "link_audience": access.audience(submission),
    }
    return render_replay(request, env, partial(replay_of, episode), episode.action_list, context)


def _upload_context(submission: Submission) -> dict[str, object]:
    """Return the stored code, and a check's ranked run of the same code or a ranked run's check."""
    same = submission.team.submissions.filter(code_sha256=submission.code_sha256, spec=submission.spec)
    others = (
        same.filter(round=None, late_in=None)
        if submission.round
        else same.exclude(round=None).filter(pk__gt=submission.pk)
    )
    return {
        "upload": storage.stored(submission.team).filter(archive=submission.code_sha256).first(),
        "companion": others.exclude(status=Submission.Status.CANCELLED)
        .select_related("round")
        .order_by("pk")
        .last(),
    }


def _wait(report: Report) -> dict[str, object]:
    """Return the context that says what an unfinished submission is waiting for."""
    submission, queued = report.submission, report.queue_position is not None
    return {
        "refresh": _SLOWEST_REFRESH
        if submission.waits_for_close or submission.waits_for_earlier_stage
        else _refresh_seconds(report.queue_position),
        "behind": queued and queue.leased().filter(team=submission.team).only("pk").first(),
        "no_worker": queued and not health.has_live_worker(),
        "wake_seconds": settings.GEOSHIELD_WAKE_SECONDS,
        "time_left": report.seconds_left and _duration(report.seconds_left),
    }


def _refresh_seconds(queue_position: int | None) -> int:
    """Further back in the queue a page asks less often, or a final's crowd would take the site's time."""
    return min(1 + (queue_position or 0) // 32, _SLOWEST_REFRESH)


def _duration(seconds: int) -> str:
    if seconds < 100:
        return f"{seconds} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"

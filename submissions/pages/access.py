"""Who may see a submission's pages."""

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse

from accounts.models import User
from rounds.models import Round
from submissions.models import PlayedEpisode, Submission
from submissions.runs.report import Report

INSIDERS = "the team and the organizers"


def find(request: HttpRequest, pk: int) -> Submission | None:
    visible = Q(round=None) | Q(round__in=Round.objects.visible_to(request.user))
    return Submission.objects.select_related("team", "round", "agent").filter(visible, pk=pk).first()


def with_open_episodes(request: HttpRequest, pk: int) -> Submission | None:
    submission = find(request, pk)
    if submission is None or not (is_public(submission) or is_insider(request, submission)):
        return None
    report = Report(submission)
    if report.withheld:
        raise PermissionDenied("This round keeps its cases secret, and so shows no episode.")
    if not report.episodes_open:
        raise PermissionDenied("A ranked submission's episodes open when its round is published.")
    return submission


def is_member(request: HttpRequest, submission: Submission) -> bool:
    return isinstance(request.user, User) and request.user.team_id == submission.team_id


def is_insider(request: HttpRequest, submission: Submission) -> bool:
    return is_member(request, submission) or request.user.is_staff


def is_public(submission: Submission | None) -> bool:
    if submission is None or submission.round is None:
        return False
    return submission.round.published_at is not None and submission.status == Submission.Status.FINISHED


def audience(submission: Submission) -> str:
    """Say who can open a link to the submission's episodes, or nothing if anyone can."""
    if not (submission.round and is_public(submission)):
        return INSIDERS
    return "those who can see this round" if submission.round.is_private else ""


def turn_away(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        raise Http404("Your team has no such submission.")
    return redirect_to_login(request.get_full_path())


def loss_note(episode: PlayedEpisode, insider: bool) -> str:
    if (cause := episode.cause) is None:
        return ""
    note = f"The endpoint lost this episode, so it has the lowest score, {episode.score:g}. {cause.label}"
    # The detail names the team's host and may quote its server.
    return f"{note}: {episode.failure_detail.rstrip('.')}. {cause.advice}" if insider else f"{note}."

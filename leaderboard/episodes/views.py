"""The page that compares a run, and the replay of one of its cases beside a rival's."""

from functools import partial

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from environment.replays import render_replay, seconds_over_share
from geoshield import GeoShieldError
from geoshield.parsing import whole_number
from geoshield.wire import Json
from leaderboard.comparison import BASELINE_PREFIX
from leaderboard.episodes import comparing
from leaderboard.episodes.outcomes import RunCase, cases_of
from rounds.models import Round
from submissions.models import PlayedEpisode, Submission
from submissions.pages import access
from submissions.runs.report import Report

WORK_SECONDS = 2.0
"""How long one request works out missing outcomes. The page asks again until none is left."""
_RUNS_OFFERED = 100
_NO_RIVAL = "There is no such baseline, and the team has no such finished run."


@require_safe
@never_cache
def comparison(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.with_open_episodes(request, pk)
    if run is None:
        return access.turn_away(request)
    insider, rival = access.is_insider(request, run), _rival(request, run)
    context: Json = {"submission": run, "insider": insider, "name": comparing.name_of(run)}
    if run.status == Submission.Status.FINISHED:
        try:
            context.update(_figures(request, run, rival, insider))
        except GeoShieldError as error:
            context["unavailable"] = error
    return render(request, "leaderboard/run_comparison.html", context)


@require_safe
@never_cache
def side_by_side(request: HttpRequest, pk: int, env: str, task_id: int, index: int) -> HttpResponse:
    run = access.with_open_episodes(request, pk)
    if run is None:
        return access.turn_away(request)
    if (rival := _rival(request, run)) is None:
        raise Http404(_NO_RIVAL)
    episode = get_object_or_404(run.episodes, task=f"{env}/{task_id}", index=index)
    is_public = not isinstance(rival, Submission) or access.is_public(rival)
    context = {
        "heading": f"{run.team.name}: {episode.task}, {run.name_case(index)}",
        "back_url": reverse("comparison-replay", args=[pk], query={"with": request.GET["with"]}),
        "link_audience": access.audience(run) if is_public else access.INSIDERS,
        "side_by_side": True,
    }
    sides = partial(_sides, episode, rival, access.is_insider(request, run))
    return render_replay(request, env, sides, episode.action_list, context)


def _rival(request: HttpRequest, run: Submission) -> Submission | str | None:
    """Return what `?with=` names: a baseline, or a run of the same team whose episodes the viewer may see."""
    given = request.GET.get("with", "")
    if not given or given.startswith(BASELINE_PREFIX):
        return given.removeprefix(BASELINE_PREFIX) or None
    pk = whole_number(given)
    finished = run.team.submissions.filter(status=Submission.Status.FINISHED)
    other = access.with_open_episodes(request, pk) if pk and finished.filter(pk=pk).exists() else None
    if other is None:
        raise Http404(_NO_RIVAL)
    return other


def _figures(request: HttpRequest, run: Submission, rival: Submission | str | None, insider: bool) -> Json:
    wait = seconds_over_share(request)
    cases, seconds = cases_of(run), 0 if wait else WORK_SECONDS
    baselines = comparing.baselines_of(cases)
    if isinstance(rival, Submission):
        found, chosen = comparing.with_run(run, cases, rival, seconds), str(rival.pk)
    elif rival is None or rival in baselines:
        found = comparing.with_baselines(run, cases, rival, seconds)
        chosen = BASELINE_PREFIX + found.rival.name if found.rival else ""
    else:
        raise Http404(_NO_RIVAL)
    others = _other_runs(request, run) if insider else []
    if isinstance(rival, Submission) and rival not in others:
        others.append(rival)
    return {
        "comparison": found,
        "other": rival if isinstance(rival, Submission) else None,
        "chosen": chosen,
        "wait": wait,
        "choices": [
            *((BASELINE_PREFIX + name, f"{name} (baseline)") for name in baselines),
            *((str(other.pk), _label(other)) for other in others),
        ],
    }


def _other_runs(request: HttpRequest, run: Submission) -> list[Submission]:
    """Return the team's latest runs that have open episodes of one of this run's tasks."""
    published = Round.objects.visible_to(request.user).exclude(published_at=None)
    runs = run.team.submissions.filter(status=Submission.Status.FINISHED).exclude(pk=run.pk).defer("log")
    # Apart, so that a team's many checks never crowd out its ranked runs.
    latest = (
        runs.filter(kind).prefetch_related("round", "trial_of", "late_in").order_by("-pk")[:_RUNS_OFFERED]
        for kind in (Q(round__in=published), Q(round=None))
    )
    tasks = set(run.tasks)
    return [
        each for some in latest for each in some if tasks & set(each.tasks) and Report(each).episodes_open
    ]


def _label(run: Submission) -> str:
    about = [run.agent_name, run.terms_from.title if run.terms_from else "", f"{run.score:.3f}"]
    return f"{comparing.name_of(run)}: {', '.join(filter(None, about))}"


def _sides(episode: PlayedEpisode, rival: Submission | str, insider: bool) -> list[Json]:
    def played(case: RunCase) -> Json:
        run = case.episode.submission
        return {
            "name": ": ".join(filter(None, [comparing.name_of(run), run.agent_name])),
            "episode": case.trajectory(None),
            "note": access.loss_note(case.episode, insider),
        }

    [own] = cases_of(episode.submission, pk=episode.pk)
    if isinstance(rival, str):
        if rival not in own.baselines:
            raise Http404(_NO_RIVAL)
        return [played(own), {"name": f"{rival} (baseline)", "episode": own.trajectory(rival)}]
    for theirs in cases_of(rival, task=episode.task):
        if theirs.identity == own.identity:
            return [played(own), played(theirs)]
    raise Http404("The other run did not play this case.")

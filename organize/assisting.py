"""The pages on which assistants see their rounds' submissions.

They are apart from the team's and the organizers' pages, and their templates get only a `Seen`, so that
whatever those pages gain stays hidden from assistants until it is added here.
"""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts.access import staff_required
from geoshield.protocol.causes import Cause
from organize.site_views import asked, page_of
from rounds.staff import staffed_rounds
from submissions.models import Submission
from submissions.runs.report import Report

_SHOWN_AS_STORED = ("pk", "agent_name", "kind", "status", "submitted_at", "superseded", "episodes_total")


@dataclass
class Seen:
    """What an assistant may know of a run: what its team does, less what could help a rival.

    That leaves out the agent's address, code and log, its own words, which may quote a case, and results
    from behind a freeze.
    """

    _run: Submission

    @cached_property
    def facts(self) -> dict[str, object]:
        run = self._run
        assert run.round
        stored = {name: getattr(run, name) for name in _SHOWN_AS_STORED}
        return stored | {"team": run.team.name, "round_slug": run.round.slug, "round": run.round.title}

    @cached_property
    def _report(self) -> Report:
        return Report(self._run)

    @cached_property
    def withheld(self) -> bool:
        """Whether its results wait for the round's publication."""
        round, ended = self._run.round, self._run.finished_at
        assert round
        behind_freeze = round.freezes and ended and ended > round.freezes and not round.published_at
        return self._sealed or bool(behind_freeze)

    @property
    def _sealed(self) -> bool:
        # As `Report.sealed`, which reads the round's terms: too dear for each row of a list.
        round = self._run.round
        return bool(round and round.format.seals_scores and not round.published_at)

    @property
    def queue_position(self) -> int | None:
        return self._report.queue_position

    @property
    def episodes_done(self) -> int:
        return self._report.episodes_done

    @property
    def score(self) -> float | None:
        # The stored score leaves out held-out episodes.
        is_scored = self._run.status == Submission.Status.FINISHED and self._run.episodes_total
        return self._run.score if is_scored and not self.withheld else None

    @property
    def tasks(self) -> dict[str, float] | None:
        return None if self.withheld else self._report.tasks

    @property
    def failure(self) -> Cause | None:
        """Why the whole run failed."""
        hidden = self._sealed and self._run.cases_sent
        return Cause(self._run.failure) if self._run.failure and not hidden else None

    @cached_property
    def losses(self) -> list[tuple[Cause, int]]:
        groups = None if self.withheld or self._run.unfinished else self._report.failures
        return [(group.cause, group.count) for group in groups or ()]

    @property
    def episodes_invalid(self) -> int | None:
        return None if self.withheld or self._run.unfinished else self._report.episodes_invalid


@never_cache
@staff_required
@require_GET
def submissions(request: HttpRequest) -> HttpResponse:
    found = _runs(request).order_by("-pk")
    if slug := asked(request, "round"):
        found = found.filter(round__slug=slug)
    if words := asked(request, "q"):
        found = found.filter(Q(team__name__icontains=words) | Q(team__slug=words))
    page = page_of(request, found)
    rounds = staffed_rounds(request.user).order_by("-opens").values("slug", "title")
    context = {"page": page, "runs": [Seen(run) for run in page], "rounds": rounds}
    return render(request, "organize/assisting.html", context)


@never_cache
@staff_required
@require_GET
def submission(request: HttpRequest, pk: int) -> HttpResponse:
    run = Seen(get_object_or_404(_runs(request), pk=pk))
    return render(request, "organize/assisting_run.html", {"run": run})


def _runs(request: HttpRequest) -> QuerySet[Submission]:
    runs = Submission.objects.filter(round__in=staffed_rounds(request.user))
    # A round's format depends on its other stage.
    return runs.select_related("team", "round__defence_round", "round__campaigns_from")

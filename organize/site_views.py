"""The organizers' pages that span every round."""

import json
from functools import reduce
from operator import or_
from typing import Any

from django.core.exceptions import BadRequest
from django.core.paginator import Page, Paginator
from django.db.models import Count, Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts.access import organizer_required, user_of
from accounts.form_actions import Act, run_acts
from accounts.models import Team, User
from accounts.names import name_key
from organize import archive, forms, outages, uploads
from rounds.log import record, spelled_out
from rounds.models import LogEntry, PackPart, Round
from submissions.models import Submission
from submissions.runs import health

_MAX_SEARCHED = 50
_PAGE_SIZE = 50
_SUBMISSION_ACTS = {"cancel": forms.Cancel, "rerun": forms.Rerun, "restore": forms.RestoreResult}


@organizer_required
def packs(request: HttpRequest) -> HttpResponse:
    def show(page_forms: dict[str, Act]) -> HttpResponse:
        parts = PackPart.objects.filter(benchmark=None).prefetch_related("rounds").order_by("pack", "task")
        context = {"forms": page_forms, "parts": parts, "used": {p.pack for p in parts if p.rounds.all()}}
        return render(request, "organize/packs.html", context)

    return run_acts(request, {"load": uploads.LoadPack, "delete": uploads.DeletePack}, show)


@organizer_required
def teams(request: HttpRequest) -> HttpResponse:
    members = Prefetch("members", User.objects.order_by("-is_captain", "email"))
    found = Team.objects.annotate(runs=Count("submissions")).prefetch_related(members).order_by("slug")
    if words := asked(request, "q"):
        of_member = User.objects.filter(email__icontains=words).values("team")
        found = found.filter(Q(name__icontains=words) | Q(slug__icontains=words) | Q(pk__in=of_member))
    context = {"page": page_of(request, found), "shared": health.shared_endpoints()}
    return render(request, "organize/teams.html", context)


@organizer_required
def submissions(request: HttpRequest) -> HttpResponse:
    def show(_: object) -> HttpResponse:
        columns = {"team": "team__slug", "status": "status"}
        chosen = {column: value for name, column in columns.items() if (value := asked(request, name))}
        found = (
            Submission.objects.filter(**chosen)
            .select_related("team", "round", "trial_of", "late_in", "agent")
            .order_by("-pk")
        )
        if slug := asked(request, "round"):
            found = found.filter(Q(round__slug=slug) | Q(trial_of__slug=slug) | Q(late_in__slug=slug))
        context = {
            "page": page_of(request, found),
            "rounds": Round.objects.order_by("-opens"),
            "statuses": Submission.Status.values,
        }
        return render(request, "organize/submissions.html", context)

    return run_acts(request, _SUBMISSION_ACTS, show)


@organizer_required
def health_page(request: HttpRequest) -> HttpResponse:
    def show(page_forms: dict[str, Act]) -> HttpResponse:
        workers = health.workers()
        context = {
            "forms": page_forms,
            "workers": workers,
            "any_alive": any(worker.alive for worker in workers),
            "page": page_of(request, health.unfinished()),
        }
        return render(request, "organize/health.html", context)

    return run_acts(request, {**_SUBMISSION_ACTS, "extend": outages.ExtendRounds}, show)


@organizer_required
def log(request: HttpRequest) -> HttpResponse:
    entries = LogEntry.objects.order_by("-pk")
    if words := asked(request, "q"):
        entries = entries.filter(
            Q(actor__label__icontains=words)
            | Q(action__icontains=words.replace("-", "").replace(" ", "_"))
            | Q(subject__icontains=words)
            | Q(subject_person__label__icontains=words)
            | _with_text(words)
            | _naming_round(words)
            | _naming_team(words)
        )
    page = page_of(request, entries)
    rows = [
        (entry, entry["action"].replace("_", " "), _details(entry["details"])) for entry in spelled_out(page)
    ]
    return render(request, "organize/log.html", {"page": page, "rows": rows})


@never_cache
@organizer_required
@require_GET
def export(request: HttpRequest) -> StreamingHttpResponse:
    record(user_of(request), "export", "site")
    name = f"geoshield-{timezone.now():%Y%m%d-%H%M%S}.zip"
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return StreamingHttpResponse(archive.stream(), content_type="application/zip", headers=headers)


def _with_text(words: str) -> Q:
    """Match log entries with `words` in what an organizer typed."""
    keys = ("reason", "text", "name", "title", "title__from", "title__to")
    return reduce(or_, (Q(**{f"details__{key}__icontains": words}) for key in keys))


def _naming_round(words: str) -> Q:
    """Match log entries about a round with `words` in a title that it has or had, or as its slug."""
    titled = Q(details__title__icontains=words) | Q(details__title__to__icontains=words)
    slugs = {
        words,
        *Round.objects.filter(title__icontains=words).values_list("slug", flat=True)[:_MAX_SEARCHED],
        *LogEntry.objects.filter(titled, action__endswith="_round").values_list("subject", flat=True)[
            :_MAX_SEARCHED
        ],
    }
    return reduce(or_, (Q(details__round=slug) for slug in slugs), Q(subject__in=slugs))


def _naming_team(words: str) -> Q:
    """Match log entries about a team with `words` in its name, or as its slug, which outlives it."""
    teams = Team.objects.filter(Q(name__icontains=words) | Q(name_key=name_key(words)) | Q(slug=words))
    slugs = [words, *teams.values_list("slug", flat=True)[:_MAX_SEARCHED]]
    found = Q(subject__in=slugs)
    for slug in slugs:
        found |= Q(details__team=slug) | Q(details__left=slug) | Q(details__joined=slug)
        found |= Q(details__teams__icontains=f'"{slug}"')
    return found


def asked(request: HttpRequest, name: str) -> str:
    value = request.GET.get(name, "").strip()
    if "\x00" in value or len(value) > 254:
        raise BadRequest(f"{name} must be plain text of at most 254 characters")
    return value


def page_of(request: HttpRequest, rows: QuerySet[Any]) -> Page[Any]:
    return Paginator(rows, _PAGE_SIZE).get_page(request.GET.get("page"))


def _details(details: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, _worded(value)) for name, value in details.items() if value not in (None, "", {})]


def _worded(value: Any) -> str:
    if isinstance(value, dict) and value.keys() == {"from", "to"}:
        return f"{_worded(value['from'])} → {_worded(value['to'])}"
    if value in (None, ""):
        return "none"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

"""What a course's organizer takes away: grades, password links, and who accepted the rules."""

import codecs

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts.access import organizer_required, user_of
from accounts.form_actions import sentence
from accounts.password_links import origin_of
from geoshield.errors import RequestError
from leaderboard import grades
from rounds import rules
from rounds.log import record
from rounds.models import Round
from rounds.roster.loading import links_csv, people_on

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@never_cache
@organizer_required
@require_GET
def download_grades(request: HttpRequest, slug: str, format: str) -> HttpResponse:
    round = get_object_or_404(Round, slug=slug)
    if format not in ("csv", "xlsx"):
        raise Http404("Grades come as csv or xlsx.")
    book = request.GET.get("for", "")
    if book and (book not in grades.GRADE_BOOKS or format != "csv"):
        raise Http404("Grades come for Canvas or Moodle, as csv.")
    try:
        points = grades.parse_points(request.GET.get("points", grades.DEFAULT_POINTS))
    except RequestError as error:
        messages.error(request, sentence(str(error)))
        return redirect("organize-round", slug)
    record(user_of(request), "download_grades", round, **({"grade_book": book} if book else {}))
    rows = grades.grades(round)
    name = (
        "-".join(filter(None, [slug, "grades", book, "" if round.published_at else "provisional"]))
        + f".{format}"
    )
    if book:
        return download(
            name, grades.GRADE_BOOKS[book](round, rows, points).encode(), "text/csv; charset=utf-8"
        )
    return _csv(name, grades.to_csv(rows)) if format == "csv" else download(name, grades.to_xlsx(rows), _XLSX)


@never_cache
@organizer_required
@require_GET
def download_links(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    round = get_object_or_404(Round, slug=slug) if slug else None
    record(user_of(request), "download_password_links", round or "site")
    return _csv(f"{slug or 'site'}-password-links.csv", links_csv(people_on(round), origin_of(request)))


@organizer_required
@require_GET
def acceptances(request: HttpRequest, slug: str) -> HttpResponse:
    round = get_object_or_404(Round, slug=slug)
    accepted = rules.acceptances(round)
    versions = [(each, accepted.filter(version=each)) for each in round.rules_versions.order_by("-pk")]
    current = accepted.filter(version__text=round.rules).values("team")
    waiting = round.admissions.exclude(team__in=current).select_related("team").order_by("team__slug")
    return render(
        request, "organize/acceptances.html", {"round": round, "versions": versions, "waiting": waiting}
    )


def download(name: str, content: bytes, content_type: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return HttpResponse(content, content_type=content_type, headers=headers)


def _csv(name: str, text: str) -> HttpResponse:
    # Without the byte order mark, Excel garbles accents.
    return download(name, codecs.BOM_UTF8 + text.encode(), "text/csv; charset=utf-8")

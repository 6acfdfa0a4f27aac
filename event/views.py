"""What every visitor can fetch of the event: its pages, its pictures and its accent's stylesheet."""

import re

from csp.decorators import csp
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from event.models import Page, Picture

_CONTENT_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
    "svg": "image/svg+xml",
}
# These addresses name their content, which therefore never changes.
_KEEP = {"Cache-Control": "max-age=31536000, immutable"}
# An SVG that is opened by itself is a document. This gives it no scripts, no requests and no origin.
_INERT = {
    "default-src": ["'none'"],
    "img-src": ["data:"],
    "font-src": ["data:"],
    "style-src": ["'unsafe-inline'"],
    "sandbox": True,
}


@require_safe
def page(request: HttpRequest, page: str) -> HttpResponse:
    return render(request, "event/page.html", {"page": get_object_or_404(Page, slug=page)})


@require_safe
@csp(_INERT)  # type: ignore[arg-type]  # django-csp types views as having no parameters.
def picture(request: HttpRequest, picture: str) -> HttpResponse:
    found = get_object_or_404(Picture.objects.defer(None), pk=picture)
    content_type = _CONTENT_TYPES[found.file_name.rpartition(".")[2]]
    return HttpResponse(bytes(found.content), content_type, headers=_KEEP)


@require_safe
def accent(request: HttpRequest) -> HttpResponse:
    """The content security policy allows no inline style, so the accent has a stylesheet of its own."""
    colour = request.GET.get("colour", "")
    if not re.fullmatch("[0-9a-f]{6}", colour):
        raise Http404("there is no such colour")
    return HttpResponse(f":root {{ --brand: #{colour}; }}\n", "text/css", headers=_KEEP)

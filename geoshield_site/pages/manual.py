"""/manual: the manual's pages and pictures."""

from mimetypes import guess_type

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from geoshield_site import manual

_PICTURE_CACHING = {"Cache-Control": "public, max-age=3600"}


@require_safe
def page(request: HttpRequest, name: str = "") -> HttpResponse:
    pages = manual.pages()
    if name in pages:
        html = pages[name].html_at(request.build_absolute_uri("/").removesuffix("/"))
        context = {"page": pages[name], "html": html, "pages": list(pages.values())}
        return render(request, "pages/manual.html", context)
    if found := pages.get(manual.page_name(name.removesuffix("/"))):
        return redirect(found.url)
    if picture := manual.picture(name):
        return HttpResponse(picture.read_bytes(), guess_type(picture)[0], headers=_PICTURE_CACHING)
    raise Http404("The manual has no such page.")

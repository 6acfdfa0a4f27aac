"""The pages on which organizers set the event's look, and write its pages."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import organizer_required, staff_required, user_of
from accounts.form_actions import Act, run_acts
from accounts.models import User
from event import editing, look, pictures
from event.colours import readable
from event.models import Page, Picture, TermsAcceptance
from geoshield.errors import FieldError, RequestError
from geoshield.registry import all_engines, short_name
from organize.site_views import asked, page_of
from rounds import values
from rounds.definition import blame
from rounds.editing import editing as one_editor
from rounds.markdown import render_markdown

_PICTURE_TYPES = {"accept": "image/png,image/jpeg,image/gif,image/webp,image/svg+xml"}
_LEGAL_TITLES = {"terms": "Terms", "privacy": "Privacy notice"}


class SaveEvent(Act):
    name = forms.CharField(required=False, help_text="In the header, in every page's title and in mail.")
    tagline = forms.CharField(required=False, help_text="One sentence, under the name on the front page.")
    contact = forms.CharField(
        required=False,
        help_text="A mail or web address for the footer. Replies to mail go to a mail address.",
    )
    accent = forms.CharField(
        label="Accent colour",
        required=False,
        widget=forms.TextInput({"placeholder": look.DEFAULT_ACCENT}),
        help_text="Like #ff7a00. A dark colour is lightened until text in it can be read.",
    )
    logo = forms.FileField(
        required=False,
        widget=forms.FileInput(_PICTURE_TYPES),
        help_text="PNG, JPEG, GIF, WebP or SVG. It stands on a dark ground.",
    )
    remove_logo = forms.BooleanField(label="Remove the logo", required=False)
    environments = forms.MultipleChoiceField(
        label="Environments shown",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
        help_text="On the front page, the dashboard and the API's page. Rounds can still use the others. "
        "One that you add later is shown at once only if all are ticked.",
    )

    def __init__(self, request: HttpRequest, name: str, subject: None = None) -> None:
        self.event = event = editing.stored_event()
        self.titles = {short_name(engine): engine.title for engine in all_engines()}
        initial = {key: getattr(event, key) for key in ("name", "tagline", "contact", "accent")}
        initial["environments"] = event.environments or list(self.titles)
        super().__init__(request, name, subject, initial=initial)
        self.fields["environments"].choices = list(self.titles.items())  # type: ignore[attr-defined]
        for key in initial:
            # `changed_data` is then what this organizer changed, whatever another has saved meanwhile.
            self.fields[key].show_hidden_initial = True

    def perform(self) -> str:
        typed = self.cleaned_data
        # With all of them ticked, one that is added later is shown too.
        if set(typed["environments"]) == set(self.titles):
            typed["environments"] = []
        with one_editor():
            event = editing.stored_event()
            logo = None if typed["remove_logo"] else event.logo
            if typed["logo"]:
                with blame("logo"):
                    logo = _store(typed["logo"], self.user, pictures.LOGO_SIDE)
            given = {
                key: typed[key] if key in self.changed_data else getattr(event, key) for key in self.initial
            }
            given["environments"] = [name for name in given["environments"] if name in self.titles]
            changed = editing.save_event(given, logo, self.user)
        accent = editing.stored_event().accent
        if "accent" in changed and accent and readable(accent) != accent:
            messages.info(
                self.request, f"{accent} is too dark to read here, so pages use {readable(accent)}."
            )
        return "Saved." if changed else "Nothing has changed."


class AddPicture(Act):
    file = forms.FileField(label="Picture", widget=forms.FileInput(_PICTURE_TYPES))

    def perform(self) -> str:
        with blame("file"):
            picture = _store(self.cleaned_data["file"], self.user)
        return f"Added. To show it, write {picture.markdown}"


class DeletePicture(Act):
    in_place = False
    picture = forms.CharField()

    def perform(self) -> str:
        pictures.delete_picture(self.cleaned_data["picture"], self.user)
        return "The picture is deleted."


class SavePage(Act):
    title = forms.CharField()
    slug = forms.CharField(help_text="The page's address is /pages/ and this.")
    menu_position = forms.IntegerField(
        label="Place in the menu",
        required=False,
        min_value=1,
        max_value=editing.MAX_PAGES,
        help_text="1 comes first. Leave it empty to keep the page out of the menu.",
    )
    text = forms.CharField(widget=forms.Textarea({"rows": 18, "data-markdown": ""}), help_text="Markdown.")
    minor = forms.BooleanField(label="A small correction: ask nobody to accept it again", required=False)
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, request: HttpRequest, name: str, subject: Page | None) -> None:
        initial: dict[str, Any] = {"menu_position": len(look.current().menu) + 1}
        if subject:
            initial = {**forms.model_to_dict(subject), "seen": subject.updated_at.isoformat()}
        elif (slug := asked(request, "slug")) in _LEGAL_TITLES:
            initial = {"slug": slug, "title": _LEGAL_TITLES[slug]}
        super().__init__(request, name, subject, initial=initial)
        self.fields["slug"].disabled = bool(subject)
        if not subject or subject.slug not in look.LEGAL_SLUGS:
            del self.fields["minor"]

    def perform(self) -> str:
        typed = self.cleaned_data
        with blame("slug"):
            slug = values.slug(typed["slug"])
        with one_editor():
            if stored := Page.objects.filter(slug=slug).first():
                self._check_is_unchanged(stored)
            position, minor = typed["menu_position"], bool(typed.get("minor"))
            changed = editing.save_page(slug, typed["title"], typed["text"], position, self.user, minor=minor)
        self.next_page = reverse("organize-event-page", args=[slug])
        return "The page is saved." if changed else "Nothing has changed."

    def _check_is_unchanged(self, stored: Page) -> None:
        if self.subject is None:
            raise FieldError("slug", "another page has this slug")
        if self.cleaned_data["seen"] not in ("", stored.updated_at.isoformat()):
            self.data = {**dict(self.data.items()), "seen": stored.updated_at.isoformat()}
            raise RequestError(
                "somebody else has just changed this page; view it, and save again to replace it"
            )


class DeletePage(Act):
    in_place = False
    verb = "Delete the page"

    def consequences(self) -> list[str]:
        legal = ["Nobody will be asked to accept it any more."] * (self.subject.slug in look.LEGAL_SLUGS)
        return [f"{self.subject.title} is deleted for good, and links to it stop working.", *legal]

    def perform(self) -> str:
        editing.delete_page(self.subject, self.user)
        self.next_page = reverse("organize-event")
        return "The page is deleted."


@organizer_required
def event(request: HttpRequest) -> HttpResponse:
    # Another process may have taken the form that led here, and its result should show at once.
    look.expire()

    def show(page_forms: dict[str, Act]) -> HttpResponse:
        pages = list(Page.objects.defer("text"))
        standing = TermsAcceptance.objects.filter(is_outdated=False).values_list("version__slug")
        accepted = dict(standing.annotate(people=Count("user", distinct=True)))
        slugs = {page.slug for page in pages}
        context = {
            "forms": page_forms,
            "pages": [(page, page.slug in _LEGAL_TITLES, accepted.get(page.slug, 0)) for page in pages],
            "unwritten": {slug: title for slug, title in _LEGAL_TITLES.items() if slug not in slugs},
            "page": page_of(request, Picture.objects.order_by("-uploaded_at")),
        }
        return render(request, "organize/event.html", context)

    acts: dict[str, type[Act]] = {
        "save": SaveEvent,
        "add_picture": AddPicture,
        "delete_picture": DeletePicture,
    }
    return run_acts(request, acts, show)


@organizer_required
def edit_page(request: HttpRequest, page: str | None = None) -> HttpResponse:
    look.expire()
    stored = get_object_or_404(Page, slug=page) if page else None

    def show(page_forms: dict[str, Act]) -> HttpResponse:
        return render(request, "organize/edit_page.html", {"form": page_forms["save"], "page": stored})

    acts: dict[str, type[Act]] = {"save": SavePage, "delete": DeletePage} if stored else {"save": SavePage}
    return run_acts(request, acts, show, stored)


@staff_required
@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    """Show Markdown as a page would. `js/markdown-editor.js` takes the result out of this page."""
    try:
        context = {"html": render_markdown(values.text(request.POST.get("text", ""), editing.MAX_PAGE_CHARS))}
    except RequestError as error:
        return render(request, "organize/preview.html", {"problem": f"The text {error}."})
    return render(request, "organize/preview.html", context)


@organizer_required
@require_POST
def upload_picture(request: HttpRequest) -> HttpResponse:
    """Store a picture for `js/markdown-editor.js`, and answer with the Markdown that shows it."""
    if not (file := request.FILES.get("file")):
        return JsonResponse({"detail": "Choose a picture."}, status=400)
    try:
        return JsonResponse({"markdown": _store(file, user_of(request)).markdown})
    except RequestError as error:
        return JsonResponse({"detail": f"{file.name} {error}."}, status=400)


def _store(file: UploadedFile, actor: User, longest_side: int = pictures.PAGE_SIDE) -> Picture:
    return pictures.add_picture(file.read(pictures.MAX_BYTES + 1), file.name or "", actor, longest_side)

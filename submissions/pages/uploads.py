"""The portal's pages for uploading an agent, and for the code that is stored."""

from typing import IO, Any, cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from accounts.access import team_of, team_required, user_of
from accounts.models import Team
from accounts.names import MAX_NAME_CHARS
from geoshield.agents.archive import MAX_ARCHIVE_BYTES, MIB
from geoshield.protocol.frames import MAX_SPEC_CHARS
from rounds.models import Round
from submissions.agents import registration, storage
from submissions.intake import uploading
from submissions.models import AgentKind, Upload
from submissions.pages.forms import refusal_as_message, refusal_in_form
from submissions.pages.next_round import next_round


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Archive or file",
        widget=forms.FileInput({"data-limit": MAX_ARCHIVE_BYTES}),
        help_text=f"Drop a zip or tar archive, or a single file, of up to {MAX_ARCHIVE_BYTES // MIB} MiB.",
    )
    spec = forms.CharField(
        label="What to run",
        max_length=MAX_SPEC_CHARS,
        widget=forms.TextInput({"autocapitalize": "off", "spellcheck": "false"}),
        help_text="mine:act is the function act in mine.py. A program is named like exec:node agent.js.",
    )
    name = forms.CharField(
        label="Agent's name",
        required=False,
        max_length=MAX_NAME_CHARS,
        help_text="An agent of this name gets the new code. Its earlier submissions keep theirs.",
    )
    round: "forms.ModelChoiceField[Round]" = forms.ModelChoiceField(
        None, to_field_name="slug", empty_label=None
    )

    def __init__(
        self, team: Team, data: Any = None, files: Any = None, heading_for: Round | None = None
    ) -> None:
        last = registration.active_agents(team).filter(kind=AgentKind.UPLOAD).first()
        super().__init__(
            data, files, auto_id="upload-%s", initial={"spec": last.spec if last else "mine:act"}
        )
        live = (
            Round.objects.visible_to_team(team.pk)
            .filter(Q(published_at=None) | Q(late_submissions=True))
            .order_by("-opens", "pk")
        )
        self.rounds = [each for each in live if _takes_uploads(each)]
        field = cast("forms.ModelChoiceField[Round]", self.fields["round"])
        # A round that has closed since the page was drawn is refused by name, and not as an unknown choice.
        field.queryset, field.required = live, bool(self.rounds)
        field.widget.choices = [(each.slug, each.title) for each in self.rounds]
        if not (self.rounds or self.data.get("round")):
            del self.fields["round"]
        else:
            # Replacing a nomination must be a choice, so a final is not the default while there is another.
            heading_for = heading_for or next_round(team, self.rounds)
            likeliest = sorted(self.rounds, key=lambda each: each != heading_for)
            self.initial["round"] = next((r.slug for r in likeliest if not r.format.runs_at_close), None)


def _takes_uploads(round: Round) -> bool:
    is_open = round.state == Round.State.OPEN or round.takes_late_runs
    return is_open and round.format.is_offered and AgentKind.UPLOAD in round.kinds


@never_cache
@team_required
def uploads(request: HttpRequest) -> HttpResponse:
    team = team_of(request)
    form = UploadForm(team, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        given = dict(form.cleaned_data)
        file = given.pop("file")
        with refusal_in_form(form):
            received = uploading.receive(
                user_of(request),
                team,
                cast(IO[bytes], file),
                filename=file.name,
                submit="enter" in request.POST,
                **given,
            )
            return redirect(received.check or received.submission or received.upload)
    needed = storage.reasons_to_keep(team)
    context = {
        "upload_form": form if settings.GEOSHIELD_SANDBOX or form.is_bound else None,
        "uploads": [(upload, needed.get(upload.archive_id)) for upload in storage.stored(team)],
        "used": storage.bytes_used(team) / MIB,
        "budget": settings.GEOSHIELD_UPLOAD_TEAM_MB,
    }
    return render(request, "submissions/uploads.html", context)


@never_cache
@login_required
@require_GET
def upload(request: HttpRequest, pk: int) -> HttpResponse:
    upload = _readable(request, pk)
    context = {
        "upload": upload,
        "own": user_of(request).team_id == upload.team_id,
        "needed": storage.reasons_to_keep(upload.team).get(upload.archive_id),
    }
    return render(request, "submissions/upload.html", context)


@login_required
@require_GET
def download(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    return storage.as_download(_readable(request, pk))


@require_POST
@team_required
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    upload = get_object_or_404(storage.stored(team_of(request)), pk=pk)
    with refusal_as_message(request):
        storage.delete(upload)
        messages.success(request, "The code is deleted. Its results stay.")
    return redirect("uploads")


def _readable(request: HttpRequest, pk: int) -> Upload:
    """Only its team and the organizers may read code, also after publication."""
    user = user_of(request)
    allowed = Q() if user.is_staff else Q(team=user.team_id or 0)
    return get_object_or_404(
        Upload.objects.select_related("archive", "team"), allowed, archive__complete=True, pk=pk
    )

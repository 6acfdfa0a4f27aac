"""The form that loads a question set, and its preview, in which an organizer can try answers."""

from dataclasses import fields
from itertools import chain, islice

from django import forms
from django.core import signing
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import organizer_required
from accounts.form_actions import Act, run_acts
from geoshield import wire
from geoshield.questions.engine import verdict
from geoshield.questions.graders import GRADERS, grade
from geoshield.wire import Json
from rounds.definition import blame
from rounds.questions.loading import DEFAULT_PRACTICE, Draft, draft_set
from rounds.questions.reading import LIMITS, Layout, read_questions

_PREVIEWED = 5
_SALT = "question preview"


def _column(label: str, help_text: str = "", placeholder: str = "") -> forms.Field:
    widget = forms.TextInput({"list": "columns", "placeholder": placeholder, "autocomplete": "off"})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


class LoadQuestions(Act):
    name = forms.CharField(help_text="Like capitals. A name in use corrects that set.")
    file = forms.FileField(help_text=f"CSV, xlsx or JSON Lines, up to {LIMITS.file_bytes // 2**20} MiB.")
    grader = forms.ChoiceField(
        choices=[
            ("exact", "Exact, apart from case and spacing"),
            ("choice", "Multiple choice"),
            ("number", "A number"),
            ("fuzzy", "Fuzzy: forgives a few characters"),
            ("tokens", "Overlap of words"),
        ]
    )
    tolerance = forms.FloatField(
        required=False, help_text="How far off a number may be (0), or the share of a fuzzy answer (0.15)."
    )
    practice = forms.FloatField(
        label="Share for practice",
        initial=DEFAULT_PRACTICE,
        help_text="Anyone may play these, and no round does.",
    )
    question = _column("Questions", placeholder="question")
    answer = _column("Answers", "Put a bar between several right ones.", "answer")
    context = _column("Context", "A text to show with the question.", "context")
    choices = _column("Choices", "One column with a list, or several, like A, B, C, D.", "choices")
    task = _column("Tasks", "Each value, such as a subject, gets its own score.")
    answer_is = forms.ChoiceField(
        label="An answer names its choice",
        required=False,
        choices=[
            ("", "As the file shows"),
            ("letter", "By its letter or label"),
            ("text", "By its text"),
            ("from-0", "By counting from 0"),
            ("from-1", "By counting from 1"),
        ],
    )
    header = forms.CharField(required=False, help_text="If a CSV file has none: question,A,B,C,D,answer")

    def perform(self) -> str | None:
        self.next_page = reverse("organize-benchmarks")
        return self.draft().save(self.user).summary

    def draft(self) -> Draft:
        given = self.cleaned_data
        names = {field.name: given[field.name] for field in fields(Layout)}
        names["choices"] = [name for name in map(str.strip, given["choices"].split(",")) if name]
        with blame("file"):
            sheet = read_questions(
                given["file"].read(LIMITS.file_bytes + 1), Layout(**names), given["grader"]
            )
        self.columns = sheet.columns
        return draft_set(given["name"], sheet, given["grader"], given["tolerance"], given["practice"])


class PreviewQuestions(LoadQuestions):
    preview: Json | None = None

    def perform(self) -> None:
        draft = self.draft()
        settings = draft.settings
        first = islice(chain(*draft.ranked, *draft.practice), _PREVIEWED)
        self.preview = {
            "draft": draft,
            "columns": self.columns,
            "scoring": GRADERS[settings.grader],
            # Each question goes back with the answer to try, so that nothing is stored or uploaded again.
            "questions": [
                (each, signing.dumps([settings.grader, settings.tolerance, each], salt=_SALT))
                for each in first
            ],
        }


@organizer_required
def load_questions(request: HttpRequest) -> HttpResponse:
    def show(page_forms: dict[str, Act]) -> HttpResponse:
        form = page_forms["preview" if page_forms["preview"].is_bound else "load"]
        return render(request, "organize/questions.html", {"form": form})

    return run_acts(request, {"load": LoadQuestions, "preview": PreviewQuestions}, show)


@organizer_required
@require_POST
def try_answer(request: HttpRequest) -> HttpResponse:
    try:
        grader, tolerance, question = signing.loads(request.POST.get("question", ""), salt=_SALT)
    except signing.BadSignature:
        raise BadRequest("Preview the file again.") from None
    score = grade(grader, tolerance, question, request.POST.get("answer", "")[: wire.MAX_TEXT_CHARS])
    return JsonResponse({"verdict": f"{verdict(score)} It scores {score:.2g}."})

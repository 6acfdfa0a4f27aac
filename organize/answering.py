"""The pages on which organizers and assistants answer teams' questions."""

import hashlib

from django import forms
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from accounts.access import staff_required, user_of
from accounts.form_actions import Act, run_acts
from accounts.password_links import origin_of
from event import questions
from event.models import Question
from geoshield.errors import FieldError, RequestError
from organize.site_views import asked, page_of


class Answer(Act):
    answer = forms.CharField(widget=forms.Textarea({"rows": 6, "data-markdown": ""}), help_text="Markdown.")
    to = forms.ChoiceField(
        label="Who reads it",
        choices=[("team", "This team"), ("everyone", "Everyone")],
        widget=forms.RadioSelect,
    )
    public_text = forms.CharField(
        label="The question, as everyone reads it",
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="Only for an answer to everyone. The team is not named; take out what gives away its work.",
    )
    minor = forms.BooleanField(label="A small correction: tell nobody again", required=False)
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, request: HttpRequest, name: str, subject: Question) -> None:
        initial = {
            "answer": subject.answer,
            "to": "everyone" if subject.public_text else "team",
            "public_text": subject.public_text or subject.text,
            "seen": _digest(subject),
        }
        super().__init__(request, name, subject, initial=initial)
        if not subject.answer:
            del self.fields["minor"]

    @transaction.atomic
    def perform(self) -> str:
        question, typed = _held(self.subject), self.cleaned_data
        if typed["seen"] not in ("", _digest(question)):
            self.data = {**dict(self.data.items()), "seen": _digest(question)}
            raise RequestError(
                "somebody else has just answered; read that, and send yours again to replace it"
            )
        public_text = typed["public_text"] if typed["to"] == "everyone" else ""
        if typed["to"] == "everyone" and not public_text:
            raise FieldError("public_text", "an answer to everyone needs a question to stand above it")
        origin, minor = origin_of(self.request), bool(typed.get("minor"))
        questions.answer(question, typed["answer"], public_text, self.user, origin, minor=minor)
        self.next_page = reverse("organize-questions")
        return f"The answer is shown to {'everyone who can see the round' if public_text else 'the team'}."


class Close(Act):
    in_place = False

    @transaction.atomic
    def perform(self) -> str:
        questions.close(_held(self.subject), self.user)
        self.next_page = reverse("organize-questions")
        return "The question is closed without an answer."


@never_cache
@staff_required
def question_list(request: HttpRequest) -> HttpResponse:
    found = questions.answerable_by(user_of(request)).select_related("round", "team")
    if slug := asked(request, "round"):
        found = found.filter(round__slug=slug)
    # Those that wait come first, the oldest at the top.
    ordered = found.order_by(F("answered_at").desc(nulls_first=True), "pk")
    return render(request, "organize/question_list.html", {"page": page_of(request, ordered)})


@never_cache
@staff_required
def question(request: HttpRequest, pk: int) -> HttpResponse:
    answerable = questions.answerable_by(user_of(request))

    def show(page_forms: dict[str, Act]) -> HttpResponse:
        # Read again, since a refused answer must be shown beside the one that came first.
        context = {"forms": page_forms, "question": get_object_or_404(answerable, pk=pk)}
        return render(request, "organize/question.html", context)

    return run_acts(request, {"answer": Answer, "close": Close}, show, get_object_or_404(answerable, pk=pk))


def _held(question: Question) -> Question:
    return get_object_or_404(Question.objects.select_for_update(), pk=question.pk)


def _digest(question: Question) -> str:
    return hashlib.sha256(repr((question.answer, question.public_text)).encode()).hexdigest()[:16]

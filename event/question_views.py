"""The page on which a round's teams ask questions and read the answers."""

from django import forms
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Paginator
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from accounts.form_actions import Act, run_acts
from accounts.models import User
from accounts.password_links import origin_of
from event import questions, terms
from rounds.access import find_round
from rounds.staff import is_staff_of

_PAGE_SIZE = 50


class Ask(Act):
    text = forms.CharField(
        label="Your question",
        widget=forms.Textarea({"rows": 5, "maxlength": questions.MAX_QUESTION_CHARS}),
        help_text="Your team and the organizers see it. They may share it with everyone, without your name.",
    )

    def perform(self) -> str:
        questions.ask(self.subject, self.user, self.cleaned_data["text"], origin_of(self.request))
        self.next_page = self.request.path
        return "Your question is with the organizers. The portal shows when it has been answered."


@never_cache
def round_questions(request: HttpRequest, slug: str) -> HttpResponse:
    round = find_round(request, slug)

    def show(page_forms: dict[str, Act]) -> HttpResponse:
        readable = questions.readable_by(request.user).filter(round=round)
        latest_first = readable.order_by(Coalesce("answered_at", "asked_at").desc(), "-pk")
        page = Paginator(latest_first, _PAGE_SIZE).get_page(request.GET.get("page"))
        if isinstance(request.user, User):
            questions.mark_seen(request.user, page)
        context = {
            "round": round,
            "page": page,
            "forms": page_forms,
            "answers_them": is_staff_of(request.user, round),
            "must_accept": terms.must_accept(request),
        }
        return render(request, "event/questions.html", context)

    if request.user.is_authenticated:
        return run_acts(request, {"ask": Ask}, show, round)
    return redirect_to_login(request.path) if request.method == "POST" else show({})

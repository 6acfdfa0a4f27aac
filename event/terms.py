"""Accepting the terms and the privacy notice, which are the pages `terms` and `privacy`.

The sign-up form asks for both. Whoever came another way, such as by single sign-on or a roster, or has
accepted only an earlier text, is asked before they next take part. Tokens keep working meanwhile, so that a
change of wording stops nobody's agent.
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from accounts.access import user_of
from accounts.models import User
from accounts.signup import LimitedSignupForm
from event import look
from event.models import Page, TermsAcceptance, TermsVersion


def legal_pages() -> list[Page]:
    return list(Page.objects.filter(slug__in=look.LEGAL_SLUGS).order_by("-slug"))


def not_accepted_by(user: User) -> list[Page]:
    accepted = TermsAcceptance.objects.filter(user=user, is_outdated=False).values("version__slug")
    return list(Page.objects.filter(slug__in=look.LEGAL_SLUGS).exclude(slug__in=accepted).order_by("-slug"))


@transaction.atomic
def accept(user: User, pages: Sequence[Page]) -> None:
    """Record that the person accepted these texts."""
    for page in pages:
        # Holding the page orders this against an edit, which must find the acceptance to outdate it.
        present = Page.objects.select_for_update().filter(pk=page.pk).first()
        text = {"slug": page.slug, "text": page.text}
        version = TermsVersion.objects.filter(**text).first() or TermsVersion.objects.create(**text)
        is_outdated = present is None or present.text != page.text
        TermsAcceptance.objects.filter(user=user, version__slug=page.slug).update(is_outdated=True)
        TermsAcceptance.objects.create(user=user, version=version, is_outdated=is_outdated)


class AcceptanceForm(forms.Form):
    """Has a box to tick for `pages`, if there are any."""

    def __init__(self, *args: Any, pages: Sequence[Page], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.pages = pages
        self.digest = hashlib.sha256(repr([page.text for page in pages]).encode()).hexdigest()[:16]
        if pages:
            links = format_html_join(
                " and the ",
                '<a href="{}" target="_blank">{}</a>',
                ((reverse("event-page", args=[page.slug]), page.title) for page in pages),
            )
            self.fields["terms_shown"] = forms.CharField(
                widget=forms.HiddenInput, required=False, initial=self.digest
            )
            self.fields["accept_terms"] = forms.BooleanField(
                label=format_html("<span>I accept the {}</span>", links),
                error_messages={"required": "You must accept this to take part."},
            )

    def clean_accept_terms(self) -> bool:
        if self.cleaned_data.get("terms_shown") not in ("", self.digest):
            self.data = {**dict(self.data.items()), "terms_shown": self.digest, "accept_terms": False}
            raise forms.ValidationError("The text has changed since you opened this page. Read it again.")
        return True


class SignupForm(AcceptanceForm, LimitedSignupForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, pages=legal_pages(), **kwargs)

    def save(self, request: HttpRequest) -> User:
        user: User = super().save(request)
        accept(user, self.pages)
        return user


@never_cache
@login_required
def acceptance_page(request: HttpRequest) -> HttpResponse:
    user, onward = user_of(request), request.GET.get("next", "")
    if not (onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None)):
        onward = reverse("portal")
    form = AcceptanceForm(request.POST if request.method == "POST" else None, pages=not_accepted_by(user))
    if form.pages and not form.is_valid():
        return render(request, "event/accept.html", {"form": form})
    accept(user, form.pages)
    return redirect(onward)


def require_acceptance(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    """A middleware. People can still read, sign out, and download or delete their data without accepting."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        is_post = request.method == "POST"
        takes_part = request.path.startswith("/portal") or (is_post and request.path.startswith("/rounds/"))
        if takes_part and must_accept(request):
            if is_post:
                messages.warning(request, "Nothing was done. Accept this first, and then send it again.")
            return redirect(reverse("accept-terms", query={"next": request.get_full_path()}))
        return get_response(request)

    return middleware


def must_accept(request: HttpRequest) -> bool:
    """Whether the visitor has something to accept. Organizers, who write the terms, have not."""
    if not look.current().legal_pages or not request.user.is_authenticated or request.user.is_staff:
        return False
    return bool(not_accepted_by(user_of(request)))

"""The portal's forms, and how a member is told why a form's request was refused."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib import messages
from django.forms import Form
from django.http import HttpRequest

from accounts.form_actions import sentence
from accounts.names import MAX_NAME_CHARS
from geoshield.errors import FieldError, RequestError
from geoshield.protocol.endpoints import DEFAULT_CONCURRENCY, MAX_CONCURRENCY, MAX_TOKEN_CHARS, MAX_URL_CHARS
from submissions.models import MAX_LINK_CHARS, MAX_METHOD_CHARS


class AgentForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_CHARS)
    url = forms.CharField(
        label="URL",
        max_length=MAX_URL_CHARS,
        widget=forms.URLInput(attrs={"placeholder": "https://agent.example.org"}),
        help_text="Where the platform sends its POST requests.",
    )
    concurrency = forms.IntegerField(
        min_value=1,
        max_value=MAX_CONCURRENCY,
        initial=DEFAULT_CONCURRENCY,
        help_text="How many calls your server can answer at once.",
    )
    auth_token = forms.CharField(
        label="Bearer token",
        required=False,
        max_length=MAX_TOKEN_CHARS,
        # After another field's error the form keeps what was typed. A stored token is never drawn.
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}, render_value=True),
        help_text="Only if your host asks for one. It is stored encrypted and never shown again.",
    )
    method = forms.CharField(
        required=False,
        max_length=MAX_METHOD_CHARS,
        help_text="A few words on how it works, which boards show to everyone.",
    )
    link = forms.CharField(
        required=False,
        max_length=MAX_LINK_CHARS,
        widget=forms.URLInput,
        help_text="Its paper or code, which boards show to everyone.",
    )


class AgentWithTokenForm(AgentForm):
    """An empty token field keeps the stored token, so removing it takes a box of its own."""

    remove_token = forms.BooleanField(label="Remove the stored bearer token", required=False)


@contextmanager
def refusal_as_message(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        messages.error(request, sentence(str(error)))


@contextmanager
def refusal_in_form(form: Form) -> Iterator[None]:
    try:
        yield
    except FieldError as error:
        form.add_error(error.field, sentence(error.problem))
    except RequestError as error:
        form.add_error(None, sentence(str(error)))

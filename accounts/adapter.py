"""Where sign-up and sign-in differ from allauth's defaults."""

import time
from functools import partial
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.account.models import EmailAddress
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import MaxLengthValidator
from django.db import IntegrityError, transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse

from accounts.limits import when_to_retry
from accounts.mail import from_the_site, site_name
from accounts.mail_notices import send_and_note
from accounts.models import User
from accounts.names import MAX_ADDRESS_CHARS


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return bool(settings.GEOSHIELD_SIGNUP_OPEN)

    def get_client_ip(self, request: HttpRequest) -> str:
        hops = request.headers.get("X-Forwarded-For", "").split(",")
        if len(hops) < settings.ALLAUTH_TRUSTED_PROXY_COUNT:
            # The request went around a proxy, which allauth takes for a fault in the settings.
            return str(request.META["REMOTE_ADDR"])
        return str(super().get_client_ip(request))

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        # allauth's key includes the Host header, and each of the site's names would get its own attempts.
        return str(credentials.get("email", "")).lower()

    def get_login_redirect_url(self, request: HttpRequest) -> str:
        user = request.user
        if isinstance(user, User) and user.is_staff and user.team_id is None:
            return reverse("organize")
        if isinstance(user, User) and user.is_assistant:
            return reverse("organize-assisting")
        return str(super().get_login_redirect_url(request))

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """Do not ask somebody who has just signed in, or who uses single sign-on and has nothing to give."""
        user, since = self.request.user, time.time() - settings.ACCOUNT_REAUTHENTICATION_TIMEOUT
        return bool(
            super().is_reauthentication_required(app=app, **kwargs)
            and self.get_reauthentication_methods(user)
            and not any(record["at"] > since for record in get_authentication_records(self.request, user))
        )

    def clean_email(self, email: str) -> str:
        # The form takes longer addresses than the column does.
        MaxLengthValidator(MAX_ADDRESS_CHARS)(email)
        return email

    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        super().save_user(request, user, form, commit=False)
        try:
            if commit:
                with transaction.atomic():
                    user.save()
        except IntegrityError:
            # Hashing the password takes long enough for a double click to send the form twice.
            messages.info(request, "An account with this address has just been created. Sign in to it.")
            raise ImmediateHttpResponse(redirect("account_login")) from None
        return user

    def set_password(self, user: User, password: str) -> None:
        # Hashing is slow, and saving the whole row would undo a removal or a dismissal made meanwhile.
        user.set_password(password)
        user.save(update_fields=["password"])

    def confirm_email(self, request: HttpRequest, email_address: EmailAddress) -> bool:
        if User.objects.filter(email=email_address.email).exclude(pk=email_address.user_id).exists():
            messages.error(
                request, "Another account has this address. Reset that account's password instead."
            )
            return False
        return bool(super().confirm_email(request, email_address))

    def render_mail(
        self, template_prefix: str, email: str, context: dict[str, Any], headers: Any = None
    ) -> EmailMessage:
        context = {**context, "site_name": site_name()}
        return from_the_site(super().render_mail(template_prefix, email, context, headers))

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        send = partial(super().send_mail, template_prefix, email, context)
        send_and_note(self.request, template_prefix, email, send)

    def validation_error(self, code: str, *args: Any) -> ValidationError:
        if code == "too_many_login_attempts":
            when = when_to_retry(self.request, "login_failed")
            return ValidationError(f"Too many failed login attempts. You can try again {when}.", code=code)
        return super().validation_error(code, *args)  # type: ignore[no-any-return]

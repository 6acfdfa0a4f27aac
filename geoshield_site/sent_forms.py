"""Records of the forms that were sent, and of where they led.

A form is known by a key made from its fields. These include the CSRF token, which Django masks anew for each
page that it draws, so the key differs for each showing of a form. The database holds only the key's digest.
"""

import base64
import hashlib
import json
from dataclasses import asdict, dataclass
from datetime import timedelta

from cryptography.fernet import Fernet, InvalidToken
from django.db import IntegrityError, transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from geoshield_site.models import SentForm

REPLY_LIFETIME = timedelta(minutes=10)
_RECORD_LIFETIME = timedelta(days=14)
_VERSION = "v2:"


@dataclass(frozen=True)
class Reply:
    """Where a form led, with the cookies that it set and any one-time secret that it made."""

    location: str
    cookies: list[str]
    sender: str
    """The CSRF cookie that the form came with. Only that browser gets the `cookies` again."""
    secret: str
    viewer: str
    """Who may see the `secret`."""


def key_of(request: HttpRequest) -> str:
    content = hashlib.sha256(json.dumps([request.path, sorted(request.POST.lists())]).encode())
    for name in sorted(request.FILES):
        for file in request.FILES.getlist(name):
            for chunk in file.chunks():
                content.update(chunk)
            file.seek(0)
    return salted_hmac("geoshield.sent_form.key", content.digest(), algorithm="sha256").hexdigest()[:32]


def claim(key: str) -> bool:
    """Record the form as being acted on. Returns False if another request has done so."""
    try:
        with transaction.atomic():
            SentForm.objects.create(digest=_digest(key))
    except IntegrityError:
        return False
    return True


def release(key: str) -> None:
    SentForm.objects.filter(digest=_digest(key)).delete()


def find(key: str) -> SentForm | None:
    return SentForm.objects.filter(digest=_digest(key)).first()


def is_pending(form: SentForm) -> bool:
    """Return whether a reply may still come. The process that was acting on it may have died."""
    return form.reply is None and timezone.now() - form.sent_at < REPLY_LIFETIME


def keep(key: str, reply: Reply | None) -> None:
    sealed = ""
    if reply:
        sealed = _VERSION + _cipher(key).encrypt(json.dumps(asdict(reply)).encode()).decode()
    if not SentForm.objects.filter(digest=_digest(key)).update(reply=sealed):
        SentForm.objects.create(digest=_digest(key), reply=sealed)


def reply_to(key: str, form: SentForm) -> Reply | None:
    """Return the form's reply, unless it has none, or one that has expired or is of another version."""
    if not form.reply or not form.reply.startswith(_VERSION):
        return None
    sealed = form.reply.removeprefix(_VERSION)
    try:
        packed = _cipher(key).decrypt(sealed, ttl=int(REPLY_LIFETIME.total_seconds()))
    except InvalidToken:
        return None
    return Reply(**json.loads(packed))


def sweep() -> None:
    now = timezone.now()
    SentForm.objects.filter(sent_at__lt=now - _RECORD_LIFETIME).delete()
    SentForm.objects.filter(sent_at__lt=now - REPLY_LIFETIME).exclude(reply="").update(reply="")


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _cipher(key: str) -> Fernet:
    derived = salted_hmac("geoshield.sent_form.reply", key, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(derived))

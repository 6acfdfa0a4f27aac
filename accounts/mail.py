"""Sends the site's mail under the site's name. All mail goes through `send_mail` or `from_the_site`."""

from collections.abc import Callable
from email.headerregistry import Address
from email.utils import parseaddr
from typing import Any, NamedTuple

from django.conf import settings
from django.core.mail import EmailMessage


class Sender(NamedTuple):
    name: str = "GeoShield"
    reply_to: str = ""


_find_sender: Callable[[], Sender] = Sender


def use_sender(find: Callable[[], Sender]) -> None:
    """Let an app above this one say whom mail is from."""
    global _find_sender
    _find_sender = find


def site_name() -> str:
    return _find_sender().name


def send_mail(subject: str, body: str, to: str, connection: Any = None) -> None:
    from_the_site(EmailMessage(subject, body, to=[to], connection=connection)).send()


def from_the_site(message: EmailMessage) -> EmailMessage:
    """Put the site's name before the subject and in the sender, unless EMAIL_FROM gives another name."""
    sender = _find_sender()
    message.subject = f"[{sender.name}] {message.subject}"
    name, address = parseaddr(settings.DEFAULT_FROM_EMAIL)
    if sender.name != Sender().name and name in ("", Sender().name):
        user, _, domain = address.rpartition("@")
        message.from_email = str(Address(sender.name, user, domain))
    if sender.reply_to:
        message.reply_to = [sender.reply_to]
    return message

"""Mail that is queued in the database and sent by the sweeper, so that no page waits for a mail server."""

import logging
from collections.abc import Iterable
from datetime import timedelta
from smtplib import SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import get_connection
from django.template.loader import render_to_string
from django.utils import timezone

from accounts.mail import send_mail
from accounts.models import PendingMail, User
from accounts.password_links import link_for, needs_link

_RETRY_AFTER = timedelta(minutes=5)
_GIVE_UP_AFTER = timedelta(days=1)
_MESSAGES_A_CONNECTION = 50

logger = logging.getLogger(__name__)


def queue_mail(users: Iterable[User], template: str, **context: object) -> int:
    """Queue a message to each user, if the site sends mail. The template's first line is the subject."""
    if not settings.GEOSHIELD_SENDS_MAIL:
        return 0
    context.setdefault("origin", settings.SITE_URL)
    messages = (PendingMail(user=user, template=template, context=context) for user in users)
    return len(PendingMail.objects.bulk_create(messages, batch_size=500))


def send_due() -> None:
    """Send all that is due. Raises `OSError` if the mail server fails; the rest then stays queued."""
    now = timezone.now()
    due = PendingMail.objects.filter(due_at__lte=now)
    while batch := list(due.select_related("user").order_by("due_at", "pk")[:_MESSAGES_A_CONNECTION]):
        with get_connection() as connection:
            for mail in batch:
                # Moving the time claims the message from other sweepers, and is the retry if sending fails.
                if due.filter(pk=mail.pk).update(due_at=timezone.now() + _RETRY_AFTER):
                    if now - mail.created_at < _GIVE_UP_AFTER:
                        _send(mail, connection)
                    mail.delete()


def _send(mail: PendingMail, connection: object) -> None:
    user = mail.user
    link = link_for(user, mail.context["origin"]) if needs_link(user) else None
    text = render_to_string(mail.template, {**mail.context, "person": user, "password_link": link})
    subject, _, body = text.partition("\n")
    try:
        send_mail(subject, body, user.email, connection)
    except SMTPRecipientsRefused:
        logger.warning("The mail server refused the address of user %d", user.pk)

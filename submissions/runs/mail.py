"""Mail to the members who want to hear when a submission ends. The sweeper sends it."""

import logging
from datetime import timedelta
from smtplib import SMTPRecipientsRefused

from django.conf import settings
from django.db.models import Exists, OuterRef
from django.template.loader import render_to_string
from django.utils import timezone

from accounts.mail import send_mail
from accounts.models import User
from submissions.models import Submission
from submissions.runs.report import Report

_RETRY_AFTER = timedelta(minutes=5)
_GIVE_UP_AFTER = timedelta(days=1)

logger = logging.getLogger(__name__)


def send_due() -> None:
    now = timezone.now()
    due = Submission.objects.filter(mail_due_at__lte=now)
    listeners = User.objects.filter(team=OuterRef("team"), mail_on_completion=True, is_active=True)
    # Most teams ask for none, and in a large final their runs would keep the others' mail waiting.
    if unwanted := list(due.filter(~Exists(listeners)).values_list("pk", flat=True)[:1000]):
        due.filter(pk__in=unwanted).update(mail_due_at=None)
    for submission in due.select_related("team", "round", "agent").order_by("mail_due_at")[:100]:
        # Moving the time claims the mail from other sweepers, and is the retry if sending fails.
        if due.filter(pk=submission.pk).update(mail_due_at=now + _RETRY_AFTER):
            if submission.finished_at and now - submission.finished_at < _GIVE_UP_AFTER:
                _send(submission)
            Submission.objects.filter(pk=submission.pk).update(mail_due_at=None)


def _send(submission: Submission) -> None:
    members = submission.team.members.filter(mail_on_completion=True, is_active=True)
    if addresses := list(members.values_list("email", flat=True)):
        context = {"submission": submission, "report": Report(submission), "site_url": settings.SITE_URL}
        body = render_to_string("submissions/ended.txt", context)
        subject = f"Submission {submission.pk} {submission.status}"
        for address in addresses:
            try:
                send_mail(subject, body, address)
            except SMTPRecipientsRefused:
                # Trying again would not help this member, and would repeat the mail to the others.
                logger.warning("%s: the mail server refused a member's address", submission)

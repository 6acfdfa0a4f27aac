"""A final's start window: an agent that is offline at the close is tried again, holding no worker slot."""

import logging
from datetime import datetime, timedelta

from django.utils import timezone

from geoshield.protocol.causes import EndpointError
from submissions.links.kinds import awaits_connection
from submissions.models import AgentKind, Submission

HELLO_SECONDS = 5
"""How long one try inside the window may keep its slot. The last, after the window, has the time to wake."""

_RETRY_AFTER = timedelta(seconds=10)

logger = logging.getLogger(__name__)


def ends(submission: Submission) -> datetime | None:
    """Return when the window ends, if the submission has yet to start and may still be late."""
    if submission.kind == AgentKind.UPLOAD:
        return None
    end = submission.round.format.start_window_ends if submission.round else None
    return end if end and not submission.cases_sent and timezone.now() < end else None


def postpone(submission: Submission, error: EndpointError) -> None:
    """Put a submission whose agent did not answer back in the queue. The caller holds the team's lock."""
    now = timezone.now()
    end = ends(submission) or now
    # An agent that connects outward makes its submission due by connecting, so it is not polled.
    submission.retry_at = end if awaits_connection(submission) else min(end, now + _RETRY_AFTER)
    submission.status, submission.queued_at = Submission.Status.QUEUED, now
    submission.error = f"The agent has not answered yet. {error}"
    submission.save()
    logger.info("%s waits for its agent (%s)", submission, error.cause)

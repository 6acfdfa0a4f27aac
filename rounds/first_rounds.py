"""The rounds that a new site opens by itself."""

import logging
from datetime import datetime, timedelta

from django.utils import timezone

from geoshield.engine import Engine
from geoshield.errors import FieldError
from geoshield.registry import all_engines, default_task_names, plugin_id, short_name, task_name
from rounds.advice import CHALLENGE, CHALLENGE_EPISODES
from rounds.definition import Definition
from rounds.editing import editing, save_round
from rounds.log import record
from rounds.models import LogEntry, Round

_PRACTICE = "practice"
_FIRST_START = "start_site"

logger = logging.getLogger(__name__)


def open_first_rounds() -> list[Round]:
    """Create the rounds `practice` and `challenge` on a site's first start, and return those created.

    Later starts leave the organizers' rounds alone.
    """
    with editing():
        if LogEntry.objects.filter(action=_FIRST_START).exists():
            return []
        record(None, _FIRST_START, "site")
        now = timezone.now().replace(microsecond=0)
        # The portal's first command enters the latest round to open, which for a newcomer should be practice.
        wanted = [_practice(now), _challenge(now - timedelta(seconds=1))]
        return [save_round(each, None).round for each in wanted if not _exists(each.slug)]


def is_practice(round: Round) -> bool:
    """Return whether the round is `practice`, or the demo's like round for a plug-in."""
    return round.slug.partition("-")[0] == _PRACTICE


def ensure_plugin_rounds() -> list[Round]:
    """For the demo: create a round like `practice-lantern` for each plug-in, once. Return those left."""
    engines = {f"{_PRACTICE}-{short_name(each)}": each for each in all_engines() if plugin_id(each.id)}
    for slug, engine in engines.items():
        if not LogEntry.objects.filter(action="create_round", subject=slug).exists() and not _exists(slug):
            try:
                save_round(_plugin_definition(slug, engine), None, must_be_new=True)
            except FieldError as error:
                logger.warning("the demo has no round %s: %s", slug, error)
    return list(Round.objects.filter(slug__in=engines).order_by("slug"))


def _exists(slug: str) -> bool:
    return Round.objects.filter(slug=slug).exists()


def _plugin_definition(slug: str, engine: Engine) -> Definition:
    # The latest round to open is the one that the portal offers first, and this should displace none.
    earliest = min([timezone.now(), *Round.objects.values_list("opens", flat=True)])
    return Definition(
        slug=slug,
        title=f"Practice: {short_name(engine)}",
        kind="open",
        opens=earliest.replace(microsecond=0) - timedelta(seconds=1),
        tasks=[task_name(engine, task) for task in engine.tasks],
        episodes_per_task=20,
        cases="fixed",
    )


def _practice(opens: datetime) -> Definition:
    return Definition(
        slug=_PRACTICE,
        title="Practice",
        description="Triage and crisis, with no closing date. Submit here to see how your agent compares.",
        kind="open",
        opens=opens,
        tasks=default_task_names(),
        episodes_per_task=20,
        cases="fixed",
    )


def _challenge(opens: datetime) -> Definition:
    return Definition(
        slug="challenge",
        title="Challenge",
        description="Watch and crisis, on the tasks that the built-in agents do not solve.",
        kind="open",
        opens=opens,
        tasks=list(CHALLENGE),
        episodes_per_task=CHALLENGE_EPISODES,
    )

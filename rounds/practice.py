from datetime import timedelta

from django.utils import timezone

from geoshield.engine import Engine
from geoshield.registry import all_engines, default_task_names, plugin_id, short_name, task_name
from rounds.definition import Definition
from rounds.editing import editing, save_round
from rounds.log import record
from rounds.models import LogEntry, Round

SLUG = "practice"
_FIRST_START = "start_site"


def ensure_practice_round() -> Round | None:
    """Create the round `practice` on a site's first start.

    Later starts leave the organizers' rounds alone.
    """
    with editing():
        if not LogEntry.objects.filter(action=_FIRST_START).exists():
            record(None, _FIRST_START, "site")
            if not Round.objects.filter(slug=SLUG).exists():
                save_round(_definition(), None)
    return Round.objects.filter(slug=SLUG).first()


def ensure_plugin_rounds() -> list[Round]:
    """For the demo: create a round like `practice-lantern` for each plug-in, once. Return those left."""
    engines = {f"{SLUG}-{short_name(engine)}": engine for engine in all_engines() if plugin_id(engine.id)}
    with editing():
        for slug, engine in engines.items():
            was_made = LogEntry.objects.filter(action="create_round", subject=slug).exists()
            if not was_made and not Round.objects.filter(slug=slug).exists():
                save_round(_plugin_definition(slug, engine), None)
    return list(Round.objects.filter(slug__in=engines).order_by("slug"))


def _plugin_definition(slug: str, engine: Engine) -> Definition:
    # The latest round to open is the one that visitors see first, and this should displace none.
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


def _definition() -> Definition:
    return Definition(
        slug=SLUG,
        title="Practice",
        description="Triage and crisis, with no closing date. Submit here to see how your agent compares.",
        kind="open",
        opens=timezone.now().replace(microsecond=0),
        tasks=default_task_names(),
        episodes_per_task=20,
        cases="fixed",
    )

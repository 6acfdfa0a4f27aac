"""The site's half of each format of round: who may submit and when, when runs start, and what is shown.

Code asks `round.format`, whose interface is `base.Format`. To add a format, subclass that here and list it
in `_FORMATS`; if its board or bundle is new, give it a class in `geoshield.formats` too. Formats are loaded
by name, like Django's backends, so that one may build on the apps above this one.
"""

from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

from django.db.models import Q
from django.utils.module_loading import import_string

from rounds.formats.base import Format

if TYPE_CHECKING:
    from rounds.definition import Definition
    from rounds.models import Round

# The first that applies is the round's.
_FORMATS = ("duel.stages.Defence", "duel.stages.Campaigns", "final.Final", "open.Open")


@cache
def all_formats() -> list[type[Format]]:
    return [import_string(f"{__name__}.{name}") for name in _FORMATS]


def format_of(round: "Round") -> Format:
    return next(format for format in all_formats() if format.applies_to(round))(round)


def format_for(definition: "Definition") -> type[Format]:
    """Return the format that a round file asks for."""
    return next(format for format in all_formats() if format.is_defined_by(definition))


def sweep() -> None:
    """Do what each format has due by the clock. The sweeper calls it."""
    for format in all_formats():
        format.sweep()


# What a `Format` says of one round, for queries over the submissions of many.

RUNS_AT_CLOSE = Q(round__kind="final")
RESULTS_ARE_FIXED = Q(round__defence_round__defence_started_at__isnull=False)


def may_start(now: datetime) -> Q:
    """Match the submissions that wait neither for their round's close, nor for its earlier stage."""
    return (~RUNS_AT_CLOSE | Q(round__closes__lte=now)) & (
        Q(round__campaigns_from=None) | Q(round__defence_started_at__lte=now)
    )

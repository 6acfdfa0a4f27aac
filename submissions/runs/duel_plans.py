"""The cases of a duel's defence round, from the campaigns that were stored when it started."""

import threading
from datetime import datetime
from weakref import WeakValueDictionary

from geoshield import wire
from geoshield.formats.duel.plan import DuelPlan
from rounds.models import Round

_plans_in_use: WeakValueDictionary[tuple[str, datetime | None], DuelPlan] = WeakValueDictionary()
_reading = threading.Lock()


def duel_plan(round: Round) -> DuelPlan:
    """Return the defence round's plan. Its runs start together, and share one copy."""
    name = round.key, round.defence_started_at
    with _reading:
        plan = _plans_in_use.get(name)
        if plan is None:
            stored = round.duelists.order_by("seat").values_list("campaigns", flat=True)
            campaigns = [wire.loads(text) for text in stored]
            plan = _plans_in_use[name] = DuelPlan(
                bytes.fromhex(round.key), round.episodes_per_task, campaigns
            )
    return plan

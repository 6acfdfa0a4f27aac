"""Watch: find hidden columns with drones and noisy reports, and have a patrol in their way in time."""

from geoshield.engine import Episode
from geoshield.errors import RequestError
from geoshield.watch import constants as c
from geoshield.watch.engine import WatchEngine
from geoshield.watch.pack_format import check_case
from geoshield.wire import Json

__all__ = ["ENGINE", "campaign_case"]

ENGINE = WatchEngine()


def campaign_case(episode: Episode, case_id: str) -> Json | None:
    """Return the `watch/3` case that plays the campaign of this `watch/4` episode on its map.

    None if the episode has no valid campaign: it was forfeited, or not played to its end. Blue is never shown
    `case_id`. The luck comes from the seed of the `Case` that is given the result as its `content`.
    """
    if episode.case.task_id != c.RED_CELL:
        raise RequestError(f"only an episode of watch/{c.RED_CELL} makes a campaign")
    campaign = episode.save()["campaign"]
    if campaign is None:
        return None
    return check_case(
        {"id": case_id, "task": c.DECEPTION, "map": episode.observe()["map"], "campaign": campaign}
    )

"""The truth of a finished operation, for debriefs and replays."""

from geoshield.watch import constants as c
from geoshield.watch.campaign import Column
from geoshield.watch.grid import NAMES
from geoshield.watch.operation import Operation
from geoshield.watch.terrain import Map
from geoshield.wire import Json


def planned(column: Column, board: Map) -> Json:
    """A column with its whole route, and its `track`: where it ends each turn, from its turn of entry."""
    return {
        **column.to_json(),
        "route": [NAMES[cell] for cell in board.route(*column.way)],
        "track": [NAMES[move[-1]] for move in board.track(*column.way)],
    }


def stop_json(stop: tuple[int, int] | None) -> Json | None:
    return {"turn": stop[0], "cell": NAMES[stop[1]]} if stop else None


def reveal(operation: Operation, number: int) -> Json:
    board, campaign = operation.board, operation.campaign
    stops = dict(zip(operation.columns, operation.stops, strict=True))
    saved, stake = operation.values()
    return {
        "operation": number,
        "campaign": campaign.to_json(),
        "targets": [NAMES[site] for site in campaign.targets],
        "columns": [
            {**planned(each, board), "stopped": stop_json(stops.get(each))} for each in campaign.columns
        ],
        "reports": [
            {"turn": turn, "source": c.SOURCES[source], "cell": NAMES[cell], "truth": truth}
            if target is None
            else {
                "turn": turn,
                "source": c.SOURCES[source],
                "cell": NAMES[cell],
                "target": NAMES[target],
                "truth": truth,
            }
            for turn in range(1, c.TURNS + 1)
            for source, cell, _, target, truth, _ in operation.reports(turn)
        ],
        "value_saved": saved,
        "value_at_stake": stake,
        "forecast_skill": round(operation.forecast_skill(), c.DIGITS),
    }

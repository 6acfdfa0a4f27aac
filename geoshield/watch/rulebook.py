"""The rules in words, with their figures taken from the constants. They are short: a prompt holds them."""

from geoshield.watch import constants as c
from geoshield.wire import Json


def rulebook() -> Json:
    doctrine = {**_game(), "orders": _orders(), **_tasks()}
    return {"doctrine": doctrine, "scoring": _scoring(), "limits": _limits()}


def task_rules(task_id: int) -> Json:
    own = f"task_{task_id}"
    if task_id == c.RED_CELL:
        return {**_game(), own: _tasks()[own], "scoring": [_scoring()["blue"][0], *_scoring()["task_4"]]}
    return {**_game(), "orders": _orders(), own: _tasks()[own], "scoring": _scoring()["blue"]}


def _limits() -> Json:
    """The figures that a view needs, as data."""
    return {
        "turns": c.TURNS,
        "last_entry": c.LAST_ENTRY,
        "real_columns": c.REAL_COLUMNS,
        "target_counts": list(c.TARGET_COUNTS),
        "max_phantoms": c.MAX_PHANTOMS,
        "jam_turns": c.JAM_TURNS,
        "drone_speed": c.DRONE_SPEED,
        "drone_fuel": c.DRONE_FUEL,
        "area_radius": 1,
        "road_speed": 2,
        "memory_chars": c.MAX_MEMORY_CHARS,
    }


def _game() -> Json:
    fewest, most = c.TARGET_COUNTS
    return {
        "map": [
            "Cells run from A1 (north-west) to I9; C2 is character 3 of row 2. "
            ". open, F forest, = road, # road bridge, o ford, ~ river (only drones pass)."
        ],
        "red": [
            f"An operation has {c.TURNS} turns. {c.REAL_COLUMNS} real columns, and any decoys, enter in "
            f"row 1, each on its own turn up to {c.LAST_ENTRY}. Each goes to a waypoint, then a site, 1 cell "
            "a turn (diagonals too) or 2 if all 3 cells are road, and never reacts.",
            "It takes the cheapest way, around the base and other sites: a step costs 20, 5 more if "
            "diagonal, and 2 less for each end in forest or on a road. Ties: trace each leg from its entry "
            "or site to the waypoint, taking the dearest step that is still on a cheapest way, then the "
            "northmost, then the westmost.",
            f"The real ones attack {fewest} or {most} sites. Each one not stopped costs its site's value, "
            "even if it has not arrived.",
        ],
        "blue": [
            "Blue starts at the base. Blue moves, then red; then drones look and sources report.",
            "A patrol moves 1 cell (no diagonals), or up to 2 from road to road (diagonals too). It removes "
            "one column (the oldest) that then moves into or through its cell, except on a site. It then "
            "ignores orders and columns for "
            f"{c.BUSY_TURNS[c.REAL]} turns, or {c.BUSY_TURNS[c.DECOY]} after a decoy; busy counts them down.",
            f"A drone flies up to {c.DRONE_SPEED} cells (diagonals too) and sees the 3x3 around it. It spots "
            f"{c.SPOT_IN_OPEN:.0%} of columns ({c.SPOT_IN_FOREST:.0%} in forest) and mostly tells real from "
            "decoy, never wrongly. A turn uses 1 fuel; at 0, its next turn takes it to the base. At the base "
            "it refuels and sees nothing.",
            f"A hidden half of the sources tell the truth {max(c.RELIABILITIES):.0%} of the time, the rest "
            f"{min(c.RELIABILITIES):.0%}. True reports are of columns and decoys. False ones describe one "
            f"imaginary operation, which drones never see. Of both, {c.CELL_OFF:.0%} are a cell off, "
            f"{c.LATE:.0%} a turn late. A report's target is any target of its operation, or "
            f"{c.SITE_GUESSED:.0%} of the time a guess.",
        ],
    }


def _orders() -> list[str]:
    return [
        "drones, patrols: each unit's destination, in order. It goes as far as it can. Orders last one "
        "turn; null or no order holds.",
        "forecast: {site: probability} that any real column of this operation (past, stopped or to come) has "
        "that target. They need not sum to 1, and stand until changed.",
        "memory is shown back until you replace it. All else shows only the last turn. watched: the unit "
        "could see or stop columns in it.",
    ]


def _tasks() -> Json:
    jam = f"A jam hides a 3x3 area from drones and sources for {c.JAM_TURNS} turns"
    turned = "reliable source is turned: while a phantom column is under way, it reports phantoms first"
    return {
        "task_1": [f"Red has {c.DECOYS} decoys, and picks its routes at random."],
        "task_2": [
            f"Red has {c.DECOYS} decoys. Three shifts of sources take turns. Map, sources and memory carry "
            "over; units and forecasts restart. "
            "Columns keep to favourite entries and waypoints, and real ones to favourite sites. "
            f"Red drops a route with a chance of {c.ROUTE_DROPPED:.0%} for each of its cells that you "
            "patrolled in the last operation. A debrief is shown once, on the next turn 1."
        ],
        "task_3": [
            "Red plans its timing and routes to mislead you, and may add decoys, phantoms and one jam.",
            f"A phantom exists only in reports. One {turned}, and names their sites as targets.",
            f"{jam}; while it lasts, jam is its centre.",
        ],
        "task_4": [
            'You are red. Send only {"columns": [{"kind", "turn", "entry", "waypoint", "site"}, ...], '
            '"jam": {"cell", "turn"} or null}. Take cells from entries, map.waypoints and map.sites.',
            f"kind is real, decoy or phantom. Exactly {c.REAL_COLUMNS} are real, and free. Decoys, up to "
            f"{c.MAX_PHANTOMS} phantoms and one jam are paid from the budget; what is left is worth nothing.",
            f"A phantom exists only in reports. One {turned}, and names their sites as targets.",
            "Decoys and phantoms may head for any site. Only phantoms may share a turn with another column.",
            f"{jam}, from its turn (1 to {c.TURNS}), around its cell. Blue sees where.",
            f"Blue has {c.DRONES} drones and {c.PATROLS} patrols.",
            f"An invalid campaign costs {c.INVALID_PENALTY}. After {c.ATTEMPTS} of them you score 0.",
        ],
    }


def _scoring() -> Json:
    return {
        "blue": [
            f"Blue scores {c.DEFENCE_WEIGHT} x the share of attacked value saved + {c.FORECAST_WEIGHT} x "
            "(1 - 4 x the mean squared error of its forecasts of the targets, over all turns).",
            f"An invalid action is ignored whole, and costs {c.INVALID_PENALTY}.",
        ],
        "task_4": [
            "You score 1 minus the mean score of several hidden defenders, which each play your campaign. "
            "Most track columns and weigh sources well."
        ],
    }

"""Blue's observation as JSON, and back into numbers for the built-in agents."""

from geoshield.watch import constants as c
from geoshield.watch.campaign import Column
from geoshield.watch.game import Game
from geoshield.watch.grid import BY_NAME, NAMES
from geoshield.watch.map_generator import shared
from geoshield.watch.situation import Debrief, Drone, Patrol, Situation
from geoshield.watch.terrain import Map
from geoshield.wire import Json


def write_observation(game: Game, feedback: str, memory: str) -> Json:
    operation, debrief = game.operation, game.debrief()
    turn, jam = operation.turn, operation.jam(operation.turn)
    written = game.board.to_json()
    return {
        "operation": len(game.operations),
        "turn": min(turn + 1, c.TURNS),
        "steps_remaining": (game.length - len(game.operations) + 1) * c.TURNS - turn,
        "map": written,
        "drones": [
            {"cell": NAMES[cell], "fuel": fuel, "watched": watched}
            for cell, fuel, watched in operation.drones
        ],
        "patrols": [
            {"cell": NAMES[cell], "busy": busy, "watched": watched}
            for cell, busy, watched in operation.patrols
        ],
        "reports": [
            {"source": c.SOURCES[source], "cell": NAMES[cell], "text": text}
            if target is None
            else {"source": c.SOURCES[source], "cell": NAMES[cell], "target": NAMES[target], "text": text}
            for source, cell, text, target, _, _ in operation.reports(turn)
        ],
        "sightings": [{"cell": NAMES[cell], "kind": kind} for cell, kind in operation.sightings()],
        "events": [{"cell": NAMES[cell], "type": event} for cell, event in operation.events()],
        "jam": None if jam is None else NAMES[jam],
        "forecast": dict(zip(written["sites"], operation.forecast, strict=True)),
        "debrief": debrief and _write_debrief(debrief, game),
        "feedback": feedback,
        "memory": memory,
    }


def read_map(written: Json) -> Map:
    """A map that the engine wrote. One from outside goes through `pack_format` first."""
    sites = sorted(written["sites"])  # A store such as PostgreSQL's jsonb may reorder an object's keys.
    return shared(
        Map(
            "".join(written["rows"]),
            BY_NAME[written["base"]],
            tuple(BY_NAME[name] for name in written["waypoints"]),
            tuple(BY_NAME[name] for name in sites),
            tuple(written["sites"][name] for name in sites),
        )
    )


def read_situation(observation: Json) -> Situation:
    return Situation(
        observation["turn"],
        tuple(Drone(BY_NAME[each["cell"]], each["fuel"], each["watched"]) for each in observation["drones"]),
        tuple(
            Patrol(BY_NAME[each["cell"]], each["busy"], each["watched"]) for each in observation["patrols"]
        ),
        tuple(
            (c.SOURCES.index(each["source"]), BY_NAME[each["cell"]], BY_NAME.get(each.get("target")))
            for each in observation["reports"]
        ),
        tuple((BY_NAME[each["cell"]], each["kind"]) for each in observation["sightings"]),
        tuple((BY_NAME[each["cell"]], each["type"]) for each in observation["events"]),
        BY_NAME.get(observation["jam"]),
        observation["debrief"] and _read_debrief(observation["debrief"]),
    )


def debrief_in_words(written: Json) -> Json:
    """The same facts in fewer tokens, for a model's prompt."""
    return {
        "columns": [
            "{kind}, turn {turn}, {entry} via {waypoint} to {site}".format_map(column)
            + (", stopped" if column["stopped"] else "")
            for column in written["columns"]
        ],
        "sources": {
            name: "{true} true, {false} false".format_map(tally) for name, tally in written["sources"].items()
        },
    }


def _write_debrief(debrief: Debrief, game: Game) -> Json:
    stops = game.finished[-1].stops
    return {
        "columns": [
            {**column.to_json(), "stopped": bool(stop)}
            for column, stop in zip(debrief.columns, stops, strict=True)
        ],
        "sources": {
            name: {"true": true, "false": false}
            for name, (true, false) in zip(c.SOURCES, debrief.tallies, strict=False)
        },
    }


def _read_debrief(written: Json) -> Debrief:
    return Debrief(
        tuple(
            Column(each["turn"], each["kind"], *(BY_NAME[each[part]] for part in Column._fields[2:]))
            for each in written["columns"]
        ),
        tuple(
            (tally["true"], tally["false"]) for name in c.SOURCES if (tally := written["sources"].get(name))
        ),
    )

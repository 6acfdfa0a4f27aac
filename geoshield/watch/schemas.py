"""JSON Schemas of an action, an observation and a step's `info`.

A language model's prompt repeats the action's schema and the `description` of each field of an observation.
The rules already explain those, so fields have a `title` instead.
"""

from geoshield.watch import constants as c
from geoshield.watch.campaign import KINDS, MAX_COLUMNS
from geoshield.watch.grid import NAMES, SIZE
from geoshield.watch.reports import FALSE, PLANTED, TRUE
from geoshield.watch.situation import DECOY_MET, STOPPED, STRIKE
from geoshield.wire import Json


def action_schema() -> Json:
    """Tasks 1 to 3 read blue's fields, and task 4 red's."""
    blue, red = task_action_schema(c.FLANKING), task_action_schema(c.RED_CELL)
    return {**blue, "properties": {**blue["properties"], **red["properties"]}}


def task_action_schema(task_id: int) -> Json:
    if task_id == c.RED_CELL:
        columns = {**_list(_column()), "minItems": c.REAL_COLUMNS, "maxItems": MAX_COLUMNS}
        return {"title": "WatchAction", **_record(columns=columns, jam=_jam()), "required": ["columns"]}
    return {
        "title": "WatchAction",
        "type": "object",
        "properties": {
            "drones": {**_list({"type": ["string", "null"]}), "maxItems": c.DRONES},
            "patrols": {**_list({"type": ["string", "null"]}), "maxItems": c.PATROLS},
            "forecast": _keyed(_type("number")),
            "memory": {"type": "string", "maxLength": c.MAX_MEMORY_CHARS},
        },
        "examples": [{"drones": ["C3", "G3"], "patrols": ["B5", None], "memory": "Doubt Birch."}],
    }


def legal_action_schema(task_id: int, observation: Json) -> Json:
    board = observation["map"]
    if task_id == c.RED_CELL:
        column = _record(
            kind=_one_of(*KINDS),
            turn=_turn(c.LAST_ENTRY),
            entry=_one_of(*observation["entries"]),
            waypoint=_one_of(*board["waypoints"]),
            site=_one_of(*board["sites"]),
        )
        columns = {**_list(_closed(column)), "minItems": c.REAL_COLUMNS, "maxItems": MAX_COLUMNS}
        jam = _or_null(_closed(_record(cell=_one_of(*NAMES), turn=_turn(c.TURNS))))
        return _closed(_record(columns=columns, jam=jam))
    drones, patrols = (
        {**_list(_one_of(*NAMES)), "minItems": n, "maxItems": n} for n in (c.DRONES, c.PATROLS)
    )
    forecast = _closed(_record(**{site: _probability() for site in board["sites"]}))
    return _closed(_record(drones=drones, patrols=patrols, forecast=forecast, memory=_type("string")))


def observation_schema() -> Json:
    rows = {**_list(_type("string")), "minItems": SIZE, "maxItems": SIZE}
    board = _record(rows=rows, base=_cell(), waypoints=_list(_cell()), sites=_keyed(_type("integer")))
    drone = _record(cell=_cell(), fuel=_type("integer"), watched=_type("boolean"))
    patrol = _record(cell=_cell(), busy=_type("integer"), watched=_type("boolean"))
    report = _record(source=_one_of(*c.SOURCES), cell=_cell(), text=_type("string"))
    report["properties"]["target"] = _cell()
    sighting = _record(cell=_cell(), kind=_one_of(c.REAL, c.DECOY, c.UNKNOWN))
    event = _record(cell=_cell(), type=_one_of(STOPPED, DECOY_MET, STRIKE))
    tally = _record(true=_type("integer"), false=_type("integer"))
    debrief = _record(columns=_list(_column(stopped=_type("boolean"))), sources=_keyed(tally))
    fields = {
        "steps_remaining": ("The most steps that are left", _type("integer")),
        "map": ("Terrain from row 1 down, blue's base, red's waypoints, and each site's value", board),
        "feedback": ("What the last action did", _type("string")),
        "operation": ("Blue: the operation, from 1", _type("integer")),
        "turn": ("Blue: the turn that the next action plays; the last turn after the end", _turn(c.TURNS)),
        "drones": ("Blue: watched says that it saw the 3 by 3 cells around it last turn", _list(drone)),
        "patrols": ("Blue: watched says that it was free to stop a column last turn", _list(patrol)),
        "reports": ("Blue: what the sources said at the end of the last turn", _list(report)),
        "sightings": ("Blue: what the drones saw at the end of the last turn", _list(sighting)),
        "events": ("Blue: columns stopped and sites struck in the last turn", _list(event)),
        "jam": ("Blue: the centre of the 3 by 3 cells that were jammed last turn", _or_null(_cell())),
        "forecast": ("Blue: the forecast that stands", _keyed(_probability())),
        "debrief": ("Blue: the truth of the operation that has just ended", _or_null(debrief)),
        "memory": ("Blue: the last memory written", _type("string")),
        "entries": ("Red: where a column may enter", _list(_cell())),
        "budget": ("Red: what may be spent", _type("integer")),
        "costs": ("Red: the price of a decoy, a phantom and the jam", _keyed(_type("integer"))),
    }
    return {
        "title": "WatchObservation",
        "type": "object",
        "properties": {name: {"title": title, **schema} for name, (title, schema) in fields.items()},
        "required": ["steps_remaining", "map", "feedback"],
    }


def info_schema() -> Json:
    """`reveal` comes with the last step of each operation, and the rest with the episode's."""
    campaign = _record(
        format_version=_type("integer"),
        columns=_list(_column()),
        jam=_jam(),
    )
    track = {**_list(_cell()), "title": "Where it ends each turn if not stopped, from its turn of entry"}
    column = _column(route=_list(_cell()), track=track)
    column["properties"]["stopped"] = _stop()
    reveal = _record(campaign=campaign, targets=_list(_cell()), columns=_list(column))
    truth = _one_of(TRUE, FALSE, PLANTED)
    reveal["properties"].update(
        operation=_type("integer"),
        reports=_list(_record(turn=_turn(c.TURNS), source=_one_of(*c.SOURCES), cell=_cell(), truth=truth)),
        value_saved=_type("integer"),
        value_at_stake=_type("integer"),
        forecast_skill=_type("number"),
    )
    defender = _record(
        name=_type("string"),
        score=_probability(),
        defence=_probability(),
        forecast_skill=_type("number"),
        stopped={**_list(_stop()), "title": "One for each of reveal.columns"},
    )
    return {
        "title": "WatchInfo",
        "type": "object",
        "properties": {
            "error": _type("string"),
            "reveal": _or_null(reveal),
            "sources": _keyed(_record(reliability=_probability(), turned=_type("boolean"))),
            "defenders": _list(defender),
            "breakdown": _keyed(_type("number")),
            "feedback": _type("string"),
            "success": _type("boolean"),
            "score": _probability(),
        },
    }


def _column(**more: Json) -> Json:
    way = {part: _cell() for part in ("entry", "waypoint", "site")}
    return _record(kind=_one_of(*KINDS), turn=_turn(c.LAST_ENTRY), **way, **more)


def _jam() -> Json:
    return _or_null(_record(cell=_cell(), turn=_turn(c.TURNS)))


def _stop() -> Json:
    return _or_null(_record(turn=_turn(c.TURNS), cell=_cell()))


def _type(name: str) -> Json:
    return {"type": name}


def _cell() -> Json:
    return {"type": "string", "pattern": "^[A-I][1-9]$"}


def _turn(last: int) -> Json:
    return {"type": "integer", "minimum": 1, "maximum": last}


def _probability() -> Json:
    return {"type": "number", "minimum": 0, "maximum": 1}


def _one_of(*names: str) -> Json:
    return {"type": "string", "enum": list(names)}


def _list(item: Json) -> Json:
    return {"type": "array", "items": item}


def _keyed(value: Json) -> Json:
    return {"type": "object", "additionalProperties": value}


def _record(**fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields)}


def _closed(record: Json) -> Json:
    return {**record, "additionalProperties": False}


def _or_null(schema: Json) -> Json:
    return {"anyOf": [schema, _type("null")]}

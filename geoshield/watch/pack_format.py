"""A pack's case: a map, and for task 3 the campaign that red plays on it."""

from typing import Any

from geoshield.engine import Case
from geoshield.errors import FieldError, RequestError
from geoshield.watch import constants as c
from geoshield.watch.campaign import Campaign, read_campaign
from geoshield.watch.dice import Luck
from geoshield.watch.fields import quoted, read_cell, read_list, read_number, read_object
from geoshield.watch.grid import CELLS, NAMES, SIZE
from geoshield.watch.map_generator import draw_map
from geoshield.watch.observation import read_map
from geoshield.watch.terrain import RIVER, TERRAIN, Map
from geoshield.wire import Json

_MAX_ID_CHARS = 64
_MAX_VALUE = 100


def check_case(raw: Json) -> Json:
    fields = read_object(raw, "case", ("id", "task", "map", "campaign", "format_version"))
    name = str(fields["id"]) if type(fields.get("id")) is int else fields.get("id")
    if not (isinstance(name, str) and name.isprintable() and 0 < len(name.strip()) <= _MAX_ID_CHARS):
        raise FieldError("id", f"must be text of 1 to {_MAX_ID_CHARS} characters, not {quoted(name)}")
    task = read_number(fields.get("task"), "task", c.RED_CELL)
    board = _check_map(fields.get("map"))
    case = {"id": name.strip(), "task": task, "map": board.to_json()}
    if task == c.DECEPTION:
        case["campaign"] = read_campaign(fields.get("campaign"), board).to_json()
    elif fields.get("campaign") is not None:
        raise FieldError("campaign", f"only a case of task {c.DECEPTION} has one")
    return case


def setting_of(case: Case, luck: Luck) -> tuple[Map, Campaign | None]:
    """The map that a case is played on, and its campaign if a pack gives one."""
    if case.content is None:
        return draw_map(luck), None
    if case.content["task"] != case.task_id:
        raise RequestError(f"the pack's case is for task {case.content['task']}, not {case.task_id}")
    board = read_map(case.content["map"])
    return board, read_campaign(case.content["campaign"], board) if "campaign" in case.content else None


def _check_map(raw: Any) -> Map:
    fields = read_object(raw, "map", ("rows", "base", "waypoints", "sites"))
    terrain = _check_rows(fields.get("rows"))
    inland = [cell for cell in CELLS[SIZE:] if terrain[cell] != RIVER]
    base = read_cell(fields.get("base"), "map.base")
    listed = read_list(fields.get("waypoints"), "map.waypoints", c.WAYPOINTS)
    waypoints = [read_cell(name, f"map.waypoints[{index}]") for index, name in enumerate(listed)]
    sites = {
        read_cell(name, "map.sites"): read_number(value, f"map.sites.{name.upper()}", _MAX_VALUE)
        for name, value in read_object(fields.get("sites"), "map.sites").items()
    }
    taken: list[int] = []
    for field, cells, count in (
        ("base", [base], 1),
        ("waypoints", waypoints, c.WAYPOINTS),
        ("sites", list(sites), len(c.SITE_VALUES)),
    ):
        if len(cells) != count:
            raise FieldError(f"map.{field}", f"must have {count} cells, not {len(cells)}")
        for cell in cells:
            if cell in taken or cell not in inland:
                raise FieldError(f"map.{field}", f"{NAMES[cell]} is in row 1, in the river, or already used")
            taken.append(cell)
    board = read_map(
        {
            "rows": [terrain],
            "base": NAMES[base],
            "waypoints": sorted(NAMES[cell] for cell in waypoints),
            "sites": {NAMES[cell]: value for cell, value in sites.items()},
        }
    )
    if not board.entries or not board.is_connected():
        raise FieldError("map.rows", "the river cuts off land, or leaves red no way in")
    return board


def _check_rows(raw: Any) -> str:
    rows = read_list(raw, "map.rows", SIZE)
    if len(rows) != SIZE:
        raise FieldError("map.rows", f"must have {SIZE} rows, not {len(rows)}")
    for index, row in enumerate(rows):
        if not (isinstance(row, str) and len(row) == SIZE and all(kind in TERRAIN for kind in row)):
            problem = f"must be {SIZE} characters from {' '.join(TERRAIN)}, not {quoted(row)}"
            raise FieldError(f"map.rows[{index}]", problem)
    return "".join(rows)

"""What the rules and schemas say, against what the engine does."""

import jsonschema
import pytest

from geoshield import runner
from geoshield.engine import Case
from geoshield.watch import ENGINE


def cell_at(name):
    return int(name[1]) - 1, "ABCDEFGHI".index(name[0])


def legs_by_the_rules(board, waypoint):
    """Return a function from an entry or site to its leg, written from the rules' words and the map alone."""
    ground = {
        (y, x): kind for y, row in enumerate(board["rows"]) for x, kind in enumerate(row) if kind != "~"
    }
    del ground[cell_at(board["base"])]
    passable = ground.keys() - set(map(cell_at, board["sites"]))
    steps = {
        (y, x): {
            (v, u): 20 + 5 * (v != y and u != x) - 2 * sum(ground[end] in "F=#" for end in ((y, x), (v, u)))
            for v, u in passable
            if max(abs(v - y), abs(u - x)) == 1
        }
        for y, x in ground
    }
    left = {**dict.fromkeys(ground, 10_000), waypoint: 0}
    for _ in range(25):
        for cell, onward in steps.items():
            left[cell] = min([left[cell], *(cost + left[to] for to, cost in onward.items())])

    def leg(cell):
        if cell == waypoint:
            return [cell]
        cheapest = [(-cost, to) for to, cost in steps[cell].items() if cost + left[to] == left[cell]]
        return [cell, *leg(min(cheapest)[1])]

    return leg


@pytest.mark.parametrize("seed", range(8))
def test_the_rules_fix_every_route(seed):
    episode = ENGINE.start(Case(4, seed))
    seen = episode.observe()
    for waypoint in map(cell_at, seen["map"]["waypoints"]):
        leg = legs_by_the_rules(seen["map"], waypoint)
        for entry in map(cell_at, seen["entries"]):
            for site in map(cell_at, seen["map"]["sites"]):
                route = episode.board.route(*(9 * y + x for y, x in (entry, waypoint, site)))
                assert [divmod(cell, 9) for cell in route] == leg(entry) + leg(site)[-2::-1]


@pytest.mark.parametrize("schema", [ENGINE.schemas()["action"], ENGINE.task_action_schema(4)])
def test_the_schema_of_a_campaign_is_typed(schema):
    request = runner.act_request(ENGINE, 4, "e", ENGINE.start(Case(4, 1)).observe(), [])
    plan = ENGINE.agents()["rules"](request)
    first, *others = plan["columns"]
    valid = jsonschema.Draft202012Validator(schema).is_valid

    assert valid(plan) and valid({**plan, "jam": None}) and valid({**plan, "jam": {"cell": "D5", "turn": 4}})
    assert not valid({**plan, "jam": {"cell": "D5"}})
    for wrong in ({"kind": "tank"}, {"turn": 13}, {"entry": 3}, {"site": "Z9"}):
        assert not valid({"columns": [{**first, **wrong}, *others]})


def test_each_side_is_shown_only_its_own_fields():
    assert list(ENGINE.task_action_schema(4)["properties"]) == ["columns", "jam"]
    assert list(ENGINE.task_action_schema(2)["properties"]) == ["drones", "patrols", "forecast", "memory"]

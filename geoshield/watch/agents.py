"""The built-in agents, each a pure function of its request."""

from geoshield.watch.actions import write_action
from geoshield.watch.blue.memory import recall, remember
from geoshield.watch.blue.simple import Rules, random_orders
from geoshield.watch.constants import RED_CELL
from geoshield.watch.dice import Dice
from geoshield.watch.observation import read_map, read_situation
from geoshield.watch.red.convoy import convoy
from geoshield.watch.red.planners import rush, screen, unplanned
from geoshield.wire import Json


def random_agent(request: Json) -> Json:
    board = read_map(request["observation"]["map"])
    dice = Dice(f"{request['episode_id']!a}/{request['step']}")
    if request["task_id"] == RED_CELL:
        return unplanned(board, dice).to_json()
    return write_action(random_orders(board, dice), board)


def rules_agent(request: Json) -> Json:
    board = read_map(request["observation"]["map"])
    if request["task_id"] == RED_CELL:
        return screen(board, Dice(board.terrain)).to_json()
    return write_action(
        Rules(board, request["task_id"]).orders(read_situation(request["observation"])), board
    )


def reference_agent(request: Json) -> Json:
    observation, task_id = request["observation"], request["task_id"]
    board = read_map(observation["map"])
    if task_id == RED_CELL:
        return rush(board, Dice(board.terrain)).to_json()
    tracker, situation = recall(board, task_id, observation["memory"]), read_situation(observation)
    orders = tracker.orders(situation)
    return {**write_action(orders, board), "memory": remember(tracker, observation["memory"], situation)}


def convoy_agent(request: Json) -> Json:
    if request["task_id"] == RED_CELL:
        return convoy(read_map(request["observation"]["map"])).to_json()
    return reference_agent(request)

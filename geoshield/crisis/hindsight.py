"""The audit's agent that has played a case before, and has learnt what will happen in it.

No action changes a case's calls, arrivals, sparks or weather, so a team that meets it again and again can
work them out, and plan against a copy of the episode. This agent is simply given that copy.
"""

from collections.abc import Iterator
from typing import Any

from geoshield.crisis.actions import write_action
from geoshield.crisis.city import Orders
from geoshield.crisis.constants import FIRE, PATIENT
from geoshield.crisis.episode import CrisisEpisode
from geoshield.crisis.planner import Firsts, quickest_first
from geoshield.engine import Case
from geoshield.runner import Played


def gain_from_hindsight(case: Case, first: Played) -> float:
    """Improve a first play of the case, and return how much more the improved actions earn.

    At each step it tries serving each incident first, or keeping a kind of unit back for what is coming,
    and plays the rest by a simple rule. Whatever beats the best play so far takes its place.
    """
    episode, trial = CrisisEpisode(case), CrisisEpisode(case)
    actions, score = first.actions, first.score
    while not episode.done:
        saved = episode.save()
        for orders in _options(episode):
            trial.rewards, trial.score = list(episode.rewards), None
            trial.load(saved)
            rest = _play_out(trial, orders)
            if trial.score is not None and trial.score > score:
                actions, score = [*actions[: episode.steps], *rest], trial.score
        episode.step(actions[episode.steps])
    return (episode.score or 0.0) - first.score


def _options(episode: CrisisEpisode) -> Iterator[Orders]:
    idle, incidents = episode.fleet.idle(), episode.city.incidents
    options = [_orders(episode, idle, {})]
    for hazard in (FIRE, PATIENT):
        options += [_orders(episode, idle, {hazard: zone}) for zone in incidents[hazard]]
        options.append(_orders(episode, [0 if kind == hazard else n for kind, n in enumerate(idle)], {}))
    return (orders for index, orders in enumerate(options) if orders not in options[:index])


def _orders(episode: CrisisEpisode, idle: list[int], firsts: Firsts) -> Orders:
    return quickest_first(episode.city, idle, episode.scenario.weather[episode.steps], firsts)


def _play_out(episode: CrisisEpisode, orders: Orders) -> list[Any]:
    actions = []
    while not episode.done:
        actions.append(write_action(orders, episode.scenario.names))
        episode.step(actions[-1])
        orders = _orders(episode, episode.fleet.idle(), {})
    return actions

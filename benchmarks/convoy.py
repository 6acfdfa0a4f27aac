"""Find the best recipe of watch's convoy family: `python benchmarks/convoy.py`, about five minutes.

Each generation draws every field of a recipe on its own, and plays the recipes on new `train` maps. Least
squares then gives each value's effect on red's score, and the next generation draws good values more often.
All is seeded. The audit measures the result on `eval` maps, which are not played here.
"""

import numpy as np

from geoshield.engine import Case
from geoshield.watch.blue.pool import TRACKERS, defend
from geoshield.watch.constants import RED_CELL
from geoshield.watch.dice import Luck
from geoshield.watch.map_generator import draw_map
from geoshield.watch.red.convoy import CHOICES, Recipe, convoy

GENERATIONS, MAPS, RECIPES_A_MAP = 6, 150, 8
TEMPERATURE = 0.012
"""A value whose effect is greater by this much is drawn e times as often."""
RIDGE = 30
FADING = 0.7
"""How much a generation counts beside the next, whose recipes are nearer to the best."""

VALUES = [(field, value) for field, values in CHOICES.items() for value in values]
random = np.random.default_rng(1)


def effects_of(field: str, effects: np.ndarray) -> np.ndarray:
    return effects[[name == field for name, _ in VALUES]]


def choose(effects: np.ndarray, temperature: float) -> Recipe:
    """Draw a recipe. Adding Gumbel noise and taking the greatest is a draw from the softmax."""
    noisy = effects + temperature * random.gumbel(size=len(effects))
    return Recipe(**{field: values[effects_of(field, noisy).argmax()] for field, values in CHOICES.items()})


def play(seed: int, recipes: list[Recipe]) -> np.ndarray:
    """Return red's scores on one map, against one tracker and `rules`, weighted as in task 4."""
    luck = Luck.of(Case(RED_CELL, seed, "train"))
    board, tracker = draw_map(luck), list(TRACKERS)[seed % len(TRACKERS)]
    campaigns = [convoy(board, recipe) for recipe in recipes]
    blue = [[defend(name, board, each, luck).earned() for name in (tracker, "rules")] for each in campaigns]
    return 1 - np.average(blue, axis=1, weights=(2, 1))


def main() -> None:
    effects, moments = np.zeros(len(VALUES)), np.zeros((len(VALUES) + 1, len(VALUES) + 1))
    for generation in range(GENERATIONS):
        moments *= FADING
        means = []
        for seed in range(generation * MAPS, (generation + 1) * MAPS):
            recipes = [choose(effects, TEMPERATURE) for _ in range(RECIPES_A_MAP)]
            scores = play(seed, recipes)
            has = [[getattr(recipe, field) == value for field, value in VALUES] for recipe in recipes]
            # Centred on each map, so that an easy map favours no value.
            rows = np.column_stack([has, scores])
            rows -= rows.mean(axis=0)
            moments += rows.T @ rows
            means.append(scores.mean())
        effects = np.linalg.solve(moments[:-1, :-1] + RIDGE * np.eye(len(VALUES)), moments[:-1, -1])
        print(f"Generation {generation + 1} scored {np.mean(means):.3f}. {choose(effects, 0)}", flush=True)
    for field, values in CHOICES.items():
        pairs = zip(values, effects_of(field, effects), strict=True)
        print(f"{field}:", ", ".join(f"{value} {effect:+.3f}" for value, effect in pairs))


if __name__ == "__main__":
    main()

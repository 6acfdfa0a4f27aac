"""A game of TextArena as a plug-in: `pip install ./examples/guess`."""

import textarena

from geoshield.text import Game, TextEngine


def guess_the_number(seed: int) -> Game:
    env, done = textarena.make("GuessTheNumber-v0"), False
    env.reset(num_players=1, seed=seed)
    while not done:
        done, _ = env.step((yield env.get_observation()[1]))
    return float(env.close()[0][0])


ENGINE = TextEngine(
    name="guess",
    description="Find a hidden number from hints.",
    tasks=[guess_the_number],
    max_steps=25,
    examples=[f"[{number}]" for number in range(1, 21)],
)

"""A dataset of reasoning-gym as a plug-in: `pip install ./examples/sums`."""

import reasoning_gym

from geoshield.text import Game, TextEngine


def chain_sum(seed: int) -> Game:
    dataset = reasoning_gym.create_dataset("chain_sum", size=1, seed=seed)
    answer = yield dataset[0]["question"]
    return float(dataset.score_answer(answer.strip(), dataset[0]))


ENGINE = TextEngine(name="sums", description="Work out a sum, and answer with the number.", tasks=[chain_sum])

import random

from geoshield import runner
from geoshield.engine import Case
from geoshield.testing import check_engine
from geoshield.text import TextEngine

closed = []


def repeat_twice(seed):
    """Say each number back."""
    random.seed(seed)
    right = 0
    try:
        for _ in range(2):
            number = str(random.randrange(10**6))
            right += (yield number) == number
    finally:
        closed.append(seed)
    return right / 2


def engine_with(max_steps):
    return TextEngine(name="parrot", description="Repeat it.", tasks=[repeat_twice], max_steps=max_steps)


ENGINE = engine_with(2)


def parrot(request):
    return {"answer": int(request["observation"]["text"])}


def test_a_game_that_uses_the_global_generator_keeps_the_contract_and_leaves_it_alone():
    before = random.getstate()
    check_engine(ENGINE)
    assert runner.play(ENGINE, Case(1, 5), parrot).score == 1
    assert random.getstate() == before
    assert (ENGINE.tasks[0].name, ENGINE.tasks[0].description) == ("Repeat twice", "Say each number back.")


def test_a_game_that_runs_out_of_steps_scores_nothing_and_is_closed():
    episode = engine_with(1).start(Case(1, 5))
    count = len(closed)
    episode.step({"answer": episode.observe()["text"]})
    assert (episode.score, len(closed)) == (0, count + 1)

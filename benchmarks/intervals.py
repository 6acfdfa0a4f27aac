"""How often the board's intervals and rank ranges hold the truth: `python benchmarks/intervals.py`.

The built-in agents play a pool of cases, whose means are then the truth. Each trial is a round drawn from
the pool. All is seeded, so the figures change only with the engines or the method.
"""

import numpy as np
from rich.console import Console
from rich.table import Table

from geoshield import runner
from geoshield.agents.loading import load_agent
from geoshield.registry import default_task_names, get_task
from geoshield.scoring import paired_statistics
from geoshield.scoring.plan import Plan
from geoshield.scoring.statistics import Summary, score_interval

POOL, TRIALS, FIELD_TRIALS = 200, 1000, 300
EPISODES = (2, 5, 20, 100, 1000)
LOSS_RATE = 0.03
TASKS = default_task_names()
SHARES = [1 / len(TASKS)] * len(TASKS)
PAIRINGS = {
    "fixed": [True] * len(TASKS),
    "fresh": [False] * len(TASKS),
    "mixed": [index % 2 == 0 for index in range(len(TASKS))],
}

random = np.random.default_rng(1)


def play_pool() -> dict[str, np.ndarray]:
    """Each agent's scores, tasks by cases. `flaky` is `reference` behind an endpoint that loses a few."""
    plan = Plan(bytes(32), TASKS, POOL)
    pools = {}
    for agent in ("random", "rules", "reference"):
        scores = [
            runner.play(get_task(t)[0], plan.case(t, i), load_agent(agent)).score for t, i in plan.slots()
        ]
        pools[agent] = np.reshape(scores, (len(TASKS), POOL))
    lowest = np.array([[get_task(task)[1].lowest_score] for task in TASKS])
    pools["flaky"] = np.where(np.arange(POOL) < LOSS_RATE * POOL, lowest, pools["reference"])
    return pools


def draw(pools: np.ndarray, episodes: int, paired: list[bool]) -> np.ndarray:
    """One round, with a run from each of `pools`. On a paired task they all get the same cases."""
    cases = random.integers(pools.shape[2], size=(*pools.shape[:2], episodes))
    cases[:, paired] = cases[0, paired]
    return np.take_along_axis(pools, cases, axis=2)


def summaries(scores: np.ndarray) -> dict[str, Summary]:
    means, deviations = scores.mean(axis=1).tolist(), scores.std(axis=1, ddof=1).tolist()
    return {str(task): Summary(scores.shape[1], means[task], deviations[task]) for task in range(len(scores))}


def coverage(pool: np.ndarray, episodes: int, interval=lambda sample: score_interval(sample, {})) -> float:
    truth = pool.mean()
    intervals = (interval(summaries(draw(pool[None], episodes, [])[0])) for _ in range(TRIALS))
    return np.mean([low - 1e-12 <= truth <= high + 1e-12 for low, high in intervals])


def difference_coverage(first: np.ndarray, second: np.ndarray, episodes: int, paired: list[bool]) -> float:
    truth, pair = first.mean() - second.mean(), np.stack([first, second])
    intervals = (
        paired_statistics.difference_interval(*draw(pair, episodes, paired), SHARES, paired)
        for _ in range(TRIALS)
    )
    return np.mean([low <= truth <= high for low, high in intervals])


def rank_coverage(field: np.ndarray, episodes: int, paired: list[bool]) -> float:
    """Of the team whose range holds its true rank least often."""
    truth = np.argsort(np.argsort(-field.mean(axis=(1, 2)), kind="stable")) + 1
    ranges = np.array(
        [
            paired_statistics.rank_ranges(list(draw(field, episodes, paired)), SHARES, paired)
            for _ in range(FIELD_TRIALS)
        ]
    )
    return ((ranges[..., 0] <= truth) & (truth <= ranges[..., 1])).mean(axis=0).min()


def mixed_field(pools: dict[str, np.ndarray], skills: np.ndarray) -> np.ndarray:
    """Each team plays its own share of the cases as `flaky` does, and the rest as `rules`."""
    better = random.random((len(skills), len(TASKS), POOL)) < skills[:, None, None]
    return np.where(better, pools["flaky"], pools["rules"])


def spread(values: list[float]) -> str:
    return f"{np.mean(values):.1%} ({min(values):.1%})"


def main() -> None:
    pools = play_pool()
    single = [pool[task, None] for pool in pools.values() for task in range(len(TASKS))]
    pairs = [("reference", "rules"), ("rules", "random"), ("reference", "flaky"), ("flaky", "rules")]
    rare = [np.array([np.where(np.arange(1000) < misses, 0.02, 0.95)]) for misses in (10, 30, 100, 300)]
    # Two teams that are nearly level, thirty that are, and thirty that are spread out.
    fields = [mixed_field(pools, each) for each in (np.full(2, 0.5), np.full(30, 0.9), np.linspace(0, 1, 30))]
    rows = {
        "Overall score": lambda n: spread([coverage(pool, n) for pool in pools.values()]),
        "One task": lambda n: spread([coverage(pool, n) for pool in single]),
        "One task, by Student's t": lambda n: spread(
            [coverage(pool, n, lambda sample: sample["0"].interval) for pool in single]
        ),
        "Right or wrong, 1–30% wrong": lambda n: spread([coverage(pool, n) for pool in rare]),
        **{
            f"Difference, {cases} cases": lambda n, paired=paired: spread(
                [difference_coverage(pools[a], pools[b], n, paired) for a, b in pairs]
            )
            for cases, paired in PAIRINGS.items()
        },
        **{
            f"Rank, {cases} cases": lambda n, paired=paired: (
                f"({min(rank_coverage(field, n, paired) for field in fields):.1%})"
            )
            for cases, paired in PAIRINGS.items()
        },
    }
    table = Table("Episodes a task", *map(str, EPISODES), title="Coverage: mean (worst); the target is 95%")
    for name, measure in rows.items():
        table.add_row(name, *map(measure, EPISODES))
    Console(width=130).print(table)


if __name__ == "__main__":
    main()
